"""Mixup."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_device: ContextVar[torch.device | None] = ContextVar("device", default=None)


@contextmanager
def weights_drawn_on(device: torch.device) -> Iterator[None]:
    """Make the mixing weights tensors, so that each replay of a CUDA graph draws its own."""
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


def draw_mixing_weight(alpha: float, folded: bool = False) -> float | Tensor:
    """Draw from Beta(alpha, alpha), on the host so that no device has to be asked for it.

    ``folded`` keeps the weight at 0.5 or more. An ``alpha`` of 0 gives 1: no mixing.
    """
    if not alpha:
        return 1.0
    if (device := _device.get()) is not None:
        shape = torch.full((), float(alpha), device=device)
        drawn = torch.distributions.Beta(shape, shape, validate_args=False).sample()
        return torch.maximum(drawn, 1 - drawn) if folded else drawn
    weight = torch.distributions.Beta(float(alpha), float(alpha)).sample().item()
    return max(weight, 1 - weight) if folded else weight


def mix(tensor: Tensor, partners: Tensor, weight: float | Tensor) -> Tensor:
    """Blend each row of ``tensor`` [B,...], with ``weight``, and its partner row [B]."""
    return torch.lerp(tensor[partners], tensor, weight)
