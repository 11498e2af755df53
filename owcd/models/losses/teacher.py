"""Losses between a student's unit vectors and a teacher's."""

from dataclasses import dataclass

import torch
from torch import Tensor

from owcd.models.losses.contrastive import EXCLUDED
from owcd.ops.pooling import weighted_mean
from owcd.registry import LOSSES


def _contrast(logits: Tensor, positives: Tensor, counted: Tensor) -> Tensor:
    """All are [B,M]. The ``counted`` entries of a row make its denominator."""
    mean_positive = (logits * positives).sum(1) / positives.sum(1).clamp_min(1)
    return weighted_mean(logits.masked_fill(~counted, EXCLUDED).logsumexp(1) - mean_positive)


@LOSSES.register_module()
@dataclass
class FeatureDistillationLoss:
    """The squared difference of two features, averaged over rows and over dimensions."""

    weight: float = 1.0

    def __call__(self, student: Tensor, teacher: Tensor) -> Tensor:
        return self.weight * weighted_mean((student - teacher).square().mean(1))


@LOSSES.register_module()
@dataclass
class TeacherContrastiveLoss:
    """Each view must pick out the teacher's other views with its label.

    With classes as labels this is `SupConLoss`, and with row numbers `InfoNCELoss`.
    """

    temperature: float = 0.07
    weight: float = 1.0

    def __call__(self, student: Tensor, teacher: Tensor, labels: Tensor) -> Tensor:
        """The projections [B,D] of the same views, and the views' ``labels`` [B]."""
        others = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        positives = others & (labels[:, None] == labels)
        return self.weight * _contrast(student @ teacher.T / self.temperature, positives, others)


@LOSSES.register_module()
@dataclass
class AffinityLoss:
    """PromptCAL's contrast with a queue, in which a graph says what is a positive."""

    temperature: float = 0.07
    weight: float = 1.0

    def __call__(
        self, anchors: Tensor, keys: Tensor, queue: Tensor, positives: Tensor, negatives: Tensor
    ) -> Tensor:
        """Each of ``anchors`` [B,D] has its key [B,D], and masks [B,Q] over the ``queue`` [Q,D]."""
        logits = torch.cat([(anchors * keys).sum(1, keepdim=True), anchors @ queue.T], 1)
        key = torch.ones_like(positives[:, :1])
        counted = torch.cat([key, positives | negatives], 1)
        positives = torch.cat([key, positives], 1)
        return self.weight * _contrast(logits / self.temperature, positives, counted)
