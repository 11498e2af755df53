"""Recognise classes that lie clearly apart, whatever their sizes.

Ward's merging leans towards equal sizes. That helps where classes touch, but where they do not, it
would split a large class before it told two small ones apart.
"""

import numpy as np
import torch
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from torch import Tensor

from owcd.clustering.pieces import Pieces, members_of

CLEAR_SILHOUETTE = 0.7
LABEL_AGREEMENT = 0.95


def choose_islands(cuts: list[np.ndarray], labels: Tensor) -> Tensor | None:
    """Take the first of ``cuts`` that ``labels [N]`` agree with, and number its islands."""
    given = labels.numpy()
    for cut in cuts:
        counts = np.zeros((cut.max() + 1, given.max() + 1))
        np.add.at(counts, (cut[given >= 0], given[given >= 0]), 1)
        if (numbers := _number_islands(counts)) is not None:
            return torch.where(labels >= 0, labels, torch.from_numpy(numbers[cut]))
    return None


def island_cuts(features: Tensor, pieces: Pieces) -> list[np.ndarray]:
    """Return the ways to cut the rows into clear islands, each ``[N]`` and the clearest first."""
    most = len(pieces.sizes) // 2  # an island of a few pieces is tight by construction
    if most < 2:
        return []
    squares, sizes = pieces.squares(), pieces.sizes.numpy()
    residuals = (features - pieces.means[pieces.of_row]).norm(dim=1).square()
    spreads = torch.bincount(pieces.of_row, residuals).numpy() / sizes
    row_squares = squares + np.add.outer(spreads, spreads)
    merges = linkage(squareform(np.sqrt(squares), checks=False), "average")
    # Only a cut that is followed by a long step can be a good one.
    steps = np.diff(merges[-most:, 2])[::-1]
    cuts = cut_tree(merges, np.sort(2 + np.argsort(-steps)[:10])[::-1]).T
    scores = [silhouette(owner, row_squares, sizes) for owner in cuts]
    clear = [index for index in np.argsort(scores)[::-1] if scores[index] >= CLEAR_SILHOUETTE]
    return [cuts[index][pieces.of_row.numpy()] for index in clear]


def _number_islands(counts: np.ndarray) -> np.ndarray | None:
    """Give known classes their islands by label ``counts [K, K_o]``; None if the labels object."""
    homes, known = counts.argmax(axis=0), np.arange(counts.shape[1])
    strays = counts.sum() - counts[homes, known].sum()
    if len(set(homes)) < len(homes) or strays > (1 - LABEL_AGREEMENT) * counts.sum():
        return None
    return np.argsort(np.concatenate([homes, np.setdiff1d(np.arange(len(counts)), homes)]))


def silhouette(owner: np.ndarray, row_squares: np.ndarray, sizes: np.ndarray) -> float:
    """Return the mean silhouette of the clusters ``owner [M]``, small ones counting nearly in full.

    ``row_squares [M, M]`` is the mean squared distance between the rows of two pieces.
    """
    members, pieces = members_of(owner), np.arange(len(owner))
    totals = members @ sizes
    distances = np.sqrt(members @ (row_squares * sizes[:, None]) / totals[:, None])
    own = distances[owner, pieces] * np.sqrt(totals / np.maximum(totals - 1, 1))[owner]
    distances[owner, pieces] = np.inf
    other = distances.min(axis=0)
    widths = (other - own) / np.maximum(np.maximum(other, own), 1e-12) * (totals[owner] > 1)
    return float(np.average(widths, weights=sizes / np.sqrt(totals[owner])))
