"""Ward's merging, from clusters that already have sizes and with classes that must stay apart."""

from typing import NamedTuple

import numpy as np


class MergeTree(NamedTuple):
    """Step ``s`` joins leaf ``pairs[s, 1]``'s cluster to that of the lower leaf ``pairs[s, 0]``."""

    num_leaves: int
    pairs: np.ndarray  # [S, 2]
    heights: np.ndarray  # [S], rising: the logarithm of the squared error that each step adds

    def count_at(self, height: np.ndarray | float) -> np.ndarray:
        """Return how many clusters are left once every step up to ``height`` is taken."""
        return self.num_leaves - np.searchsorted(self.heights, height, side="right")

    def height_for(self, count: int) -> float:
        """Return the height of the step that leaves ``count`` clusters, or of the nearest one."""
        return float(self.heights[-min(count, len(self.heights))]) if len(self.heights) else 0.0

    def cut(self, count: int) -> np.ndarray:
        """Return each leaf's cluster ``[M]``. Clusters are numbered by their lowest leaves."""
        owner = np.arange(self.num_leaves)
        for kept, joined in self.pairs[: max(0, self.num_leaves - count)][::-1].tolist():
            owner[joined] = owner[kept]
        return np.unique(owner, return_inverse=True)[1]


def squared_distances(means: np.ndarray) -> np.ndarray:
    """``[M, D] -> [M, M]``."""
    centred = means.astype(np.float64) - means.mean(axis=0)
    products = centred @ centred.T
    return np.maximum(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products, 0)


def ward_tree(
    squares: np.ndarray,
    sizes: np.ndarray,
    num_known: int = 0,
    novelty: np.ndarray | None = None,
    size_power: float = 1.0,
) -> MergeTree:
    """Merge leaves of ``sizes [M]`` whose means lie ``squares [M, M]`` apart.

    The first ``num_known`` leaves are the known classes, and no two of them ever share a cluster.
    ``novelty [M]`` is added to the height at which a leaf would join one of them. With a
    ``size_power`` below 1, sizes count for less. SciPy's linkage takes no sizes and no such rules.
    """
    squares, sizes = squares.copy(), sizes.astype(np.float64)
    leaves = np.arange(len(sizes))
    reluctance = np.zeros(len(sizes)) if novelty is None else novelty.astype(np.float64)
    alive, known = np.ones(len(sizes), dtype=bool), leaves < num_known
    partner, cheapest = leaves.copy(), np.full(len(sizes), np.inf)

    def find_partners(rows: np.ndarray) -> None:
        costs = squares[rows] / (1 / sizes[rows, None] + 1 / sizes) ** size_power
        if reluctance.any():
            costs *= np.exp(known[rows, None] * reluctance + reluctance[rows, None] * known)
        costs[~alive | (known[rows, None] & known) | (rows[:, None] == leaves)] = np.inf
        partner[rows], cheapest[rows] = costs.argmin(axis=1), costs.min(axis=1)

    find_partners(leaves)
    pairs, costs = [], []
    for _ in range(len(sizes) - max(1, num_known)):
        first = int(cheapest.argmin())
        kept, joined = sorted((first, int(partner[first])))
        pairs.append((kept, joined))
        costs.append(cheapest[first])
        share = sizes[joined] / (sizes[kept] + sizes[joined])
        between = share * (1 - share) * squares[kept, joined]
        merged = (1 - share) * squares[kept] + share * squares[joined] - between
        squares[kept] = squares[:, kept] = np.maximum(merged, 0)
        reluctance[kept] += share * (reluctance[joined] - reluctance[kept])
        sizes[kept] += sizes[joined]
        alive[joined], cheapest[joined] = False, np.inf
        # Any pair that has become cheaper includes `kept`, so the others need not look again.
        lost = (partner == kept) | (partner == joined) | (leaves == kept)
        find_partners(np.flatnonzero(alive & lost))
    heights = np.maximum.accumulate(np.log(np.maximum(costs, 1e-9)))
    return MergeTree(len(sizes), np.array(pairs, dtype=np.int64).reshape(-1, 2), heights)
