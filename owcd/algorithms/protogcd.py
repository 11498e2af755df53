"""ProtoGCD: Unified and Unbiased Prototype Learning for GCD (Ma et al., TPAMI 2025)."""

import math

import torch
from torch import Tensor

from owcd.algorithms.base import ExtraLoss
from owcd.algorithms.simgcd import SimGCD
from owcd.models.losses.contrastive import EXCLUDED
from owcd.registry import EXTRA_LOSSES, MODELS
from owcd.structures import Step


@MODELS.register_module()
class ProtoGCD(SimGCD):
    """SimGCD, whose prototypes repel each other and whose targets harden.

    Its ``distillation_loss`` is a `HardeningDistillationLoss`, under which all targets are one-hot
    after ``teacher_ramp_epochs``.
    """

    own_extra_losses = dict(separation=dict(type="PrototypeSeparationLoss", weight=0.065))


@EXTRA_LOSSES.register_module()
class PrototypeSeparationLoss(ExtraLoss):
    """A soft maximum of each prototype's cosines to the others."""

    def __init__(self, temperature: float = 0.1, weight: float = 1.0) -> None:
        super().__init__()
        self.temperature, self.weight = temperature, weight

    def forward(self, step: Step) -> Tensor:
        count = len(step.prototypes)
        if count < 2:
            return 0 * step.prototypes.sum()
        itself = torch.eye(count, dtype=torch.bool, device=step.prototypes.device)
        logits = (step.prototypes @ step.prototypes.T / self.temperature).masked_fill(
            itself, EXCLUDED
        )
        return self.weight * (logits.logsumexp(1).mean() - math.log(count - 1))
