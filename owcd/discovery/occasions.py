"""Work out which photos form a burst, and at which site each was taken."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import torch

from owcd.clustering.bursts import Bursts, join_groups
from owcd.clustering.sphere import Sphere
from owcd.discovery.catalogue import Photo
from owcd.discovery.memory import Memory, link_to
from owcd.discovery.rows import Rows
from owcd.encoders.sources import in_threads
from owcd.photos.capture import capture_time
from owcd.photos.labels import PhotoSet
from owcd.photos.regions import file_of

# The next photo in a folder is of the same burst if it follows within so many seconds, and lies
# within that distance. Time alone would chain all that a quick hand or an instrument has taken.
FOLLOWING = ((3, 0.6), (60, 0.3))
LONGEST_TIMED_BURST = 30


def note_origins(photos: PhotoSet, memory: Memory, folder: Path, forget_sheets: bool) -> None:
    """Put the sheets' sequences and sites into ``memory``, and the times of photos new to it.

    As with labels, a sheet that is given speaks for itself in full, and one left out still counts.
    """
    # What was set aside has no id, and goes by its file.
    ids = {**{path: file_of(path) for path in memory.aside}, **dict(memory.photo_keys)}
    memory.origins = {} if forget_sheets else memory.origins
    for sheet, origins in photos.origins.items():
        memory.origins[link_to(sheet, folder)] = {
            kind: {ids[path]: value for path, value in values.items() if path in ids}
            for kind, values in origins._asdict().items()
        }
    memory.sheets = {link: each for link, each in memory.sheets.items() if link in memory.origins}
    for sheet, format in photos.formats.items():
        memory.sheets[link_to(sheet, folder)] = {
            "file": str(sheet.resolve()),
            "format": format,
            "options": asdict(photos.options),
        }

    def time_of(photo: Photo) -> float | None:
        return capture_time(photos.root / photo.path)

    unread = [photo for photo in memory.files if photo.id not in memory.times]
    memory.times.update(zip((each.id for each in unread), in_threads(time_of, unread), strict=True))


class BurstFinder:
    """Finds the bursts among one set of photos, and keeps the slow part for the next time."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        sphere = Sphere.fit(features)
        self._bursts = Bursts(
            torch.from_numpy(features),
            project=lambda rows: torch.from_numpy(sphere.project(rows.numpy())).float(),
        )

    def find(self, rows: Rows, memory: Memory) -> tuple[np.ndarray, dict[str, Any]]:
        """Return each row's burst ``[N]``, and what to tell the user about them."""
        copies = _numbered(rows.hashes)
        sequences = memory.from_sheets("sequences", rows.hashes)
        # Where a sheet names the sequence, the clock has nothing to add.
        times = [
            None if sequence else time
            for time, sequence in zip(memory.capture_times(rows.hashes), sequences, strict=True)
        ]
        # Two animals that were seen together need not be of one kind.
        boxes = Counter(map(file_of, rows.paths))
        for row, path in enumerate(rows.paths):
            if boxes[file_of(path)] > 1:
                sequences[row], times[row] = "", None
        sources = {
            "sheet": _numbered(sequences),
            "time": self._by_time(rows.paths, times),
            "looks": join_groups(copies, self._bursts.find(rows.given)),
        }
        self._bursts.free_rows()
        bursts = join_groups(*sources.values())
        return bursts, {
            "bursts": int((np.bincount(bursts) > 1).sum()),
            "photos": _num_in_bursts(bursts),
            "observations": int(bursts.max()) + 1,
            "photos_by_source": {name: _num_in_bursts(each) for name, each in sources.items()},
        }

    def _by_time(self, paths: Sequence[str], times: Sequence[float | None]) -> np.ndarray:
        timed = sorted(
            (folder_of(path), time, path, row)
            for row, (path, time) in enumerate(zip(paths, times, strict=True))
            if time is not None
        )
        order = np.array([row for *_, row in timed], dtype=np.int64)
        distances = self._bursts.distances(order[:-1], order[1:])
        bursts, length = np.arange(len(paths)), 1
        for before, after, distance in zip(timed, timed[1:], distances, strict=False):
            gap = after[1] - before[1]
            follows = any(gap <= seconds and distance < limit for seconds, limit in FOLLOWING)
            if follows and before[0] == after[0] and length < LONGEST_TIMED_BURST:
                bursts[after[3]], length = bursts[before[3]], length + 1
            else:
                length = 1
        return bursts


def find_sites(rows: Rows, memory: Memory, wanted: np.ndarray) -> np.ndarray | None:
    """Return a number ``[N]`` for each row's site, or None if the photos have no sites.

    A sheet's sites serve if most of the ``wanted [N]`` rows have one. Otherwise folders do, unless
    they are the classes.
    """
    sites = np.array(memory.from_sheets("sites", rows.hashes), dtype=object)
    if 2 * (sites[wanted] != "").sum() <= wanted.sum():
        sites = np.array([folder_of(path) for path in rows.paths], dtype=object)
        given = rows.given >= 0
        if _are_classes(Counter(zip(sites[given], rows.given[given].tolist(), strict=True))):
            return None
    numbers = np.unique(sites, return_inverse=True)[1]
    return numbers if numbers.max() > 0 else None


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def _are_classes(counts: Mapping[tuple[str, int], int]) -> bool:
    """Tell from the labels in each folder whether the photos were sorted into folders by class."""
    commonest: dict[str, tuple[int, int]] = {}
    for (folder, label), count in counts.items():
        commonest[folder] = max(commonest.get(folder, (0, 0)), (count, label))
    is_pure = sum(count for count, _ in commonest.values()) >= 0.9 * sum(counts.values())
    return is_pure and len({label for _, label in commonest.values()}) == len(commonest)


def _numbered(values: Sequence[str]) -> np.ndarray:
    """Give equal values one number ``[N]``, and each empty one its own."""
    first: dict[str, int] = {}
    return np.array(
        [first.setdefault(each, row) if each else row for row, each in enumerate(values)]
    )


def _num_in_bursts(bursts: np.ndarray) -> int:
    return int((np.bincount(bursts)[bursts] > 1).sum())
