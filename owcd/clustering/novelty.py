"""How likely each row is to be of a class that has no label.

No one sign will do. A region without labels is new if the labels are a random sample, but it is
just the easy core of a known class if someone labelled the hard cases.
"""

import numpy as np
import torch
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.grain import Grain
from owcd.clustering.kernel import KnownClasses
from owcd.clustering.tuning import Tuning

POOLED_LABELS = 3  # the weight of all classes' mean in an estimate for one class
SMOOTHING_STEPS = 3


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

    # A row of a known class scores as high as its labelled rows do.
    top = known.scores.amax(dim=1).clamp_min(0).numpy()
    around = geometry.links.average(torch.from_numpy(top), SMOOTHING_STEPS).numpy()
    odds = tuning.base_odds + tuning.low_score * (0.5 - around)
    odds += tuning.class_score * (usual(top) - 0.6)
    # Labels that score lower than other rows were chosen for being hard, wherever there was doubt.
    odds -= tuning.hard_labels * (top[~given].mean() - top[given].mean())

    # Its clusters also hold about as many labels as its class's own rate would put there.
    rates, trees = usual(grain.label_rates[likeliest]), geometry.hierarchy.trees
    for level, weight in geometry.hierarchy.around(grain.best + tuning.draft_offset).items():
        for clusters in (tree.clusters(level) for tree in trees):
            mates = np.bincount(clusters)[clusters] - 1
            others = np.bincount(clusters, given)[clusters] - given
            odds += tuning.sparseness * weight * lack(rates * mates, others) / len(trees)
    return torch.from_numpy(odds).float()


def lack(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Tell how surely fewer labels were ``found`` than ``expected``. More labels tell more."""
    return np.log1p(expected) - np.log1p(found)
