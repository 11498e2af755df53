"""Hash each image, look it up in the cache, and embed what is missing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from owcd.encoders.cache import Cache, open_cache
from owcd.encoders.interface import Encoder
from owcd.encoders.names import DEFAULT_ENCODER, DEFAULT_FRAME
from owcd.encoders.recipe import Recipe, check_options, make_recipe
from owcd.encoders.runtimes import open_encoder, usual_precision
from owcd.encoders.sharing import gather, own_rows
from owcd.encoders.sources import Item, file_items, in_threads, pixel_items
from owcd.encoders.views import make_view
from owcd.errors import OwcdError
from owcd.fileio.hub import cache_folder
from owcd.fileio.problems import Problem, count_of
from owcd.photos.images import UnreadableImage, pixel_digest

if TYPE_CHECKING:
    from owcd.structures import Inputs

MAX_VIEWS = 32

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Embeddings:
    features: np.ndarray  # [N,D] float32, zero in the rows of `problems`
    views: np.ndarray | None  # [N,V,D], if any were asked for
    problems: dict[int, str]  # row -> why it is unreadable
    hashes: list[str]  # of each row's content, or "" if it has none
    num_embedded: int  # the images that were not in the cache
    encoder_id: str  # the fingerprint of the weights and the preprocessing
    cache_problems: Sequence[Problem]  # what was wrong in the cache, and has been mended
    image_size: int  # these three as they were used
    precision: str
    frame: str


def embed_files(
    paths: Sequence[Path],
    encoder: str = DEFAULT_ENCODER,
    image_size: int | None = None,
    views: int = 0,
    cache_dir: Path | None = None,
    on_progress: Progress | None = None,
    precision: str | None = None,
    frame: str | None = None,
) -> Embeddings:
    """Embed image files, one row for each. Under torchrun, every process gets all rows.

    With no options, the features are those that a new discovery folder gets.

    Args:
        paths: The files. An unreadable one is named in ``problems`` and keeps its row.
        encoder: A name in `owcd.encoders.names.ENCODERS`, a timm model's name, a hub id, a folder
            or file of weights, or an owcd checkpoint or run folder.
        image_size: The side of the encoder's input, or None for the size that it was trained at.
            A checkpoint keeps its own.
        views: How many augmented views of each image to embed as well.
        cache_dir: By default ``OWCD_CACHE``, or else the user's cache folder.
        on_progress: Called with (done, total), which under torchrun count this process's share.
        precision: "float32", "float16" (faster on a GPU) or "int8" (faster on a CPU). By default
            it is "float16" on a GPU, "int8" where that is quick and sound, and else "float32".
        frame: The "whole" photo, which is the default, or its "centre".
    """
    options = _Options(
        encoder=str(encoder),
        image_size=image_size,
        precision=precision or usual_precision(str(encoder)),
        frame=frame or DEFAULT_FRAME,
    )
    return _embed(partial(file_items, paths), len(paths), options, views, cache_dir, on_progress)


def embed_pixels(
    inputs: "Inputs",
    encoder: str = DEFAULT_ENCODER,
    image_size: int | None = 224,
    views: int = 0,
    cache_dir: Path | None = None,
    on_progress: Progress | None = None,
    precision: str | None = None,
    frame: str | None = None,
) -> Embeddings:
    """Embed a dataset's uint8 images [N,C,H,W], as `embed_files` does files.

    The defaults are those of the papers' protocols: float32 on any device, and the frame that the
    model's makers prescribe.
    """
    options = _Options(
        encoder=str(encoder), image_size=image_size, precision=precision or "float32", frame=frame
    )
    return _embed(partial(pixel_items, inputs), len(inputs), options, views, cache_dir, on_progress)


class _Options(NamedTuple):
    encoder: str
    image_size: int | None
    precision: str
    frame: str | None


def _embed(
    items: Callable[[range, Cache], Iterable[Item]],
    count: int,
    options: _Options,
    views: int,
    cache_dir: Path | None,
    on_progress: Progress | None,
) -> Embeddings:
    check_options(*options)
    if not 0 <= views <= MAX_VIEWS:
        raise OwcdError(f"The number of views must be from 0 to {MAX_VIEWS}, not {views}.")
    rows, cache_dir = own_rows(count), Path(cache_dir or cache_folder())
    with open_cache(cache_dir) as cache:
        recipe = make_recipe(*options, cache)
        job = _Job(recipe, views, cache, cache_dir, rows, on_progress)
        job.run(items(rows, cache))
    shares = gather(job.share)

    widths = [share.vectors.shape[2] for share in shares if share.vectors is not None]
    blank = np.zeros((1, *job.network.size, 3), np.uint8) if not widths else None
    width = widths[0] if blank is None else job.network(blank).shape[1]
    features = np.zeros((count, width), np.float32)
    view_features = np.zeros((count, views, width), np.float32)
    hashes = [""] * count
    for share in shares:
        part = slice(share.rows.start, None, share.rows.step)
        hashes[part] = share.hashes
        if share.vectors is not None:
            features[part], view_features[part] = share.vectors[:, 0], share.vectors[:, 1:]
    return Embeddings(
        features,
        view_features if views else None,
        dict(sorted(chain.from_iterable(share.problems.items() for share in shares))),
        hashes,
        len(set().union(*(share.embedded for share in shares))),
        job.encoder_id,
        _describe_damage(len(cache.damaged)),
        recipe.image_size,
        recipe.precision,
        recipe.framing.frame,
    )


def _describe_damage(count: int) -> list[Problem]:
    message = f"The cache held damaged features of {count_of(count, 'image')}, now embedded again."
    return [Problem("damaged_cache", message)] if count else []


@dataclass
class _Share:
    """One process's results."""

    rows: range
    hashes: list[str]
    problems: dict[int, str]
    embedded: set[str]
    vectors: np.ndarray | None = None  # [len(rows), 1+V, D], made once D is known


