"""Give each photo an id that outlasts moving it, renaming it and writing tags into it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from owcd.discovery.settings import Encoder
from owcd.discovery.store.state import DIGITS, Catalogue, Photo
from owcd.encoders.cache import Cache, open_cache
from owcd.encoders.names import weights_at_hand
from owcd.encoders.sources import hash_files, in_threads
from owcd.errors import OwcdError
from owcd.fileio.hub import cache_folder
from owcd.fileio.problems import count_of
from owcd.photos.boxes import Aside
from owcd.photos.images import UnreadableImage, has_pixels, pixel_digest, read_image
from owcd.photos.labels import PhotoSet
from owcd.photos.regions import file_of


def recognise(known: Sequence[Photo], root: Path, encoder: Encoder) -> dict[str, Photo]:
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

        def is_same(photo: Photo) -> bool:
            return bool(photo.pixels) and has_pixels(root / photo.path, photo.pixels)

        verdicts = in_threads(is_same, [photo for photo, _ in changed])
        for (photo, content), fits in zip(changed, verdicts, strict=True):
            before = _features(cache, encoder, photo)
            if not photo.pixels and before is not None:
                fits = _has_features(root / photo.path, before, encoder)
            if fits:
                same[photo.path] = photo._replace(content=content[:DIGITS])
            if fits and before is not None:
                cache.add_pixels(content, photo.pixels)
                cache.copy_features(cache.whole_hash(encoder.id, photo.content), content)
    return same


def find_again(
    paths: Sequence[str], known: Sequence[Photo], root: Path, encoder: Encoder
) -> list[Photo]:
    """Return the photo at each of ``paths``, with its old id if it is one of the ``known``."""
    in_place = recognise(known, root, encoder)
    with open_cache(cache_folder()) as cache:
        hashes = [content for content, _ in hash_files((root / path for path in paths), cache)]
    return identify(dict(zip(paths, hashes, strict=True)), known, in_place, root, encoder)


def identify(
    hashes: Mapping[str, str],
    known: Sequence[Photo],
    in_place: Mapping[str, Photo],
    root: Path,
    encoder: Encoder,
) -> list[Photo]:
    """Return the photo at each path, given its file's hash and what `recognise` found."""
    by_content = {key: photo for photo in known for key in (photo.id, photo.content)}
    earlier = {
        path: in_place.get(path) or by_content.get(content[:DIGITS])
        for path, content in hashes.items()
    }
    pixels = {path: photo.pixels for path, photo in earlier.items() if photo and photo.pixels}
    lacking = {path: content for path, content in hashes.items() if path not in pixels}
    pixels |= _pixel_digests(lacking, root, encoder.image_size or 0)
    # A photo that was both moved and tagged has only its pixels left to be known by.
    present = {photo.id for photo in earlier.values() if photo}
    gone = {photo.pixels: photo for photo in known if photo.pixels and photo.id not in present}
    photos = []
    for path, content in hashes.items():
        before = earlier[path] or gone.get(pixels[path])
        photo_id = before.id if before else content[:DIGITS]
        photos.append(Photo(path, photo_id, content[:DIGITS], pixels[path]))
    return photos


def identify_aside(photos: PhotoSet, before: Catalogue) -> dict[str, Aside]:
    """Return the rows that the boxes set apart, each with an id.

    They are most of a survey, and too many to decode. So a file that has been tagged is known by
    its place and its time of capture, and not by its pixels.
    """
    with open_cache(cache_folder()) as cache:
        hashes = hash_files((photos.root / path for path in photos.aside), cache)
        ids = {path: each[:DIGITS] for path, (each, _) in zip(photos.aside, hashes, strict=True)}
    present, earlier_ids = set(ids.values()), {each.id for each in before.aside.values()}
    for path, earlier in before.aside.items():
        is_new = path in ids and ids[path] not in earlier_ids
        if is_new and earlier.id and earlier.id not in present:
            time = photos.times[file_of(path)]
            if time is not None and time == before.times.get(file_of(path)):
                ids[path] = earlier.id
    return {path: each._replace(id=ids[path]) for path, each in photos.aside.items()}


def features_of(
    photos: Sequence[Photo],
    find_root: Callable[[], Path],
    encoder: Encoder,
    say: Callable[[str], None],
) -> np.ndarray:
    """Return the features ``[N,D]`` of catalogued photos. Only the uncached ones are read."""
    with open_cache(cache_folder()) as cache:
        vectors = [_features(cache, encoder, photo) for photo in photos]
    if missing := [photo for photo, vector in zip(photos, vectors, strict=True) if vector is None]:
        root = find_root()
        same = recognise(missing, root, encoder)
        if lost := [root / photo.path for photo in missing if photo.path not in same]:
            raise OwcdError(f"{lost[0]} has gone or been replaced. Run `owcd discover` again.")
        files = [root / photo.path for photo in missing]
        require_encoder(files[0], encoder)
        say(f"Embedding {count_of(len(files), 'photo')} again, since the cache lacks them")
        embedded = encoder.embed(files)
        for row, cause in embedded.problems.items():
            raise UnreadableImage(files[row], cause)
        anew = iter(embedded.features)
        vectors = [next(anew) if vector is None else vector for vector in vectors]
    return np.array(vectors)


def require_encoder(sample: Path, encoder: Encoder) -> None:
    """Refuse, before the long step, an encoder whose weights are not those of the folder."""
    if encoder.embed([sample]).encoder_id != encoder.id:
        raise OwcdError(
            f"The encoder {encoder.name} is not the one that the discovery folder was made with. "
            "Give that one with --encoder, or run `owcd discover` again."
        )


def _features(cache: Cache, encoder: Encoder, photo: Photo) -> np.ndarray | None:
    return cache.features(encoder.id, cache.whole_hash(encoder.id, photo.content)).get(0)


def _has_features(path: Path, before: np.ndarray, encoder: Encoder) -> bool:
    """Where no digest of the pixels is known, the features have to tell."""
    with suppress(OwcdError):
        if (
            weights_at_hand(encoder.name)
            and (now := encoder.embed([path])).encoder_id == encoder.id
        ):
            return bool(np.linalg.norm(now.features[0] - before) <= 1e-4 * np.linalg.norm(before))
    return False


def _pixel_digests(hashes: Mapping[str, str], root: Path, image_size: int) -> dict[str, str]:
    """Embedding leaves the digests in the cache, so few photos are decoded here."""

    def digest(path: str) -> str:
        with suppress(UnreadableImage):
            return pixel_digest(read_image(root / path, image_size), image_size)
        return ""

    with open_cache(cache_folder()) as cache:
        digests = {path: cache.pixels(content) for path, content in hashes.items()}
        unknown = [path for path, found in digests.items() if not found]
        for path, found in zip(unknown, in_threads(digest, unknown), strict=True):
            digests[path] = found
            cache.add_pixels(hashes[path], found)
    return digests
