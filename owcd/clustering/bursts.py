"""Find the rows that show one subject again, such as the frames of a burst.

They are one observation. Taken for many, each burst would look like a small and very clear class.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from owcd.clustering.space import centred_directions
from owcd.clustering.sphere import NARROW
from owcd.ops.kmeans import class_sums
from owcd.ops.neighbours import nearest_neighbours

# Distances are 1 less the cosine about the collection's mean, so unrelated rows are about 1 apart.
REACH = 24  # neighbours; the farthest tells how crowded a row's surroundings are
LINK_DISTANCES = (0.02, 0.05, 0.09, 0.14)
WIDEST_BURST = 0.2  # the mean distance between its frames
CLEARANCE = 2.0  # all else lies this many times as far away
WIDENING = 3.0  # at most, from the bursts within a clump to the clump
COPY = 1e-4  # a distance that only copies of one photo have
LEAST_SUBJECTS = 30  # fewer are more likely classes
LOOSE_LINKS = (0.3, 0.4, 0.5, 0.6)  # relative to the distance of the farthest neighbour
LABELLED_TOGETHER = 0.8
UNLIKE = 0.6  # a frame that lies farther from all others in its group shows something else
LONGEST_GROUP = 2000  # rows that are compared with each other at once


class Bursts:
    """The bursts among ``features [N, D]``. What needs no labels is computed once.

    The features are unit vectors, or else ``project`` makes them so.
    """

    def __init__(
        self, features: Tensor, project: Callable[[Tensor], Tensor] = lambda unit: unit
    ) -> None:
        self._features, self._project = features, project

    def find(self, labels: np.ndarray) -> np.ndarray:
        """Return each row's burst ``[N]``, judged by the features and by ``labels [N]``."""
        # In a narrow table, neighbours lie close together without being the same thing.
        if self._features.shape[1] <= NARROW or len(labels) <= LEAST_SUBJECTS:
            return np.arange(len(labels))
        bursts = self._tight
        if _are_classes(bursts, labels):
            bursts = np.arange(len(labels))
        for loose in self._loose:
            clumps = join_groups(bursts, loose)
            if self._were_labelled_whole(clumps, bursts, labels):
                bursts = clumps
        return bursts if bursts.max() + 1 >= LEAST_SUBJECTS else np.arange(len(labels))

    def split(self, groups: np.ndarray) -> np.ndarray:
        """Part the rows of each of ``groups [N]`` that look nothing alike. Return ``[N]``."""
        parts = groups * len(groups)
        for members in members_by_group(groups):
            for chunk in np.array_split(members, -(-len(members) // LONGEST_GROUP)):
                rows = self._rows[chunk]
                is_alike = (rows @ rows.T > 1 - UNLIKE).numpy()
                if not is_alike.all():
                    parts[chunk] += connected_components(is_alike, directed=False)[1]
        return np.unique(parts, return_inverse=True)[1]

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the distance between each pair of the rows ``first [P]`` and ``second [P]``."""
        return 1 - (self._rows[first] * self._rows[second]).sum(dim=1).numpy()

    def free_rows(self) -> None:
        """Give back a copy of the features that is quickly made again."""
        vars(self).pop("_rows", None)

    def known_neighbours(self) -> Tensor | None:
        """Return each row's nearest rows ``[N, k]``, if they have been searched for already."""
        return torch.from_numpy(self._neighbours[0]) if "_neighbours" in vars(self) else None

    @cached_property
    def _rows(self) -> Tensor:
        return centred_directions(self._project(self._features))

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest rows ``[N, k]``, and their distances ``[N, k]``."""
        near, rows = nearest_neighbours(self._rows, REACH).numpy(), np.arange(len(self._rows))
        return near, np.column_stack([self.distances(rows, column) for column in near.T])

    def _linked(self, limit: float | np.ndarray) -> np.ndarray:
        near, distances = self._neighbours
        is_link = distances < limit
        return _components(np.nonzero(is_link)[0], near[is_link], len(near))

    @cached_property
    def _tight(self) -> np.ndarray:
        """Clumps of rows that are far closer to each other than to anything else."""
        bursts, inner = np.arange(len(self._rows)), np.zeros(len(self._rows))
        for limit in LINK_DISTANCES:
            clumps = self._linked(limit)
            sums, counts = class_sums(self._rows, torch.from_numpy(clumps), clumps.max() + 1)
            means, sizes = sums / counts[:, None], counts.numpy()
            widths = (1 - means.square().sum(dim=1).numpy()) * sizes / np.maximum(sizes - 1, 1)
            has_grown = np.bincount(clumps, np.bincount(bursts)[bursts] < sizes[clumps]) > 0
            # Two bursts of subjects that look alike form a clump too, but a much wider one.
            parts = np.bincount(clumps, np.where(inner > COPY, inner, widths[clumps])) / sizes
            is_burst = has_grown & (widths < WIDEST_BURST) & (widths <= WIDENING * parts + COPY)
            for chunk in torch.from_numpy(np.flatnonzero(is_burst)).split(256):
                cosines = (means[chunk] @ means.T).scatter_(1, chunk[:, None], -1)
                gaps = 1 - cosines.amax(dim=1).numpy()
                is_burst[chunk.numpy()] = gaps > CLEARANCE * widths[chunk.numpy()]
            inner = np.where(is_burst[clumps], widths[clumps], inner)
            merged = np.where(is_burst[clumps], len(bursts) + clumps, bursts)
            bursts = np.unique(merged, return_inverse=True)[1]
        return bursts

    @cached_property
    def _loose(self) -> list[np.ndarray]:
        """Ever wider clumps. Only the labels can tell whether they are bursts or small classes."""
        near, distances = self._neighbours
        scale = np.minimum(distances[:, -1:], distances[near, -1])
        return [self._linked(share * scale) for share in LOOSE_LINKS]

    def _were_labelled_whole(
        self, clumps: np.ndarray, bursts: np.ndarray, labels: np.ndarray
    ) -> bool:
        """Tell whether labels fill what ``clumps`` add to ``bursts``, and stop at their edges."""
        given = labels >= 0
        added = num_alike(clumps) - num_alike(bursts)
        judged = given & (added > 0)
        if len(np.unique(clumps[judged])) < 5:
            return False
        labelled_alike = num_alike(clumps, labels) - num_alike(bursts, labels)
        mates = labelled_alike[judged] / added[judged]
        near = self._neighbours[0][given]
        outside = near[clumps[near] != clumps[given, None]]
        return mates.mean() >= LABELLED_TOGETHER and given[outside].sum() < 0.6 * len(outside)


def join_groups(*groupings: np.ndarray) -> np.ndarray:
    """Return groups ``[N]`` that hold together whatever any of the ``groupings`` does."""
    rows = np.arange(len(groupings[0]))
    leaders = []
    for groups in groupings:
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        leaders.append(first[inverse])
    return _components(np.tile(rows, len(groupings)), np.concatenate(leaders), len(rows))


def members_by_group(groups: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each of ``groups [N]`` that has more than one."""
    order = np.argsort(groups, kind="stable")
    order = order[np.bincount(groups)[groups[order]] > 1]
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def num_alike(*columns: np.ndarray) -> np.ndarray:
    """Return how many rows agree with each row in all of the ``columns [N]``, from -1 up."""
    shape = [each.max() + 2 for each in columns]
    kinds = np.ravel_multi_index([each + 1 for each in columns], shape)
    _, inverse, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    return counts[inverse]


def _components(starts: np.ndarray, ends: np.ndarray, num_rows: int) -> np.ndarray:
    links = sparse.coo_array((np.ones(len(starts)), (starts, ends)), shape=(num_rows, num_rows))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _are_classes(clumps: np.ndarray, labels: np.ndarray) -> bool:
    """Tell whether most known classes have all their labels in one clump, among unlabelled rows.

    Where the labels cannot tell, bursts are many and short, and classes few and large.
    """
    sizes = np.bincount(clumps)
    if (sizes > 1).sum() < LEAST_SUBJECTS / 3:
        return True
    is_open = np.bincount(clumps, labels < 0) > 0
    homes = [np.unique(clumps[members]) for members in members_by_group(labels + 1)]
    homes = homes[1:] if (labels < 0).sum() > 1 else homes
    if not homes:
        return bool(len(sizes) < 4 * np.median(sizes))
    return 2 * sum(len(home) == 1 and is_open[home[0]] for home in homes) > len(homes)
