"""Mixup."""

import torch
from torch import Tensor


def draw_mixing_weight(alpha: float, folded: bool = False) -> float:
    """Draw from Beta(alpha, alpha), on the host so that no device has to be asked for it.

    ``folded`` keeps the weight at 0.5 or more. An ``alpha`` of 0 gives 1: no mixing.
    """
    weight = torch.distributions.Beta(float(alpha), float(alpha)).sample().item() if alpha else 1.0
    return max(weight, 1 - weight) if folded else weight


def mix(tensor: Tensor, partners: Tensor, weight: float) -> Tensor:
    """Blend each row of ``tensor`` [B,...], with ``weight``, and its partner row [B]."""
    return torch.lerp(tensor[partners], tensor, weight)
