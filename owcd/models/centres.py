"""Cluster centres whose number changes from epoch to epoch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.models.losses.contrastive import EXCLUDED
from owcd.models.selectors import rank_in_class
from owcd.ops.distributed import all_gather, from_first_process
from owcd.ops.kmeans import class_means
from owcd.structures import UNLABELLED


class Clusters(nn.Module):
    """Up to ``capacity`` clusters of the training rows, in buffers whose shapes never change.

    Attributes:
        centres: [capacity,D] unit vectors, of which the first ``count`` are in use.
        members: [N] each row's cluster, or UNLABELLED for none.
    """

    centres: Tensor
    members: Tensor
    count: Tensor

    def __init__(self, capacity: int, width: int, num_rows: int) -> None:
        super().__init__()
        self.capacity = capacity
        self.register_buffer("centres", torch.zeros(capacity, width))
        self.register_buffer("members", torch.full((num_rows,), UNLABELLED))
        self.register_buffer("count", torch.tensor(0))

    def assign(self, features: Tensor, members: Tensor) -> None:
        """Adopt the first process's ``members`` [N], with centres from the ``features`` [N,D]."""
        self.members.copy_(from_first_process(members.to(self.members)))
        self.count.copy_(self.members.max() + 1)
        self.centres.copy_(normalize(class_means(features, self.members, self.capacity)))

    def cosines(self, features: Tensor) -> Tensor:
        """Return the logits [B,capacity] of unit ``features``, far below -1 for unused centres."""
        unused = torch.arange(self.capacity, device=features.device) >= self.count
        # A copy, since the centres may move before the backward pass.
        return (features @ self.centres.clone().T).masked_fill(unused, EXCLUDED)


def move_centres(centres: Tensor, features: Tensor, labels: Tensor, momentum: float) -> None:
    """Apply the moving average of ``features`` [B,D] one by one, last row first, in closed form.

    The unit ``centres`` [K,D] are renormalised once and not after every row, which saves the loop.
    """
    features, labels = all_gather(features.detach()), all_gather(labels)
    turns_left, _ = rank_in_class(torch.zeros_like(features[:, 0]), labels)
    moves = (labels != UNLABELLED).float()
    weights = moves * (1 - momentum) * momentum**turns_left
    labels = labels.clamp_min(0)
    counts = moves.new_zeros(len(centres)).index_add_(0, labels, moves)
    moved = centres * momentum ** counts[:, None]
    centres.copy_(normalize(moved.index_add_(0, labels, weights[:, None] * features)))
