"""Variational PU learning (Chen et al., NeurIPS 2020), which needs no class prior."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from owcd.models.refiners.base import PUBatch, PURefiner
from owcd.ops.distributed import all_max
from owcd.ops.mixup import draw_mixing_weight
from owcd.registry import REFINERS


@REFINERS.register_module()
class VPURefiner(PURefiner):
    """The risk fixes the score only up to a factor, so scores are divided by their maximum."""

    highest: Tensor
    highest_so_far: Tensor

    def __init__(
        self,
        in_features: int,
        num_known: int,
        hidden_widths: Sequence[int] = (1000, 1000),
        mixup_weight: float = 0.03,
        mixup_alpha: float = 0.3,
    ) -> None:
        super().__init__(in_features, num_known, hidden_widths)
        self.mixup_weight, self.mixup_alpha = mixup_weight, mixup_alpha
        # Log scores: of the previous epoch, and of the one under way.
        self.register_buffer("highest", torch.tensor(0.0))
        self.register_buffer("highest_so_far", torch.tensor(-math.inf))

    def risk(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> Tensor:
        log_mean = logsigmoid(unlabeled_logits).logsumexp(0) - math.log(len(unlabeled_logits))
        return log_mean - logsigmoid(positive_logits).mean()

    def regulariser(self, logits: Tensor, batch: PUBatch) -> Tensor | float:
        if not self.mixup_weight:
            return 0.0
        weight = draw_mixing_weight(self.mixup_alpha)
        unlabelled = torch.arange(batch.num_positive, len(logits), device=logits.device)
        partners = torch.randperm(len(logits), device=logits.device)[: len(unlabelled)]
        mixed = self(batch.encode_mix(unlabelled, partners % batch.num_positive, weight))
        target = weight * logits[batch.num_positive :].sigmoid() + (1 - weight)
        error = target.clamp_min(1e-30).log() - logsigmoid(mixed)
        return self.mixup_weight * error.square().mean()

    def observe(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> None:
        highest = logsigmoid(torch.maximum(positive_logits.max(), unlabeled_logits.max()))
        self.highest_so_far.copy_(torch.maximum(self.highest_so_far, highest))

    def end_epoch(self) -> None:
        highest = all_max(self.highest_so_far)
        self.highest.copy_(torch.where(highest.isfinite(), highest, self.highest))
        self.highest_so_far.fill_(-math.inf)

    def known_score(self, features: Tensor) -> Tensor:
        return (logsigmoid(self(features)) - self.highest).exp().clamp_max(1)
