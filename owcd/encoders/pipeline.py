"""Hash each image, look it up in the cache, and embed what is missing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from owcd.encoders.cache import Cache, open_cache
from owcd.encoders.framing import choose_frame
from owcd.encoders.interface import Encoder
from owcd.encoders.names import AUTO, DEFAULT_ENCODER, FINDER_SIZE, SUBJECT
from owcd.encoders.processor import thread_count
from owcd.encoders.recipe import Recipe, check_options, make_recipe
from owcd.encoders.runtimes import open_encoder, usual_precision
from owcd.encoders.sharing import gather, own_rows
from owcd.encoders.sources import Item, file_items, in_threads, pixel_items
from owcd.encoders.subject import Finder, cut_out
from owcd.encoders.views import make_view
from owcd.errors import OwcdError
from owcd.fileio.hub import cache_folder
from owcd.fileio.problems import Problem, count_of
from owcd.photos.images import UnreadableImage, pixel_digest
from owcd.photos.regions import Box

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
    subjects: dict[int, Box]  # by row, where the frame is "subject"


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
        frame: The "whole" photo, which is the default, its "centre" or its "subject". With "auto",
            a sample of these files chooses, so further files need the result's ``frame``.
    """
    if frame == AUTO:
        frame = choose_frame(paths, str(encoder), cache_dir).frame
    options = _Options(
        encoder=str(encoder),
        image_size=image_size,
        precision=precision or usual_precision(str(encoder)),
        frame=frame or "whole",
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
        encoder=str(encoder),
        image_size=image_size,
        precision=precision or "float32",
        frame=None if frame == AUTO else frame,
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
        {row: box for share in shares for row, box in share.subjects.items()},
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
    subjects: dict[int, Box]
    vectors: np.ndarray | None = None  # [len(rows), 1+V, D], made once D is known


class _Task(NamedTuple):
    item: Item
    views: list[int]  # that the cache lacks
    boxes: list[Box]  # the subject in each still, if it has been found before


class _Decoded(NamedTuple):
    item: Item
    views: Sequence[int] = ()
    crops: Sequence[np.ndarray] = ()  # of each still, view by view
    boxes: Sequence[Box] = ()
    digest: str = ""
    fault: str = ""


class _Job:
    """One process's work. Threads hash, decode and find subjects, but never use the cache."""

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
        self.share = _Share(rows, [], {}, set(), {})
        has_finder = recipe.framing.frame == SUBJECT
        self.finder = Finder(recipe.precision, cache, cache_dir) if has_finder else None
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
            if original in share.subjects:
                share.subjects[row] = share.subjects[original]
            if original in share.problems:
                share.problems[row] = share.problems[original]
            elif share.vectors is not None:
                share.vectors[share.rows.index(row)] = share.vectors[share.rows.index(original)]
        if share.vectors is not None:
            share.vectors[[share.rows.index(row) for row in share.problems]] = 0

    def _missing(self, items: Iterable[Item]) -> Iterator[_Task]:
        """Settle what needs no network, and yield the other images with the views they lack."""
        for item in items:
            self.share.hashes.append(item.content)
            original = self.first_rows.setdefault(item.content, item.row)
            if item.content and original != item.row:
                self.copies.append((item.row, original))
                self._advance()
                continue
            cached, boxes = self.cache.features(self.encoder_id, item.content), []
            if self.finder and not item.is_box:
                if boxes := self.finder.recall(self.cache, item.content):
                    self.share.subjects[item.row] = boxes[0]
                else:
                    cached = {}
            for view, vector in cached.items():
                if view <= self.views:
                    self._keep(item.row, view, vector)
            lacking = [view for view in range(1 + self.views) if view not in cached]
            # Until there is real work, a damaged file alone must not load the network.
            if lacking and ("network" in vars(self) or self._is_readable(item)):
                yield _Task(item, lacking, boxes)
            else:
                self._advance()

    def _is_readable(self, item: Item) -> bool:
        try:
            item.read(self.recipe.image_size)
        except UnreadableImage as error:
            self.share.problems[item.row] = error.reason
        return item.row not in self.share.problems

    def _embed(self, missing: Iterable[_Task]) -> None:
        finder, size = self.finder, self.network.batch_size
        # Loaded here, before the threads ask for it. It is their main work, so they get all cores.
        threads = thread_count() if finder and finder.network.leaves_cores_free else 0
        batch: list[_Decoded] = []
        overlap = self.network.leaves_cores_free
        for decoded in in_threads(self._decode, missing, 2 * size, overlap, threads):
            if decoded.fault:
                self.share.problems[decoded.item.row] = decoded.fault
                self._advance()
                continue
            batch.append(decoded)
            if sum(len(each.crops) for each in batch) >= size:
                self._embed_batch(batch)
                batch = []
        if batch:
            self._embed_batch(batch)

    def _decode(self, task: _Task) -> _Decoded:
        item, views, boxes = task
        size, framing, digest = self.network.size, self.recipe.framing, ""
        side = int(max(size) / framing.kept)
        try:
            if self.finder and not item.is_box:
                if not boxes:
                    images = item.read(FINDER_SIZE[0])
                    boxes = list(map(self.finder, images))
                    digest = pixel_digest(images[0], FINDER_SIZE[0])
                images = item.read(max(box.side_needed(side) for box in boxes))
                images = list(map(cut_out, images, boxes))
            else:
                images = item.read(side)
                # Discovery needs the digest, and only now does it cost next to nothing.
                digest = pixel_digest(images[0], side)
        except UnreadableImage as error:
            return _Decoded(item, fault=error.reason)
        crops = [
            make_view(each, size, item.content, at, framing) for at in views for each in images
        ]
        return _Decoded(item, views, crops, boxes, digest)

    def _embed_batch(self, batch: list[_Decoded]) -> None:
        vectors = iter(self.network(np.stack([crop for each in batch for crop in each.crops])))
        rows, found = [], []
        for item, views, crops, boxes, digest, _ in batch:
            for view in views:
                vector = np.mean([*islice(vectors, len(crops) // len(views))], axis=0)
                self._keep(item.row, view, vector)
                rows.append((item.content, view, vector))
            self.share.embedded.add(item.content)
            if digest:
                self.cache.add_pixels(item.content, digest)
            if boxes:
                self.share.subjects[item.row] = boxes[0]
                found.append((item.content, 0, np.ravel(boxes)))
        if self.finder:
            self.cache.add_features(self.finder.id, found)
        self.cache.add_features(self.encoder_id, rows)
        self._advance(len(batch))

    def _keep(self, row: int, view: int, vector: np.ndarray) -> None:
        share = self.share
        if share.vectors is None:
            share.vectors = np.zeros((len(share.rows), 1 + self.views, len(vector)), np.float32)
        share.vectors[share.rows.index(row), view] = vector

    def _advance(self, steps: int = 1) -> None:
        self.done += steps
        if self.on_progress:
            self.on_progress(self.done, len(self.share.rows))
