"""Find the height in a merge tree at which clusters are as coarse as the user's classes.

The trees here are built without labels, so known classes fare in them just as new ones do. The
height that recovers the known classes best should then suit the new ones too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from torch import Tensor

from owcd.clustering.grain import pair_agreement
from owcd.clustering.merge_tree.graph import NeighbourGraph
from owcd.clustering.pieces import Pieces
from owcd.clustering.tree import MergeTree, ward_tree

TREES = 5
HEIGHT_STEP = 0.05
MODULARITY_WEIGHT = 80.0
RECALL_POWER = 0.4
RANGE_TEMPERATURE = 3.0


class Level(NamedTuple):
    """The best height, and the lowest and highest that are plausible."""

    best: float
    low: float
    high: float


def choose_level(
    pieces: Pieces, labels: Tensor, graph: NeighbourGraph, calibration: float, seed: int
) -> Level:
    """Weigh every height by the labels and by the neighbour graph, and take the median."""
    if len(pieces.sizes) == 1:
        return Level(0.0, 0.0, 0.0)
    squares, sizes = pieces.squares(), pieces.sizes.numpy().astype(np.float64)
    # One tree hangs on a few close decisions. Trees with jittered sizes even them out.
    jitter = np.random.default_rng(abs(seed)).gamma(4, 1 / 4, (TREES - 1, len(sizes)))
    trees = [ward_tree(squares, sizes * factor) for factor in (1, *jitter)]
    heights = np.arange(trees[0].heights[0] - 0.3, trees[0].heights[-1] + 0.3, HEIGHT_STEP)

    def along(trees: list[MergeTree], measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return the trees' mean ``measure`` of each piece's cluster, for every height."""
        curves = []
        for tree in trees:
            counts, index = np.unique(tree.count_at(heights), return_inverse=True)
            curves.append(np.array([measure(tree.cut(count)) for count in counts])[index])
        return np.mean(curves, axis=0)

    links = _links_between(pieces, graph)
    evidence = MODULARITY_WEIGHT * along(trees[:2], lambda owner: modularity(owner, links))

    counts = pieces.label_counts(labels)
    counts = counts[:, counts.sum(axis=0) > 1]
    if counts.size:
        curves = along(trees, lambda owner: pair_agreement(owner, counts, sizes))
        trust = (counts.sum(axis=0) - 1) / (counts.sum(axis=0) + 2)
        fit = (curves[:, 0] ** RECALL_POWER * curves[:, 1] ** (1 - RECALL_POWER)) @ trust
        evidence += calibration * trust.sum() * fit / max(fit.max(), 1e-12)

    def quantile(share: float, temperature: float) -> float:
        return float(heights[softmax(evidence / temperature).cumsum().searchsorted(share)])

    best = quantile(0.5, 1)
    low, high = quantile(0.05, RANGE_TEMPERATURE), quantile(0.95, RANGE_TEMPERATURE)
    return Level(best, min(low, best), max(high, best))


def _links_between(pieces: Pieces, graph: NeighbourGraph) -> sparse.coo_array:
    ends = pieces.of_row[graph.rows].numpy()
    sources = ends[:, 0].repeat(ends.shape[1] - 1)
    shape = (len(pieces.sizes),) * 2
    links = sparse.coo_array((np.ones(len(sources)), (sources, ends[:, 1:].ravel())), shape=shape)
    return (links + links.T).tocoo()


def modularity(owner: np.ndarray, links: sparse.coo_array) -> np.ndarray:
    """Return the share of the symmetric ``links [M, M]`` inside clusters, less that by chance."""
    shares = links.data / links.data.sum()
    volumes = np.bincount(owner[links.row], weights=shares)
    return shares[owner[links.row] == owner[links.col]].sum() - volumes @ volumes
