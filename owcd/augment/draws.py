"""Random draws with one value for each image."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Transform = Callable[[Tensor], Tensor]


def uniform(images: Tensor, low: float, high: float) -> Tensor:
    """Return [B] values between ``low`` and ``high``."""
    return torch.empty(len(images), device=images.device).uniform_(low, high)


def per_image(values: Tensor) -> Tensor:
    """Shape [B] to broadcast over [B,C,H,W]."""
    return values[:, None, None, None]


def either(probability: float, changed: Tensor, images: Tensor) -> Tensor:
    """Take each image from ``changed`` with the given probability."""
    return torch.where(per_image(uniform(images, 0, 1) < probability), changed, images)


def sometimes(probability: float, transform: Transform, images: Tensor) -> Tensor:
    """Apply ``transform`` to each image with the given probability."""
    if probability >= 1:
        return transform(images)
    if images.device.type != "cpu":  # a GPU would have to tell the host how many were drawn
        return either(probability, transform(images), images)
    rows = (uniform(images, 0, 1) < probability).nonzero()[:, 0]
    return images.index_copy(0, rows, transform(images[rows])) if len(rows) else images


def one_of(transforms: Sequence[Transform], images: Tensor) -> Tensor:
    """Give each image one of ``transforms``, all equally likely.

    The images are dealt at random into equal piles, one for each transform. So each transform runs
    once, on a share of the batch whose size is known in advance.
    """
    pile_size = -(-len(images) // len(transforms))
    slots = torch.randperm(pile_size * len(transforms), device=images.device)
    piles = images[slots.clamp_max(len(images) - 1)].split(pile_size)
    done = torch.cat([transform(pile) for transform, pile in zip(transforms, piles, strict=True)])
    return done[slots.argsort()[: len(images)]]
