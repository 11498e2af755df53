"""A weighted nearest-neighbour graph, along which features and votes are averaged."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.ops.neighbours import nearest_neighbours

NEIGHBOURS = 10


class NeighbourGraph(NamedTuple):
    rows: Tensor  # [N, k + 1]: the row itself, then its neighbours
    weights: Tensor  # [N, k + 1], summing to 1

    @classmethod
    def build(cls, features: Tensor) -> "NeighbourGraph":
        """Link unit ``features [N, D]``."""
        near = nearest_neighbours(features, min(NEIGHBOURS, max(1, len(features) // 6)))
        rows = torch.cat([torch.arange(len(features))[:, None], near], dim=1)
        squares = torch.stack(
            [(features[column] - features).norm(dim=1).square() for column in rows.T], dim=1
        )
        # A small class runs out of neighbours of its own. Far ones must not wash it away.
        usual = squares[:, rows.shape[1] // 2].median().clamp_min(1e-12)
        weights = (1 - squares / usual).clamp_max(0).exp()
        return cls(rows, weights / weights.sum(dim=1, keepdim=True))

    def average(self, values: Tensor) -> Tensor:
        """Return the mean of ``values [N, C]`` around each row."""
        return F.embedding_bag(self.rows, values, mode="sum", per_sample_weights=self.weights)

    def smooth(self, features: Tensor, rounds: int) -> Tensor:
        """Pull unit ``features [N, D]`` towards their neighbours, and keep them unit."""
        for _ in range(rounds):
            features = F.normalize(self.average(features), dim=1)
        return features
