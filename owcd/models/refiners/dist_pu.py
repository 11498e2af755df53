"""Dist-PU (Zhao et al., CVPR 2022): match the label distribution that the prior implies."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from owcd.models.refiners.base import PUBatch
from owcd.models.refiners.class_prior import RefinerWithPrior
from owcd.ops.distributed import store_rows
from owcd.ops.mixup import draw_mixing_weight
from owcd.registry import REFINERS


def _entropy(logits: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, logits.sigmoid())


@REFINERS.register_module()
class DistPURefiner(RefinerWithPrior):
    """Its two phases share the run: ``warmup_share`` of it without mixup, the rest with."""

    soft_labels: Tensor

    def __init__(
        self,
        in_features: int,
        num_known: int,
        num_unlabelled: int,
        hidden_widths: Sequence[int] = (1000, 1000),
        prior: float | str = "estimated",
        warmup_share: float = 0.5,
        warmup_entropy_weight: float = 0.002,
        entropy_weight: float = 0.004,
        mixup_entropy_weight: float = 0.04,
        mixup_weight: float = 5.0,
        mixup_alpha: float = 6.0,
    ) -> None:
        super().__init__(in_features, num_known, hidden_widths, prior)
        self.warmup_share, self.warmup_entropy_weight = warmup_share, warmup_entropy_weight
        self.entropy_weight, self.mixup_entropy_weight = entropy_weight, mixup_entropy_weight
        self.mixup_weight, self.mixup_alpha = mixup_weight, mixup_alpha
        self.register_buffer("soft_labels", torch.full((num_unlabelled,), 0.5))

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).clamp(-10, 10)

    def risk(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> Tensor:
        positive = (positive_logits.sigmoid().mean() - 1).abs()
        return positive + (unlabeled_logits.sigmoid().mean() - self.prior).abs() / (2 * self.prior)

    def regulariser(self, logits: Tensor, batch: PUBatch) -> Tensor:
        unlabelled = logits[batch.num_positive :]
        last_visit = self.soft_labels[batch.unlabelled_ids]
        store_rows(self.soft_labels, batch.unlabelled_ids, unlabelled.sigmoid())
        if batch.progress < self.warmup_share:
            return self.warmup_entropy_weight * _entropy(unlabelled)

        phase = (batch.progress - self.warmup_share) / (1 - self.warmup_share)
        weight = draw_mixing_weight(self.mixup_alpha)
        rows = torch.arange(len(logits), device=logits.device)
        partners = torch.randperm(len(logits), device=logits.device)
        mixed = self(batch.encode_mix(rows, partners, weight))
        labels = torch.cat([logits.new_ones(batch.num_positive), last_visit])
        targets = weight * labels + (1 - weight) * labels[partners]
        return (
            self.entropy_weight * (1 - math.cos(phase * math.pi / 2)) * _entropy(unlabelled)
            + self.mixup_entropy_weight * _entropy(mixed)
            + self.mixup_weight * binary_cross_entropy_with_logits(mixed, targets)
        )
