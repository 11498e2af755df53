"""Several merge trees over the same rows, built without labels and cut at many levels.

One tree hangs on a few close decisions. What most of them agree on is more reliable.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from owcd.clustering.pieces import Pieces
from owcd.clustering.tree import ward_tree
from owcd.ops.kmeans import class_sums, nearest_centre

TREES = 4
LEVELS = 30
MOST_PIECES = 1500
PIECE_COLUMNS = 64  # the leading directions, which are enough to place small pieces
SAMPLE_ROWS = 30  # for each piece; more would not place the centres any better
START_ROWS = 8  # for each piece, among which its first centre is drawn
KMEANS_ROUNDS = 6
SIZE_POWER = 0.75  # Ward's rule has 1, and leans more towards equal sizes than real classes do
LEVEL_WIDTH = 0.25  # of the neighbourhood of a level, in the logarithm of the count


class Tree(NamedTuple):
    piece_of_row: np.ndarray  # [N]
    sizes: np.ndarray  # [M]
    owners: np.ndarray  # [levels, M]: each piece's cluster

    def clusters(self, level: int) -> np.ndarray:
        """Return each row's cluster: ``[N]``."""
        return self.owners[level][self.piece_of_row]


class Hierarchy(NamedTuple):
    """A *grain* is the logarithm of a number of clusters, and need not fall on a level."""

    trees: list[Tree]
    grains: np.ndarray  # [levels], rising
    heights: np.ndarray  # [levels]: the logarithm of the cost at which the trees are cut

    @classmethod
    def build(cls, features: Tensor, seed: int) -> "Hierarchy":
        """Cut ``features [N, D]`` into small pieces several times, and merge those each time."""
        num_rows = len(features)
        room = max(num_rows // 4, min(num_rows // 2, 60), min(num_rows, 12))
        num_pieces = min(round(6 * math.sqrt(num_rows)), room, MOST_PIECES)
        counts = np.unique(np.geomspace(2, max(2, 0.8 * num_pieces), LEVELS).round().astype(int))
        leading = features[:, :PIECE_COLUMNS].contiguous()
        trees, heights = [], []
        for index in range(TREES):
            assignment = _cut_into_pieces(leading, num_pieces, seed * TREES + index)
            pieces = Pieces.gather(features, assignment)
            merges = ward_tree(pieces.squares(), pieces.sizes.numpy(), size_power=SIZE_POWER)
            owners = np.stack([merges.cut(count) for count in counts])
            trees.append(Tree(pieces.of_row.numpy(), pieces.sizes.numpy(), owners))
            heights.append([merges.height_for(count) for count in counts])
        return cls(trees, np.log(counts), np.mean(heights, axis=0))

    def height_at(self, grain: float) -> float:
        return float(np.interp(grain, self.grains, self.heights))

    def around(self, grain: float) -> dict[int, float]:
        """Return the levels near ``grain``, with weights that sum to 1."""
        offsets = self.grains - np.clip(grain, self.grains[0], self.grains[-1])
        weights = np.exp(-0.5 * (offsets / LEVEL_WIDTH) ** 2)
        near = np.flatnonzero(weights > 0.05 * weights.max())
        return {int(level): weights[level] / weights[near].sum() for level in near}

    def togetherness(self, classes: np.ndarray, count: int, grain: float) -> np.ndarray:
        """Return the chance ``[count]`` that two rows of one of ``classes [N]`` share a cluster."""
        chances, ones = np.zeros(count), np.ones(len(classes))
        for level, weight in self.around(grain).items():
            for tree in self.trees:
                table = _shared_weight(classes, tree.clusters(level), ones)
                shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
                chances[: len(table)] += weight * np.square(shares).sum(axis=1)
        return chances / len(self.trees)

    def consensus(self, grain: float, weights: np.ndarray) -> np.ndarray:
        """Return the clusters ``[N]`` that the trees agree on, for rows with those ``weights``."""
        levels = np.argsort(np.abs(self.grains - grain))[:3]
        nearest = [tree.clusters(levels[0]) for tree in self.trees]

        def agreement(clusters: np.ndarray) -> float:
            tables = (_shared_weight(clusters, other, weights) for other in nearest)
            return sum(float((table * _dice(table)).sum()) for table in tables)

        # Start from the most typical tree, and let each row join the cluster that its own
        # clusters in all the trees resemble most.
        clusters = max(nearest, key=agreement)
        for _ in range(3):
            votes = torch.zeros(len(clusters), clusters.max() + 1)
            for tree in self.trees:
                of_piece = np.zeros((len(tree.sizes), votes.shape[1]), np.float32)
                for level in levels:
                    table = _shared_weight(tree.clusters(level), clusters, weights)
                    of_piece += _dice(table)[tree.owners[level]]
                votes += torch.from_numpy(of_piece)[tree.piece_of_row]
            clusters = votes.argmax(dim=1).numpy()
        return clusters


def _shared_weight(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weight of the rows in each pair of two clusterings' clusters: ``[K1, K2]``."""
    shape = first.max() + 1, second.max() + 1
    return np.bincount(first * shape[1] + second, weights, math.prod(shape)).reshape(shape)


def _dice(shared: np.ndarray) -> np.ndarray:
    return 2 * shared / np.maximum(np.add.outer(shared.sum(axis=1), shared.sum(axis=0)), 1e-12)


def _cut_into_pieces(features: Tensor, count: int, seed: int) -> Tensor:
    """Return each row's piece ``[N]``. A few rounds of k-means on a sample are enough."""
    random = np.random.RandomState(seed % 2**32)
    sample = features[random.permutation(len(features))[: SAMPLE_ROWS * count]]
    centres = sample[_spread_out(sample[: START_ROWS * count].numpy(), random.random(count))]
    for _ in range(KMEANS_ROUNDS):
        sums, sizes = class_sums(sample, nearest_centre(sample, centres)[1], count)
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    return nearest_centre(features, centres)[1]


def _spread_out(rows: np.ndarray, draws: np.ndarray) -> list[int]:
    """Choose a row for each uniform draw by k-means++, without a library's checks at each step."""
    lengths, nearest = np.square(rows).sum(axis=1), np.full(len(rows), 4.0)
    chosen = []
    for draw in draws:
        odds = nearest.cumsum()
        row = int(odds.searchsorted(draw * odds[-1]))
        nearest = np.minimum(nearest, lengths - 2 * (rows @ rows[row]) + lengths[row]).clip(0)
        chosen.append(row)
    return chosen
