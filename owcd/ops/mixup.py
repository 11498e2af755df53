"""Mixup."""

import torch
from torch import Tensor


def draw_mixing_weight(alpha: float, folded: bool = False) -> float | Tensor:
    """Draw from Beta(alpha, alpha), on the host so that no device has to be asked for it.

    ``folded`` keeps the weight at 0.5 or more. An ``alpha`` of 0 gives 1: no mixing. While a CUDA
    graph is recorded the weight is a tensor on the GPU, so that each replay draws its own.
    """
    if not alpha:
        return 1.0
    if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        shape = torch.full((), float(alpha), device="cuda")
        drawn = torch.distributions.Beta(shape, shape, validate_args=False).sample()
        return torch.maximum(drawn, 1 - drawn) if folded else drawn
    weight = torch.distributions.Beta(float(alpha), float(alpha)).sample().item()
    return max(weight, 1 - weight) if folded else weight


def mix(tensor: Tensor, partners: Tensor, weight: float | Tensor) -> Tensor:
    """Blend each row of ``tensor`` [B,...], with ``weight``, and its partner row [B]."""
    return torch.lerp(tensor[partners], tensor, weight)
