"""Selectors: (confidence [N], label [N], progress in 0..1) -> weight [N].

A row whose label is -1 has no pseudo-label yet, and is never selected.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from owcd.errors import OwcdError
from owcd.registry import SELECTORS


def rank_in_class(confidence: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's place [N] in its class, 0 for the most confident, and the class's size."""
    by_confidence = confidence.argsort(descending=True, stable=True)
    sorted_labels, by_class = label[by_confidence].sort(stable=True)
    first = torch.searchsorted(sorted_labels, label)
    size = torch.searchsorted(sorted_labels, label, right=True) - first
    return by_confidence[by_class].argsort() - first, size


@SELECTORS.register_module()
@dataclass
class ClassWiseSelector:
    """The most confident share of each class, rounded up. It ramps from ``start`` to ``end``."""

    start: float = 0.3
    end: float = 0.9

    def __post_init__(self) -> None:
        if not (0 <= self.start <= 1 and 0 <= self.end <= 1):
            raise OwcdError("ClassWiseSelector's 'start' and 'end' are shares between 0 and 1.")

    def __call__(self, confidence: Tensor, label: Tensor, progress: float) -> Tensor:
        share = self.start + progress * (self.end - self.start)
        place, size = rank_in_class(confidence, label)
        # The margin keeps 0.3 * 10 from rounding up to 4.
        return ((place < share * size.double() - 1e-6) & (label >= 0)).float()


@SELECTORS.register_module()
@dataclass
class ThresholdSelector:
    """Every row whose confidence reaches ``threshold``."""

    threshold: float = 0.95

    def __call__(self, confidence: Tensor, label: Tensor, progress: float) -> Tensor:
        return ((confidence >= self.threshold) & (label >= 0)).float()
