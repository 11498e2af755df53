"""Where images come from: files or a dataset's pixels, each identified by its content."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from PIL import Image

from owcd.encoders.cache import Cache, file_stamp
from owcd.photos.images import UnreadableImage, content_hash, read_stills
from owcd.photos.regions import split_box

if TYPE_CHECKING:
    from owcd.structures import Inputs

Job = TypeVar("Job")
Result = TypeVar("Result")


class Item(NamedTuple):
    """One image, not yet decoded."""

    row: int
    content: str  # its hash, or "" if it has no bytes
    #: Least side -> the image, or a video's best frames. It may raise UnreadableImage.
    read: Callable[[int], list[Image.Image]]
    is_box: bool = False  # and so is all subject


def in_threads(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    ahead: int = 16,
    overlap: bool = True,
    threads: int = 0,
) -> Iterator[Result]:
    """Like `map`, but threads stay ``ahead`` jobs in front, and no further: memory stays flat.

    Without ``overlap`` they work in bursts, and rest while the caller uses the results.
    """
    pool = ThreadPoolExecutor(threads or max(min((os.cpu_count() or 1) // 2, 8), 2))
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if overlap and len(running) > ahead:
                yield running.popleft().result()
            elif not overlap and len(running) == ahead:
                yield from [running.popleft().result() for _ in range(ahead)]
        yield from [future.result() for future in running]
    finally:
        pool.shutdown(cancel_futures=True)


def hash_files(paths: Iterable[Path], cache: Cache) -> Iterator[tuple[str, str | None]]:
    """Yield each file's hash ("" if unreadable) and stamp, reading only new or changed files."""

    def work(job: tuple[Path, str | None, str | None]) -> tuple[Path, str | None, str, bool]:
        path, stamp, known = job
        try:
            return path, stamp, known or content_hash(path), not known
        except UnreadableImage:
            return path, stamp, "", False

    stamped = ((path, file_stamp(path)) for path in paths)
    jobs = ((path, stamp, cache.known_hash(path, stamp)) for path, stamp in stamped)
    for path, stamp, content, is_new in in_threads(work, jobs):
        if is_new:
            cache.add_hash(path, stamp, content)
        cache.check_against_file(path, content)
        yield content, stamp


def file_items(paths: Sequence[Path], rows: range, cache: Cache) -> Iterator[Item]:
    hashes = hash_files((paths[row] for row in rows), cache)
    for row, (content, stamp) in zip(rows, hashes, strict=True):
        read = partial(_read_unchanged, paths[row], content, stamp)
        yield Item(row, content, read, is_box=split_box(paths[row])[1] is not None)


def _read_unchanged(
    path: Path, content: str, stamp: str | None, min_side: int
) -> list[Image.Image]:
    """Read a file, and make sure that its features will be stored under the right hash."""
    images = read_stills(path, min_side)
    if (stamp is None or file_stamp(path) != stamp or not content) and (
        content_hash(path) != content
    ):
        raise UnreadableImage(path, "the file changed while it was being read")
    return images


def pixel_items(inputs: "Inputs", rows: range, cache: Cache) -> Iterator[Item]:
    import torch

    def work(row: int) -> Item:
        pixels = inputs[torch.tensor([row])][0].permute(1, 2, 0).squeeze(2).contiguous().numpy()
        content = hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()
        return Item(row, content, lambda _: [Image.fromarray(pixels).convert("RGB")])

    return in_threads(work, rows)
