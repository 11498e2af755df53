"""Turn a classifier of the known classes into an open-world one, as ORCA's baselines do."""

import torch
from torch import Tensor, nn

from owcd.ops.distributed import from_first_process
from owcd.ops.kmeans import centre_logits, plain_kmeans
from owcd.structures import Task

TEMPERATURE = 0.1


class Rejection(nn.Module):
    """Rows whose score is below a threshold are rejected, and go to the nearest new centre.

    How many are rejected follows from the task alone, by assuming classes of equal size.
    """

    threshold: Tensor
    centres: Tensor

    def __init__(self, task: Task, width: int) -> None:
        super().__init__()
        self.num_known = task.num_known
        num_novel = task.num_classes - task.num_known
        novel_rows = num_novel * (task.num_labelled + task.num_unlabelled) / task.num_classes
        self.num_rejected = min(round(novel_rows), task.num_unlabelled)
        self.register_buffer("threshold", torch.tensor(-torch.inf))
        self.register_buffer("centres", torch.zeros(num_novel, width))

    def fit(self, scores: Tensor, features: Tensor) -> None:
        """Learn from the ``scores`` [Nu] and unit ``features`` [Nu,D] of the unlabelled rows."""
        if self.num_rejected:
            lowest, rows = scores.topk(self.num_rejected, largest=False)
            # Halfway to the next score, so that rounding moves no training row across it.
            following = torch.where(scores > lowest[-1], scores, 2 * scores.max() + 1).min()
            self.threshold.copy_((lowest[-1] + following) / 2)
            self.centres.copy_(
                from_first_process(plain_kmeans(features[rows], len(self.centres))[0])
            )

    def forward(self, known: Tensor, scores: Tensor, features: Tensor) -> Tensor:
        """Return probabilities [B,K], given those of the ``known`` classes [B,Ko]."""
        novel = (centre_logits(features, self.centres) / TEMPERATURE).softmax(1)
        rejected = (scores < self.threshold)[:, None] | (self.num_known == 0)
        return torch.cat([known * ~rejected, novel * rejected], 1)
