"""Give each photo an id that outlasts moving it, renaming it and writing tags into it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from owcd.encoders import Embeddings, embed_files
from owcd.encoders.cache import Cache, open_cache
from owcd.encoders.names import weights_at_hand
from owcd.encoders.sources import hash_files, in_threads
from owcd.errors import OwcdError
from owcd.fileio.hub import cache_folder
from owcd.fileio.problems import count_of
from owcd.photos.images import UnreadableImage, has_pixels, pixel_digest, read_image

DIGITS = 16  # of a file's SHA-256 that are kept

Reporter = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]


class Photo(NamedTuple):
    path: str
    id: str  # the hash of the file as it was first seen
    content: str  # the hash of the file as it was last seen
    pixels: str  # its `pixel_digest`; empty in a folder of version 1


class EncoderChoice(NamedTuple):
    name: str
    image_size: int
    id: str  # the fingerprint of its weights and preprocessing
    precision: str = "float32"
    frame: str = "centre"

    def embed(
        self, files: Sequence[Path], on_progress: Callable[[int, int], None] | None = None
    ) -> Embeddings:
        return embed_files(
            files,
            self.name,
            self.image_size,
            on_progress=on_progress,
            precision=self.precision,
            frame=self.frame,
        )


def recognise(known: Sequence[Photo], root: Path, encoder: EncoderChoice) -> dict[str, Photo]:
    """Return, by path, those ``known`` photos that are still in their place, tagged since or not.

    The cache learns that a tagged file has the features of the old one, so it is not embedded.
    """
    with open_cache(cache_folder()) as cache:
        hashes = [content for content, _ in hash_files((root / each.path for each in known), cache)]
        same, changed = {}, []
        for photo, content in zip(known, hashes, strict=True):
            if content[:DIGITS] == photo.content:
                same[photo.path] = photo
            elif content:
                changed.append((photo, content))

        def is_same(job: tuple[Photo, str]) -> bool:
            photo = job[0]
            return bool(photo.pixels) and has_pixels(root / photo.path, photo.pixels)

        for (photo, content), fits in zip(changed, in_threads(is_same, changed), strict=True):
            before = _features(cache, encoder, photo)
            if not photo.pixels and before is not None:
                fits = _has_features(root / photo.path, before, encoder)
            if fits:
                same[photo.path] = photo._replace(content=content[:DIGITS])
            if fits and before is not None:
                cache.add_pixels(content, photo.pixels)
                cache.add_features(encoder.id, [(content, 0, before)])
    return same


def identify(
    hashes: Mapping[str, str],
    known: Sequence[Photo],
    in_place: Mapping[str, Photo],
    root: Path,
    image_size: int,
    progress: Reporter,
) -> list[Photo]:
    """Return the photo at each path, given its file's hash and what `recognise` found."""
    by_content = {key: photo for photo in known for key in (photo.id, photo.content)}
    earlier = {
        path: in_place.get(path) or by_content.get(content[:DIGITS])
        for path, content in hashes.items()
    }
    pixels = {path: photo.pixels for path, photo in earlier.items() if photo and photo.pixels}
    lacking = {path: content for path, content in hashes.items() if path not in pixels}
    pixels |= _pixel_digests(lacking, root, image_size, progress)
    # A photo that was both moved and tagged has only its pixels left to be known by.
    present = {photo.id for photo in earlier.values() if photo}
    gone = {photo.pixels: photo for photo in known if photo.pixels and photo.id not in present}
    photos = []
    for path, content in hashes.items():
        before = earlier[path] or gone.get(pixels[path])
        photo_id = before.id if before else content[:DIGITS]
        photos.append(Photo(path, photo_id, content[:DIGITS], pixels[path]))
    return photos


def features_of(
    photos: Sequence[Photo],
    find_root: Callable[[], Path],
    encoder: EncoderChoice,
    say: Callable[[str], None] = lambda text: None,
) -> np.ndarray:
    """Return the features ``[N,D]`` of catalogued photos. Only the uncached ones are read."""
    features, lacking = np.zeros((len(photos), 0), np.float32), []

    def put(row: int, vector: np.ndarray) -> None:
        nonlocal features
        if not features.size:
            features = np.zeros((len(photos), len(vector)), np.float32)
        features[row] = vector

    with open_cache(cache_folder()) as cache:
        for row, photo in enumerate(photos):
            if (vector := _features(cache, encoder, photo)) is None:
                lacking.append(row)
            else:
                put(row, vector)
    if missing := [photos[row] for row in lacking]:
        root = find_root()
        same = recognise(missing, root, encoder)
        if lost := [photo.path for photo in missing if photo.path not in same]:
            raise OwcdError(
                f"{root / lost[0]} has gone or been replaced. Run `owcd discover` again."
            )
        files = [root / photo.path for photo in missing]
        require_encoder(files[0], encoder)
        say(f"Embedding {count_of(len(files), 'photo')} again, since the cache lacks them")
        embedded = encoder.embed(files)
        for row, cause in embedded.problems.items():
            raise UnreadableImage(files[row], cause)
        for row, vector in zip(lacking, embedded.features, strict=True):
            put(row, vector)
    return features


def require_encoder(sample: Path, encoder: EncoderChoice) -> None:
    """Refuse, before the long step, an encoder whose weights are not those of the folder."""
    if encoder.embed([sample]).encoder_id != encoder.id:
        raise OwcdError(
            f"The encoder {encoder.name} is not the one that the discovery folder was made with. "
            "Give that one with --encoder, or run `owcd discover` again."
        )


def _features(cache: Cache, encoder: EncoderChoice, photo: Photo) -> np.ndarray | None:
    return cache.features(encoder.id, cache.whole_hash(encoder.id, photo.content)).get(0)


def _has_features(path: Path, before: np.ndarray, encoder: EncoderChoice) -> bool:
    """Version 1 kept no digest of the pixels, so there the features have to tell."""
    try:
        if not weights_at_hand(encoder.name):
            return False
    except OwcdError:
        return False
    now = encoder.embed([path])
    if now.encoder_id != encoder.id:
        return False
    return bool(np.linalg.norm(now.features[0] - before) <= 1e-4 * np.linalg.norm(before))


def _pixel_digests(
    hashes: Mapping[str, str], root: Path, image_size: int, progress: Reporter
) -> dict[str, str]:
    """Embedding leaves the digests in the cache. Only what owcd 0.1.0 embedded is decoded here."""

    def digest(path: str) -> str:
        try:
            return pixel_digest(read_image(root / path, image_size), image_size)
        except UnreadableImage:
            return ""

    with open_cache(cache_folder()) as cache:
        digests = {path: cache.pixels(content) for path, content in hashes.items()}
        unknown = [path for path, found in digests.items() if not found]
        with progress("Reading") if unknown else nullcontext() as on_progress:
            for done, found in enumerate(in_threads(digest, unknown)):
                digests[unknown[done]] = found
                cache.add_pixels(hashes[unknown[done]], found)
                if on_progress:
                    on_progress(done + 1, len(unknown))
    return digests
