"""Class priors for an assigner: logits [B,K] -> each class's expected share [K]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from owcd.errors import OwcdError, suggest
from owcd.ops.distributed import all_sum
from owcd.registry import PRIORS
from owcd.structures import Config, Task

SHORT_NAMES = {
    "uniform": None,
    "balanced": "BalancedPrior",
    "loose": "LoosePrior",
    "estimated": "EstimatedPrior",
}
PriorConfig = str | Sequence[float] | Config | None


def build_prior(prior: PriorConfig, task: Task | None, num_classes: int | None) -> nn.Module | None:
    """Build a prior from a short name, a list of shares or a config. None is uniform."""
    if prior is None or prior == "uniform":
        return None
    if isinstance(prior, str):
        if prior not in SHORT_NAMES:
            raise OwcdError(f"There is no prior '{prior}'. {suggest(prior, SHORT_NAMES)}")
        prior = dict(type=SHORT_NAMES[prior])
    elif isinstance(prior, Sequence):
        prior = dict(type="FixedPrior", shares=prior)
    offered = {
        key: value for key, value in dict(task=task, num_classes=num_classes).items() if value
    }
    # A prior about the classes says nothing about a coarser or finer level of a hierarchy.
    other_level = task is not None and num_classes not in (None, task.num_classes)
    if other_level and prior.get("type") in ("FixedPrior", "BalancedPrior"):
        return None
    return PRIORS.build(prior, default_args=offered)


@PRIORS.register_module()
class FixedPrior(nn.Module):
    """Shares given by hand, in the split's class order."""

    shares: Tensor

    def __init__(self, shares: Sequence[float], num_classes: int | None = None) -> None:
        super().__init__()
        if min(shares, default=0) <= 0 or num_classes not in (None, len(shares)):
            raise OwcdError(f"A prior needs one positive share for each class, not {shares}.")
        self.register_buffer("shares", torch.tensor(shares) / sum(shares), persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        return self.shares


@PRIORS.register_module()
class BalancedPrior(FixedPrior):
    """Classes of equal size overall, less the rows that are already labelled."""

    def __init__(self, task: Task) -> None:
        size = (task.num_labelled + task.num_unlabelled) / task.num_classes
        labelled = [*task.labelled_counts, *[0] * (task.num_classes - task.num_known)]
        super().__init__([max(size - count, 0.1 * size) for count in labelled])


@PRIORS.register_module()
class LongTailPrior(nn.Module):
    """TRSSL's prior: shares that fall by the factor ``imbalance``, dealt out by current mass.

    Args:
        temperature: Of the softmax that measures the mass; TRSSL uses Sinkhorn's epsilon.
    """

    def __init__(self, imbalance: float, temperature: float = 0.05) -> None:
        super().__init__()
        if imbalance < 1:
            raise OwcdError(f"imbalance is largest over smallest class, not {imbalance}.")
        self.imbalance, self.temperature = imbalance, temperature

    def forward(self, logits: Tensor) -> Tensor:
        num_classes = logits.shape[1]
        mass = all_sum((logits / self.temperature).softmax(1).sum(0))
        place = mass.argsort(descending=True, stable=True).argsort()
        expected = mass.sum() / num_classes * self.imbalance ** (-place / max(num_classes - 1, 1))
        return expected.clamp_min(1) / expected.clamp_min(1).sum()


@PRIORS.register_module()
class EstimatedPrior(nn.Module):
    """A running mean of the model's own predictions, which starts uniform.

    Args:
        momentum: The share of the estimate that each call keeps.
        uniform_share: How much of the uniform prior stays mixed in, so that no class can die.
    """

    estimate: Tensor

    def __init__(
        self,
        num_classes: int,
        momentum: float = 0.99,
        uniform_share: float = 0.05,
        temperature: float = 0.05,
    ) -> None:
        super().__init__()
        self.momentum, self.uniform_share, self.temperature = momentum, uniform_share, temperature
        self.register_buffer("estimate", torch.full((num_classes,), 1 / num_classes))

    def forward(self, logits: Tensor) -> Tensor:
        if self.training and len(logits):
            mass = all_sum((logits / self.temperature).softmax(1).sum(0))
            self.estimate.lerp_(mass / mass.sum(), 1 - self.momentum)
        return (1 - self.uniform_share) * self.estimate + self.uniform_share / len(self.estimate)


@PRIORS.register_module()
class LoosePrior(EstimatedPrior):
    """Between the balanced prior and the estimated one, which alone lets classes swallow others.

    Args:
        freedom: The estimate's weight in the geometric mean of the two.
    """

    even: Tensor

    def __init__(self, task: Task, num_classes: int, freedom: float = 0.4) -> None:
        super().__init__(num_classes, momentum=0.8, uniform_share=0.0)
        if not 0 <= freedom <= 1:
            raise OwcdError(f"A prior's freedom lies between 0 and 1, not {freedom}.")
        self.freedom = freedom
        if num_classes == task.num_classes:  # and not a hierarchy's coarser or finer level
            self.estimate.copy_(BalancedPrior(task).shares)
        self.register_buffer("even", self.estimate.clone(), persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        shares = super().forward(logits) ** self.freedom * self.even ** (1 - self.freedom)
        return shares / shares.sum()
