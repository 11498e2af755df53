"""A plainer measure than `Familiarity`, for a stored model that holds none of its rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor


class Typicality(NamedTuple):
    means: Tensor  # [K, D]
    quantiles: Tensor  # [Q], of the fitted rows' distances to their class's mean

    def score(self, features: np.ndarray, classify: Callable[..., np.ndarray]) -> np.ndarray:
        """Return the share of fitted rows that lie farther from their class: ``[N, D] -> [N]``."""
        means = self.means.numpy()[classify(features).argmax(axis=1)]
        shares = np.linspace(1, 0, len(self.quantiles))
        return np.interp(np.linalg.norm(features - means, axis=1), self.quantiles.numpy(), shares)
