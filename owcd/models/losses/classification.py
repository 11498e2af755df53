"""Losses on logits."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div

from owcd.ops.distributed import all_mean
from owcd.ops.pooling import weighted_mean
from owcd.registry import LOSSES


@LOSSES.register_module()
@dataclass
class CrossEntropyLoss:
    temperature: float = 1.0
    weight: float = 1.0

    def __call__(self, logits: Tensor, targets: Tensor, selected: Tensor | None = None) -> Tensor:
        """``logits`` [B,K], hard [B] or soft [B,K] ``targets``, averaged under ``selected`` [B]."""
        losses = cross_entropy(logits / self.temperature, targets, reduction="none")
        return self.weight * weighted_mean(losses, selected)


@LOSSES.register_module()
@dataclass
class SquaredErrorLoss:
    """MixMatch's loss on probabilities, averaged over rows and over classes."""

    temperature: float = 1.0
    weight: float = 1.0

    def __call__(self, logits: Tensor, targets: Tensor, selected: Tensor | None = None) -> Tensor:
        """``logits`` and soft ``targets``, both [B,K], averaged under ``selected`` [B]."""
        errors = (logits / self.temperature).softmax(1) - targets
        return self.weight * weighted_mean(errors.square().mean(1), selected)


@LOSSES.register_module()
@dataclass
class DivergenceLoss:
    """DTC's KL(target || prediction), averaged over rows and over classes."""

    weight: float = 1.0

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        """``logits`` and soft ``targets``, both [B,K]."""
        divergences = kl_div(logits.log_softmax(1), targets, reduction="none")
        return self.weight * weighted_mean(divergences.mean(1))


@LOSSES.register_module()
@dataclass
class MeanEntropyLoss:
    """KL(mean prediction || prior). With the uniform prior, that is log K minus its entropy."""

    temperature: float = 1.0
    weight: float = 1.0

    def __call__(self, logits: Tensor, prior: Tensor | None = None) -> Tensor:
        """``logits`` [B,K]; the mean is over all processes."""
        if not len(logits):
            return logits.sum()
        mean = all_mean((logits / self.temperature).softmax(1).mean(0))
        ratio = mean * len(mean) if prior is None else mean / prior
        return self.weight * (mean * ratio.clamp_min(1e-30).log()).sum()


@LOSSES.register_module()
@dataclass
class DistillationLoss:
    """SimGCD's self-distillation: each view learns the other's sharpened prediction."""

    temperature: float = 0.1
    teacher_temperatures: tuple[float, float] = (0.07, 0.04)
    weight: float = 1.0

    def __call__(self, first: Tensor, second: Tensor, ramp: float | Tensor = 1.0) -> Tensor:
        """Two views' logits [B,K]. ``ramp`` moves the teacher to its second temperature."""
        start, end = self.teacher_temperatures
        teacher = torch.cat([second, first]).detach() / (start + ramp * (end - start))
        student = torch.cat([first, second]) / self.temperature
        losses = cross_entropy(student, teacher.softmax(1), reduction="none")
        return self.weight * weighted_mean(losses)


@LOSSES.register_module()
@dataclass
class HardeningDistillationLoss:
    """ProtoGCD's self-distillation, in which a growing share of the targets is one-hot."""

    temperature: float = 0.1
    teacher_temperature: float = 0.05
    weight: float = 1.0

    def __call__(self, first: Tensor, second: Tensor, ramp: float | Tensor = 1.0) -> Tensor:
        """Two views' logits [B,K]. In each view, the surest share ``ramp`` of the rows is hard."""
        targets = torch.cat(
            [self._targets(second.detach(), ramp), self._targets(first.detach(), ramp)]
        )
        student = torch.cat([first, second]) / self.temperature
        return self.weight * weighted_mean(cross_entropy(student, targets, reduction="none"))

    def _targets(self, logits: Tensor, share: float | Tensor) -> Tensor:
        soft = (logits / self.teacher_temperature).softmax(1)
        largest, classes = soft.topk(min(2, soft.shape[1]))
        sureness = largest[:, 0] / (largest[:, -1] + 1e-6)
        place = sureness.argsort(descending=True, stable=True).argsort()
        hard = torch.zeros_like(soft).scatter_(1, classes[:, :1], 1.0)
        return torch.where((place + 1 <= share * len(soft))[:, None], hard, soft)


@LOSSES.register_module()
@dataclass
class PairLoss:
    """ORCA's pairwise loss: minus the log probability that two rows get the same class."""

    temperature: float = 0.1
    weight: float = 1.0

    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        """The logits [B,K] of rows and of their partners."""
        both = sum((logits / self.temperature).log_softmax(1) for logits in (first, second))
        return -self.weight * weighted_mean(torch.as_tensor(both).logsumexp(1))
