"""How likely each row is to be of a class that has no label.

No one sign will do. A region without labels is new if the labels are a random sample, but it is
just the easy core of a known class if someone labelled the hard cases.
"""

import numpy as np
import torch
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.grain import Grain
from owcd.clustering.hierarchy import Hierarchy
from owcd.clustering.kernel import KnownClasses
from owcd.clustering.tuning import USUAL_LABELS, Tuning

NEW_CLASS_RATE = 0.2  # labelled rows that stray into a new class, relative to a known one
POOLED_LABELS = 3  # the weight of all classes' mean in an estimate for one class
SMOOTHING_STEPS = 3
ENOUGH_ROWS = 400


def novelty_odds(
    geometry: Geometry, labels: Tensor, known: KnownClasses, grain: Grain, tuning: Tuning
) -> Tensor:
    """Return the log-odds ``[N]``. Some of ``labels [N]`` are given, and some are not."""
    given = labels.numpy() >= 0
    likeliest = torch.where(labels >= 0, labels, known.scores.argmax(dim=1)).numpy()
    totals = np.bincount(likeliest[given])

    def usual(values: np.ndarray) -> np.ndarray:
        """Return the mean of ``values [N]`` over the labelled rows of each row's class."""
        sums = np.bincount(likeliest[given], values[given]) + POOLED_LABELS * values[given].mean()
        return (sums / (totals + POOLED_LABELS))[likeliest]

    def around(values: np.ndarray) -> np.ndarray:
        return geometry.links.average(torch.from_numpy(values), SMOOTHING_STEPS).numpy()

    # A row of a known class scores as high as labelled rows do, and lies as near to one.
    top = known.scores.amax(dim=1).clamp_min(0).numpy()
    gaps = np.log(known.gaps.numpy() + 0.003)
    odds = tuning.base_odds + tuning.label_gap * around(gaps - usual(gaps))
    odds += tuning.low_score * (0.5 - around(top)) + tuning.class_score * (usual(top) - 0.6)
    # Labels that score lower than other rows were chosen for being hard, wherever there was doubt.
    odds -= tuning.hard_labels * (top[~given].mean() - top[given].mean())

    rates = np.maximum(usual(grain.label_rates[likeliest]), 1e-3)
    odds += _missing_labels(geometry.hierarchy, given, rates, grain.best, tuning)
    # A class with a label or two draws rows from far around, and most of them wrongly.
    odds += tuning.few_labels * np.log(USUAL_LABELS / totals).clip(0)[likeliest]
    # In a small collection with few labels, no region is large enough for its lack to stand out.
    scarcity = np.log2([ENOUGH_ROWS / len(labels), USUAL_LABELS / totals.mean()]).clip(0, 1)
    odds += tuning.few_rows * scarcity.prod()
    return torch.from_numpy(odds).float()


def shortage(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Return, from -1 to 1, how surely fewer labels were ``found`` than a known class has."""
    # The log-likelihood ratio of two Poisson rates, squashed since labels are seldom truly random.
    return np.tanh(((1 - NEW_CLASS_RATE) * expected + found * np.log(NEW_CLASS_RATE)) / 6)


def _missing_labels(
    hierarchy: Hierarchy, given: np.ndarray, rates: np.ndarray, grain: float, tuning: Tuning
) -> np.ndarray:
    """Compare the labels in each row's clusters with those that ``rates [N]`` would put there."""
    odds = np.zeros(len(given))
    levels = hierarchy.around(grain + tuning.shortage_offset)
    for tree in hierarchy.trees:
        found, mates = tree.totals(given), tree.totals(np.ones(len(given))) - 1
        piece = tree.piece_of_row
        # The largest cluster around the row that has no label at all.
        void = np.where(found == 0, mates, 0).max(axis=0)[piece]
        odds += tuning.void * np.log1p(rates * void)
        for level, weight in levels.items():
            expected, others = rates * mates[level][piece], found[level][piece] - given
            odds += weight * tuning.shortage * shortage(expected, others)
            odds += weight * tuning.sparseness * np.log((expected + 0.5) / (others + 0.5))
    return odds / len(hierarchy.trees)
