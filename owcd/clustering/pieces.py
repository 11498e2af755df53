"""Small clusters, each likely to hold one class, from which the classes are put together."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from torch import Tensor

from owcd.clustering.tree import squared_distances
from owcd.ops.kmeans import class_sums


class Pieces(NamedTuple):
    of_row: Tensor  # [N]
    means: Tensor  # [M, D]
    sizes: Tensor  # [M], none of them 0

    @classmethod
    def gather(cls, features: Tensor, assignment: Tensor) -> "Pieces":
        """Summarise the clusters of ``assignment [N]``, renumbered to leave out empty ones."""
        used, of_row = assignment.unique(return_inverse=True)
        sums, sizes = class_sums(features, of_row, len(used))
        return cls(of_row, sums / sizes[:, None], sizes)

    def squares(self) -> np.ndarray:
        """Return the squared distances between the means: ``[M, M]``."""
        return squared_distances(self.means.numpy())


def members_of(owner: np.ndarray) -> sparse.csc_array:
    """Return the matrix ``[K, M]`` that sums pieces into their clusters ``owner [M]``."""
    columns = np.arange(len(owner) + 1)
    return sparse.csc_array((np.ones(len(owner)), owner, columns))


def in_turn(owner: np.ndarray, count: int) -> np.ndarray:
    """Return ``count`` sorted indices, drawn at random from each value of ``owner [M]`` in turn."""
    order = np.random.default_rng(0).permutation(len(owner))
    order = order[np.argsort(owner[order], kind="stable")]
    ranks = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:count]])
