"""Small clusters, each likely to hold one class, from which the classes are put together."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from owcd.clustering.merge_tree.graph import NeighbourGraph
from owcd.clustering.tree import squared_distances
from owcd.ops.kmeans import class_sums, nearest_centre, semi_supervised_kmeans

SAMPLE_ROWS = 30  # for each piece; more would not place the centres any better
MOST_PIECES = 1000  # unless the classes are known to need more
KNOWN_SHARE = 0.4  # of the labels that a piece of a known class would be expected to hold
LEAST_LABELS = 0.3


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

    @classmethod
    def find(cls, features: Tensor, least_classes: int, seed: int) -> "Pieces":
        """Over-cluster ``features [N, D]`` by k-means, without regard to labels."""
        num_rows = len(features)
        wanted = max(min(round(5 * math.sqrt(num_rows)), MOST_PIECES), 3 * least_classes)
        count = min(wanted, max(num_rows // 4, 12), num_rows)
        generator = torch.Generator().manual_seed(seed)
        sample = features[torch.randperm(num_rows, generator=generator)[: SAMPLE_ROWS * count]]
        blind = torch.full((len(sample),), -1)
        centres, _ = semi_supervised_kmeans(sample, blind, count, seed, restarts=1, max_iters=7)
        return cls.gather(features, nearest_centre(features, centres)[1])

    def squares(self) -> np.ndarray:
        """Return the squared distances between the means: ``[M, M]``."""
        return squared_distances(self.means.numpy())

    def label_counts(self, labels: Tensor) -> np.ndarray:
        """Return how many labelled rows of each known class each piece holds: ``[M, K_o]``."""
        counts = np.zeros((len(self.sizes), int(labels.max()) + 1))
        np.add.at(counts, (self.of_row[labels >= 0].numpy(), labels[labels >= 0].numpy()), 1)
        return counts

    def join_known(self, features: Tensor, labels: Tensor, graph: NeighbourGraph) -> "Pieces":
        """Put the known classes first, each with the pieces that have their share of its labels."""
        counts, sizes = self.label_counts(labels), self.sizes.numpy()
        if counts.size == 0:
            return self
        labelled, num_known = counts.sum(axis=1), counts.shape[1]
        # The chance that another row in a labelled row's piece is labelled too.
        rate = (labelled * (labelled - 1) / np.maximum(sizes - 1, 1)).sum() / labelled.sum()
        # Neighbours' labels count as well, or pieces with none by chance would form a false class.
        marks = features.new_zeros(len(labels), num_known + 1).scatter_(1, labels[:, None] + 1, 1.0)
        marks = graph.average(graph.average(marks))
        nearby = class_sums(marks, self.of_row, len(sizes))[0][:, 1:].numpy()
        known = nearby.sum(axis=1) >= np.maximum(KNOWN_SHARE * rate * sizes, LEAST_LABELS)
        owner = np.where(known, nearby.argmax(axis=1), num_known + np.arange(len(sizes)))
        assignment = torch.where(labels >= 0, labels, torch.from_numpy(owner)[self.of_row])
        return self.gather(features, assignment)


def members_of(owner: np.ndarray) -> sparse.csr_array:
    """Return the matrix ``[K, M]`` that sums pieces into their clusters ``owner [M]``."""
    columns = np.arange(len(owner) + 1)
    return sparse.csc_array((np.ones(len(owner)), owner, columns)).tocsr()


def in_turn(owner: np.ndarray, count: int) -> np.ndarray:
    """Return ``count`` sorted indices, drawn at random from each value of ``owner [M]`` in turn."""
    order = np.random.default_rng(0).permutation(len(owner))
    order = order[np.argsort(owner[order], kind="stable")]
    ranks = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:count]])
