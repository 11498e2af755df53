"""How typical a row is of a class, measured against the rows that the classes were made from."""

from typing import NamedTuple

import numpy as np
import torch

from owcd.ops.kmeans import class_sums

QUANTILES = 1001


class Typicality(NamedTuple):
    means: np.ndarray  # [K, D]
    quantiles: np.ndarray  # [QUANTILES], of the training rows' distances to their class's mean

    @classmethod
    def fit(cls, features: np.ndarray, classes: np.ndarray, num_classes: int) -> "Typicality":
        """Learn from unit ``features [N, D]`` and their ``classes [N]``."""
        totals = class_sums(torch.from_numpy(features), torch.from_numpy(classes), num_classes)
        sums, sizes = (total.numpy() for total in totals)
        means = sums / np.maximum(sizes, 1).astype(sums.dtype)[:, None]
        distances, size = np.linalg.norm(features - means[classes], axis=1), sizes[classes]
        # Leave each row out of its own mean, or every later row would seem unusual beside them.
        left_out = distances[size > 1] * size[size > 1] / (size[size > 1] - 1)
        levels = np.linspace(0, 1, QUANTILES)
        return cls(means, np.quantile(left_out if len(left_out) else distances, levels))

    def score(self, features: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Return the share of training rows that lie farther from their class: ``[N]``."""
        distances = np.linalg.norm(features - self.means[classes], axis=1)
        return np.interp(distances, self.quantiles, np.linspace(1, 0, len(self.quantiles)))
