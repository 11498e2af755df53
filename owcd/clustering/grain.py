"""Decide how finely the trees must be cut for their clusters to be classes.

The trees are built without labels, so known classes fare in them just as new ones do. The grain
that recovers the known classes best should then suit the new ones too. With no labels, the shape of
the trees has to tell.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy
from torch import Tensor

from owcd.clustering.hierarchy import Hierarchy
from owcd.clustering.pieces import members_of
from owcd.clustering.tuning import Tuning

ENOUGH_ROWS = 900  # with fewer, neighbours lie in other classes, and fine levels look too loose


class TreeShape(NamedTuple):
    """Signs of the right level that need no labels. Each has one value for each level."""

    evenness: np.ndarray  # past the classes, a tree only peels small parts off large ones
    cohesion: np.ndarray  # the share of rows' farther neighbours that lie in their own cluster
    explained: np.ndarray  # the share of the variance that the clusters explain, less chance

    @classmethod
    def measure(
        cls, hierarchy: Hierarchy, directions: Tensor, sample: np.ndarray, neighbours: np.ndarray
    ) -> "TreeShape":
        """``neighbours [S, k]`` are those of the rows ``sample [S]`` among themselves."""
        # The nearest ones are often the same object again, which says nothing about classes.
        reach = max(1, min(neighbours.shape[1], len(sample) // 10))
        farther = sample[neighbours[:, round(0.4 * reach) : reach]]
        values = []
        for tree in hierarchy.trees:
            in_piece = members_of(tree.piece_of_row) @ directions.numpy()
            for level, owner in enumerate(tree.owners):
                clusters, sizes = tree.clusters(level), np.bincount(owner, tree.sizes)
                squares = np.square(members_of(owner) @ in_piece).sum(axis=1)
                evenness = entropy(sizes) - hierarchy.grains[level]
                cohesion = np.mean(clusters[farther] == clusters[sample, None])
                values.append((evenness, cohesion, (squares / sizes - 1).sum() / len(clusters)))
        return cls(*np.reshape(values, (len(hierarchy.trees), -1, 3)).mean(axis=0).T)


class Grain(NamedTuple):
    best: float
    blind: float  # what the trees' shape says without the labels
    label_rates: np.ndarray  # [K_o]: the share of each known class that seems to be labelled


def choose_grain(
    hierarchy: Hierarchy, shape: TreeShape, labels: np.ndarray, tuning: Tuning
) -> Grain:
    """Weigh every level by the trees' shape, add what ``labels [N]`` say, and take the median."""
    grains, totals = hierarchy.grains, np.bincount(labels[labels >= 0])

    def median(evidence: np.ndarray) -> float:
        chances = softmax(evidence)
        return float(np.interp(0.5, chances.cumsum() - chances / 2, grains))

    fineness = tuning.fineness * np.sqrt(max(1, ENOUGH_ROWS / len(labels)))
    evidence = fineness * grains + tuning.evenness * shape.evenness
    evidence += tuning.tightness * (shape.cohesion + shape.explained)
    best = blind = median(evidence)
    recall, precision = _agreement(hierarchy, labels, totals)
    trust = (totals - 1) / (totals + 2)  # a single label says nothing, and a few say little
    if (fit := np.cbrt(recall * precision**2) @ trust).any():
        evidence += tuning.label_cohesion * shape.cohesion  # labels speak for parts of classes too
        evidence += tuning.label_evidence * np.sqrt(trust.sum()) * fit / fit.max()
        # There is seldom much less to be found than is known already, unless many labels say so.
        shortfall = np.maximum(np.log(2 * len(totals)) - grains, 0)
        evidence -= tuning.few_clusters * shortfall / totals.mean()
        best = median(evidence) + tuning.grain_shift
    levels = hierarchy.around(best + tuning.draft_offset)  # where clusters are purer
    return Grain(best, blind, np.array(list(levels.values())) @ precision[list(levels)])


def _agreement(hierarchy: Hierarchy, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the trees' mean `pair_agreement` at each level: ``[2, levels, K_o]``."""
    given, several = labels >= 0, totals > 1
    result = np.zeros((2, len(hierarchy.grains), len(totals)))
    for tree in hierarchy.trees if several.any() else ():
        counts = np.zeros((len(tree.sizes), len(totals)))
        np.add.at(counts, (tree.piece_of_row[given], labels[given]), 1)
        counts = counts[:, several]
        for level, owner in enumerate(tree.owners):
            result[:, level, several] += pair_agreement(owner, counts, tree.sizes)
    return result / len(hierarchy.trees)


def pair_agreement(owner: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return each known class's recall and precision, ``[2, K_o]``, from labelled pairs.

    Recall is the chance that two labelled rows of the class share a cluster. Precision is the
    share of a labelled row's cluster mates that carry its label. Unlabelled mates count against
    it, so it falls when a known class is merged with a new one, which accuracy on the labelled
    rows cannot show. It is the true precision times the share of the class that is labelled.
    """
    members, totals = members_of(owner), counts.sum(axis=0)
    together = members @ counts
    pairs, mates = together * (together - 1), np.maximum(members @ sizes - 1, 1)
    return np.stack([pairs.sum(axis=0) / (totals * (totals - 1)), (1 / mates) @ pairs / totals])
