"""Mixup."""

import torch
from torch import Tensor


def draw_mixing_weight(alpha: float) -> float:
    """Draw from Beta(alpha, alpha), on the host so that no device has to be asked for it."""
    return torch.distributions.Beta(alpha, alpha).sample().item() if alpha > 0 else 1.0


def mix(tensor: Tensor, partners: Tensor, weight: float) -> Tensor:
    """Blend each row of ``tensor`` [B,...], with ``weight``, and its partner row [B]."""
    return torch.lerp(tensor[partners], tensor, weight)
