"""A graph that links each row to its nearest neighbours, and along which values are averaged."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from owcd.ops.neighbours import nearest_neighbours

NEIGHBOURS = 9


class Links(NamedTuple):
    """The steps of a random walk, as the three arrays of a compressed sparse matrix."""

    starts: Tensor  # [N]: where each row's links begin in the other two
    ends: Tensor  # [E]
    weights: Tensor  # [E]; those of one row sum to 1

    @classmethod
    def build(cls, features: Tensor) -> "Links":
        """Link at least two rows ``features [N, D]`` by cosine."""
        return cls.between(nearest_neighbours(features, NEIGHBOURS))

    @classmethod
    def between(cls, neighbours: Tensor) -> "Links":
        """Link each row to its ``neighbours [N, k]``, which come nearest first, and back."""
        num_rows = len(neighbours)
        # In a small table, nine neighbours would reach across a whole class.
        ends = neighbours[:, : min(NEIGHBOURS, max(1, num_rows // 6))].numpy()
        starts, ranks = np.indices(ends.shape).reshape(2, -1)
        matrix = sparse.csr_array((1 / (ranks + 2), (starts, ends.ravel())), shape=(num_rows,) * 2)
        matrix = matrix + matrix.T
        weights = matrix.data / matrix.sum(axis=1).repeat(np.diff(matrix.indptr))
        return cls(
            starts=torch.from_numpy(matrix.indptr[:-1]).long(),
            ends=torch.from_numpy(matrix.indices).long(),
            weights=torch.from_numpy(weights).float(),
        )

    def average(self, values: Tensor, steps: int = 1) -> Tensor:
        """Return the mean of ``values [N, C]`` or ``[N]`` where a walk from each row ends."""
        table = values.float().reshape(len(values), -1)
        for _ in range(steps):
            table = F.embedding_bag(
                self.ends, table, self.starts, mode="sum", per_sample_weights=self.weights
            )
        return table.reshape(values.shape)
