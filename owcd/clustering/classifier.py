"""What `auto` keeps in order to classify later rows as it classified the fitted ones."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.arrays import flatten, prefixed, restore, under
from owcd.clustering.calibration import Calibration
from owcd.clustering.kernel import CHUNK_ROWS, Kernel
from owcd.clustering.links import NEIGHBOURS
from owcd.clustering.refinement import Hints, Mixture
from owcd.clustering.space import Space


class Neighbours(NamedTuple):
    """Some of the fitted rows. A later row takes a vote and its odds of being new from them."""

    directions: Tensor  # [R, W]
    classes: Tensor  # [R]
    new_hints: Tensor  # [R]
    vote: Tensor  # a scalar: their share in a row's membership


class Classifier(NamedTuple):
    space: Space
    kernel: Kernel  # its scores are `Hints.known`
    mixture: Mixture
    neighbours: Neighbours
    calibration: Calibration

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """``[N, D] -> [N, K]``."""
        chunks = torch.from_numpy(features).split(CHUNK_ROWS)
        return torch.cat([self._membership(chunk) for chunk in chunks]).numpy()

    def without_vote(self) -> "Classifier":
        return self._replace(neighbours=self.neighbours._replace(vote=torch.tensor(0.0)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = flatten(self)
        others = {name: value for name, value in arrays.items() if not name.startswith("mixture.")}
        return under("mixture", arrays) | others

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Classifier":
        return restore(cls, arrays | prefixed("mixture", arrays))

    def _membership(self, features: Tensor) -> Tensor:
        directions, neighbours = self.space(features), self.neighbours
        count = min(NEIGHBOURS, max(1, len(neighbours.classes) // 6))
        near = (directions @ neighbours.directions.to(features.dtype).T).topk(count).indices
        weights = F.normalize(1 / torch.arange(2, count + 2).to(features.dtype), p=1, dim=0)
        hints = Hints(
            known=self.kernel.scores(features, directions),
            new=neighbours.new_hints[near].to(features.dtype) @ weights,
        )
        own = self.mixture.logits(directions, hints).softmax(dim=1)
        votes = torch.zeros_like(own)
        votes.scatter_add_(1, neighbours.classes[near], weights.expand_as(near))
        return self.calibration(own.lerp(votes, float(neighbours.vote)), hints)
