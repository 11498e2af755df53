"""Tell by a fixed camera's other frames which of them are empty. This needs no torch."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from posixpath import dirname

import numpy as np

from owcd.discovery.store.state import DIGITS
from owcd.discovery.table import Table
from owcd.encoders.cache import Cache, open_cache
from owcd.encoders.names import SUBJECT
from owcd.encoders.pipeline import Progress
from owcd.encoders.sources import hash_files, in_threads
from owcd.fileio.hub import cache_folder
from owcd.photos.boxes import CHANGED, Aside
from owcd.photos.class_names import EMPTY
from owcd.photos.labels import PhotoSet
from owcd.photos.scan import is_video
from owcd.photos.scenes import FAR, NEAR, measure_change, read_scene, show_fixed_scenes

_CACHED_AS = "change-2"  # the number rises with any change to how it is measured


def spoken_of(table: Table) -> set[str]:
    """Return the paths and ids of all that was ever sorted or labelled. Those stay in the table."""
    photos = *table.catalogue.photos, *table.catalogue.away
    labelled = {photo for (_, photo), _ in table.ledger.labels()}
    return {
        *table.catalogue.paths,
        *(each.id for each in photos),
        *(each.content for each in photos),
        *labelled,
    }


def can_have_empties(photos: PhotoSet, frame: str) -> bool:
    if photos.boxes:
        return any(each.kind == EMPTY for each in photos.boxes.aside.values())
    return frame == SUBJECT and show_fixed_scenes([photos.root / each for each in _frames(photos)])


def without_empties(
    photos: PhotoSet, kept: Collection[str] = (), on_progress: Progress | None = None
) -> PhotoSet:
    """Set aside the frames in which nothing has changed, or else doubt a detector's empty ones.

    A frame stays if it has a label, or if its path or its id is among those ``kept``.
    """
    if boxes := photos.boxes:
        boxless = {path for path, each in boxes.aside.items() if each.kind == EMPTY}
        doubts = _judge(photos, boxless, on_progress)
        return replace(photos, boxes=replace(boxes, aside=boxes.aside | doubts))
    described = {
        file for each in photos.origins.values() for file, seen in each.sightings.items() if seen
    }
    judged = _judge(photos, {*photos.paths} - {*photos.labels, *described, *kept}, on_progress)
    empties = {path: each for path, each in judged.items() if not (each.unsure or each.id in kept)}
    return replace(photos, paths=sorted({*photos.paths} - empties.keys()), empties=empties)


def _frames(photos: PhotoSet) -> list[str]:
    return sorted(file for file in photos.times if not is_video(file))


def _judge(
    photos: PhotoSet, wanted: Collection[str], on_progress: Progress | None
) -> dict[str, Aside]:
    def camera(file: str) -> tuple[str, str]:
        return photos.occasions.by_file[file].site, dirname(file)

    judged, frames, done = {}, sorted(_frames(photos), key=camera), 0
    total = sum(file in wanted for file in frames)
    with open_cache(cache_folder()) as cache:
        for _, group in groupby(frames, camera):
            run = list(group)
            rows = [row for row, file in enumerate(run) if file in wanted]
            for row, content, change in _changes([photos.root / each for each in run], rows, cache):
                if not np.isnan(change):
                    judged[run[row]] = _verdict(change)._replace(id=content[:DIGITS])
                done += 1
                if on_progress:
                    on_progress(done, total)
    return judged


def _verdict(change: float) -> Aside:
    if np.isinf(change):
        return Aside(EMPTY, 0.5, "its camera has too few frames to check it by", unsure=True)
    note = "unchanged beside its camera's other frames" if change < 1 else CHANGED
    return Aside(EMPTY, round(min(1 / (1 + change**2), 0.999), 3), note, unsure=change >= 1)


def _changes(
    files: Sequence[Path], rows: Sequence[int], cache: Cache
) -> Iterator[tuple[int, str, float]]:
    """Yield each of ``rows`` with its file's hash and its change, or NaN if that cannot be told.

    Each file is decoded once, and only the frames within reach of one row are held.
    """

    def around(row: int, steps: Sequence[int] = (*NEAR, *FAR)) -> list[int]:
        return [at for step in steps for at in (row - step, row + step) if 0 <= at < len(files)]

    hashes = [content for content, _ in hash_files(files if rows else (), cache)]
    keys = {}
    for row in rows:
        compared = " ".join(f"{at - row}:{hashes[at]}" for at in (row, *around(row)))
        key = hashlib.sha256(compared.encode()).hexdigest()
        if stored := cache.features(_CACHED_AS, key):
            yield row, hashes[row], float(stored[0][0])
        else:
            keys[row] = key
    needed = sorted({at for row in keys for at in (row, *around(row))})
    coming = zip(needed, in_threads(read_scene, [files[at] for at in needed]), strict=True)
    scenes: dict[int, np.ndarray | None] = {}
    measured = []
    for row, key in keys.items():
        scenes = {at: scene for at, scene in scenes.items() if at >= row - FAR[-1]}
        while not scenes.keys() >= {row, *around(row)}:
            scenes.update([next(coming)])
        near, far = (
            [other for at in around(row, steps) if (other := scenes[at]) is not None]
            for steps in (NEAR, FAR)
        )
        change = np.nan if (scene := scenes[row]) is None else measure_change(scene, near, far)
        measured.append((key, 0, np.array([change], np.float32)))
        yield row, hashes[row], float(measured[-1][2][0])
        if len(measured) == 256:
            cache.add_features(_CACHED_AS, measured)
            measured = []
    cache.add_features(_CACHED_AS, measured)
