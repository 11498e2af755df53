"""The Poincaré ball of curvature -c, whose radius is 1 / sqrt(c)."""

import torch
from torch import Tensor

RIM = 0.999  # of the radius. Beyond it, float32 cannot tell points apart.


def shorten(vectors: Tensor, longest: float) -> Tensor:
    """Cut ``vectors`` [...,D] to a length of at most ``longest``."""
    return vectors * (longest / vectors.norm(dim=-1, keepdim=True).clamp_min(longest))


def to_ball(vectors: Tensor, curvature: float) -> Tensor:
    """Return the points [...,D] to which ``vectors`` lead from the origin."""
    lengths = curvature**0.5 * vectors.norm(dim=-1, keepdim=True).clamp_min(1e-5)
    return vectors * (lengths.tanh().clamp_max(RIM) / lengths)


def mobius_add(first: Tensor, second: Tensor, curvature: float) -> Tensor:
    """Add points [...,D] as the ball does."""
    product = 2 * curvature * (first * second).sum(-1, keepdim=True)
    first_square = curvature * first.square().sum(-1, keepdim=True)
    second_square = curvature * second.square().sum(-1, keepdim=True)
    total = (1 + product + second_square) * first + (1 - first_square) * second
    return total / (1 + product + first_square * second_square + 1e-5)


def distances(points: Tensor, curvature: float = 0.0) -> Tensor:
    """Return the distances [B,B] among ``points`` [B,D]; Euclidean ones without a curvature."""
    squares = points.square().sum(1)
    # The floor keeps the root's gradient finite where two points coincide.
    flat = (squares[:, None] + squares - 2 * points @ points.T).clamp_min(1e-12).sqrt()
    if not curvature:
        return flat
    # This equals the form with Möbius addition, which needs a [B,B,D] tensor.
    scales = (1 - curvature * squares).rsqrt()
    return 2 / curvature**0.5 * torch.asinh(curvature**0.5 * flat * scales[:, None] * scales)