class _Crop(NamedTuple):
    item: Item
    view: int
    pixels: np.ndarray


class _Job:
    """One process's work. Threads only hash and decode; the cache stays with the main thread."""

    def __init__(
        self,
        recipe: Recipe,
        views: int,
        cache: Cache,
        cache_dir: Path,
        rows: range,
        on_progress: Progress | None,
    ) -> None:
        self.recipe, self.views, self.cache, self.cache_dir = recipe, views, cache, cache_dir
        self.encoder_id = recipe.id
        self.share = _Share(rows, [], {}, set())
        self.on_progress = on_progress
        self.done = 0
        self.first_rows: dict[str, int] = {}
        self.copies: list[tuple[int, int]] = []

    @cached_property
    def network(self) -> Encoder:
        return open_encoder(self.recipe, self.cache_dir)

    def run(self, items: Iterable[Item]) -> None:
        self._advance(0)
        missing = self._missing(items)
        if first := next(missing, None):
            self._embed(chain([first], missing))
        share = self.share
        for row, original in self.copies:
            if original in share.problems:
                share.problems[row] = share.problems[original]
            elif share.vectors is not None:
                share.vectors[share.rows.index(row)] = share.vectors[share.rows.index(original)]
        if share.vectors is not None:
            share.vectors[[share.rows.index(row) for row in share.problems]] = 0

    def _missing(self, items: Iterable[Item]) -> Iterator[tuple[Item, list[int]]]:
        """Settle what needs no network, and yield the other images with the views they lack."""
        for item in items:
            self.share.hashes.append(item.content)
            original = self.first_rows.setdefault(item.content, item.row)
            if item.content and original != item.row:
                self.copies.append((item.row, original))
                self._advance()
                continue
            cached = self.cache.features(self.encoder_id, item.content)
            for view, vector in cached.items():
                if view <= self.views:
                    self._keep(item.row, view, vector)
            lacking = [view for view in range(1 + self.views) if view not in cached]
            # Until there is real work, a damaged file alone must not load the network.
            if lacking and ("network" in vars(self) or self._is_readable(item)):
                yield item, lacking
            else:
                self._advance()

    def _is_readable(self, item: Item) -> bool:
        try:
            item.read(self.recipe.image_size)
        except UnreadableImage as error:
            self.share.problems[item.row] = error.reason
        return item.row not in self.share.problems

    def _embed(self, missing: Iterable[tuple[Item, list[int]]]) -> None:
        crops = self._crops(missing)
        while batch := list(islice(crops, self.network.batch_size)):
            vectors = self.network(np.stack([crop.pixels for crop, _ in batch]))
            rows = []
            for (crop, _), vector in zip(batch, vectors, strict=True):
                self._keep(crop.item.row, crop.view, vector)
                self.share.embedded.add(crop.item.content)
                rows.append((crop.item.content, crop.view, vector))
            self.cache.add_features(self.encoder_id, rows)
            self._advance(sum(is_last for _, is_last in batch))

    def _crops(self, missing: Iterable[tuple[Item, list[int]]]) -> Iterator[tuple[_Crop, bool]]:
        """Yield each crop, and whether it is its image's last."""
        size, framing = self.network.size, self.recipe.framing
        least_side = int(max(size) / framing.kept)

        def decode(job: tuple[Item, list[int]]) -> tuple[Item, list[_Crop] | str, str]:
            item, views = job
            try:
                image = item.read(least_side)
            except UnreadableImage as error:
                return item, error.reason, ""
            crops = [
                _Crop(item, view, make_view(image, size, item.content, view, framing))
                for view in views
            ]
            # Discovery needs the digest, and now is the only time that it costs next to nothing.
            return item, crops, pixel_digest(image, least_side)

        ahead, overlap = 2 * self.network.batch_size, self.network.leaves_cores_free
        for item, crops, digest in in_threads(decode, missing, ahead, overlap):
            if isinstance(crops, str):
                self.share.problems[item.row] = crops
                self._advance()
            else:
                self.cache.add_pixels(item.content, digest)
                yield from ((crop, crop is crops[-1]) for crop in crops)

    def _keep(self, row: int, view: int, vector: np.ndarray) -> None:
        share = self.share
        if share.vectors is None:
            share.vectors = np.zeros((len(share.rows), 1 + self.views, len(vector)), np.float32)
        share.vectors[share.rows.index(row), view] = vector

    def _advance(self, steps: int = 1) -> None:
        self.done += steps
        if self.on_progress:
            self.on_progress(self.done, len(self.share.rows))
