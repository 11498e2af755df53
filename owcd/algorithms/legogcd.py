"""LegoGCD: Solving the Catastrophic Forgetting Problem in GCD (Cao et al., CVPR 2024)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from owcd.algorithms.base import ExtraLoss
from owcd.algorithms.simgcd import SimGCD
from owcd.ops.distributed import all_mean
from owcd.registry import EXTRA_LOSSES, MODELS
from owcd.structures import Step


@MODELS.register_module()
class LegoGCD(SimGCD):
    """SimGCD, which also sharpens its sure guesses of known classes and ties the views together."""

    own_extra_losses = dict(
        known=dict(type="KnownEntropyLoss", weight=2.0),
        views=dict(type="ViewDivergenceLoss", weight=0.65),
    )


@EXTRA_LOSSES.register_module()
class KnownEntropyLoss(ExtraLoss):
    """Local entropy regularisation, on the unlabelled views that surely show a known class.

    Args:
        threshold: The least probability of such a view.
        margin: Times the log of each class's running share, it is added to the logits.
    """

    shares: Tensor

    def __init__(
        self,
        num_classes: int,
        num_known: int,
        threshold: float = 0.85,
        temperature: float = 0.05,
        margin: float = 0.4,
        momentum: float = 0.999,
        weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.num_known, self.threshold, self.temperature = num_known, threshold, temperature
        self.margin, self.momentum, self.weight = margin, momentum, weight
        self.register_buffer("shares", torch.full((num_classes,), 1 / num_classes))

    def forward(self, step: Step) -> Tensor:
        logits = step.unlabelled(step.logits)
        confidence, guess = (logits.detach() / 0.1).softmax(1).max(1)
        is_sure = (confidence >= self.threshold) & (guess < self.num_known)
        sharp = logits / self.temperature
        # The target keeps its gradient, which makes this mostly an entropy.
        losses = cross_entropy(
            sharp + self.margin * self.shares.log(), sharp.softmax(1), reduction="none"
        )
        self.shares.lerp_(all_mean(step.logits.detach().softmax(1).mean(0)), 1 - self.momentum)
        return self.weight * (losses * is_sure).sum() / len(step.logits)


@EXTRA_LOSSES.register_module()
class ViewDivergenceLoss(ExtraLoss):
    """The dual-views consistency, with the release's second softmax inside the logarithms."""

    def __init__(self, temperature: float = 0.1, weight: float = 1.0) -> None:
        super().__init__()
        self.temperature, self.weight = temperature, weight

    def forward(self, step: Step) -> Tensor:
        first, second = (step.logits / self.temperature).softmax(1).chunk(2)
        return self.weight * (first * (first.log_softmax(1) - second.log_softmax(1))).sum(1).mean()
