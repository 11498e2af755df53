"""Work out which photos form a burst."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from posixpath import dirname
from typing import Any

import numpy as np
import torch

from owcd.clustering.bursts import Bursts, join_groups
from owcd.clustering.sphere import Sphere
from owcd.discovery.store.state import Catalogue
from owcd.photos.regions import file_of

# The next photo in a folder is of the same burst if it follows within so many seconds, and lies
# within that distance. Time alone would chain all that a quick hand or an instrument has taken.
FOLLOWING = ((3, 0.6), (60, 0.3))
LONGEST_TIMED_BURST = 30


class BurstFinder:
    """Finds the bursts among ``features [N,D]``, and keeps the slow part for the next time."""

    def __init__(self, features: np.ndarray) -> None:
        self._features = features

    @cached_property
    def _bursts(self) -> Bursts:
        sphere = Sphere.fit(self._features)
        return Bursts(
            torch.from_numpy(self._features),
            project=lambda rows: torch.from_numpy(sphere.project(rows.numpy())).float(),
        )

    def find(self, catalogue: Catalogue, given: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """Return each row's burst ``[N]``, and what to tell the user about them."""
        boxes, sequences, times = Counter(map(file_of, catalogue.paths)), [], []
        for photo in catalogue.photos:
            time = catalogue.occasions.by_file[file_of(photo.path)].clock
            # Not the video that a frame was cut from, which may be of any length.
            sequence = catalogue.origins.sequences.get(photo.id, "")
            # Two animals that were seen together need not be of one kind.
            is_alone = boxes[file_of(photo.path)] == 1
            sequences.append(sequence if is_alone else "")
            # Where a sheet names the sequence, the clock has nothing to add.
            times.append(time if is_alone and not sequence else None)
        sources = {
            "sheet": _numbered(sequences),
            "time": self._by_time(catalogue.paths, times),
            "looks": join_groups(_numbered(catalogue.ids), self._bursts.find(given)),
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
            (dirname(path), time, path, row)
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


def _numbered(values: Sequence[str]) -> np.ndarray:
    """Give equal values one number ``[N]``, and each empty one its own."""
    first: dict[str, int] = {}
    return np.array(
        [first.setdefault(each, row) if each else row for row, each in enumerate(values)]
    )


def _num_in_bursts(bursts: np.ndarray) -> int:
    return int((np.bincount(bursts)[bursts] > 1).sum())
