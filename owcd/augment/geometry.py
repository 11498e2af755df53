"""Transforms that move pixels."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from owcd.augment.draws import sometimes, uniform
from owcd.ops.strips import Strips
from owcd.registry import TRANSFORMS


def warp(
    images: Tensor,
    matrix: list[Tensor | float],
    size: int | None = None,
    padding: str = "zeros",
) -> Tensor:
    """Resample ``images`` under one affine map each.

    Args:
        matrix: The six entries, row by row, of the map from output to input coordinates (both
            from -1 to 1). Each is a number or a tensor [B].
    """
    zeros = images.new_zeros(len(images))
    theta = torch.stack([zeros + entry for entry in matrix], 1).view(-1, 2, 3)
    shape = list(images.shape) if size is None else [*images.shape[:2], size, size]
    grid = functional.affine_grid(theta, shape, align_corners=False)
    return functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)


@TRANSFORMS.register_module()
@dataclass
class RandomFlip:
    probability: float = 0.5

    def __call__(self, images: Tensor) -> Tensor:
        return sometimes(self.probability, lambda drawn: drawn.flip(3), images)


@TRANSFORMS.register_module()
@dataclass
class RandomCrop:
    """Pad (``reflect``, ``constant`` or ``replicate``), then crop to ``size`` or the old size."""

    padding: int = 0
    padding_mode: str = "reflect"
    size: int | None = None

    def __call__(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:] if self.size is None else (self.size, self.size)
        padded = functional.pad(images, [self.padding] * 4, self.padding_mode)
        windows = padded.unfold(2, height, 1).unfold(3, width, 1)  # [B,C,tops,lefts,h,w], a view
        top, left = (
            torch.randint(count, (len(images),), device=images.device)
            for count in windows.shape[2:4]
        )
        return windows[torch.arange(len(images), device=images.device), :, top, left]

    def from_strips(self, strips: Strips) -> Tensor:
        assert self.size is not None
        places = strips.images.shape[2] - self.size + 1, strips.lengths - self.size + 1
        draws = torch.rand(2, len(strips.lengths), dtype=torch.float64, device=strips.images.device)
        tops, lefts = ((draw * count).long() for draw, count in zip(draws, places, strict=True))
        return strips.squares(tops, lefts, self.size) / 255


@TRANSFORMS.register_module()
@dataclass
class Resize:
    size: int

    def __call__(self, images: Tensor) -> Tensor:
        shape = (self.size, self.size)
        if images.shape[2:] == shape:
            return images
        return functional.interpolate(images, shape, mode="bicubic", antialias=True).clamp_(0, 1)


@TRANSFORMS.register_module()
@dataclass
class CenterCrop:
    size: int

    def __call__(self, images: Tensor) -> Tensor:
        top, left = ((side - self.size) // 2 for side in images.shape[2:])
        return images[:, :, top : top + self.size, left : left + self.size]


@TRANSFORMS.register_module()
@dataclass
class RandomResizedCrop:
    """Crop a share ``scale`` of the area, with an aspect ratio in ``ratio``, and resize it."""

    scale: tuple[float, float] = (0.2, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)
    size: int | None = None

    def __call__(self, images: Tensor) -> Tensor:
        area = uniform(images, *self.scale)
        ratio = uniform(images, math.log(self.ratio[0]), math.log(self.ratio[1])).exp()
        width, height = (area * ratio).sqrt().clamp_max(1), (area / ratio).sqrt().clamp_max(1)
        x, y = ((1 - side) * uniform(images, -1, 1) for side in (width, height))
        return warp(images, [width, 0, x, 0, height, y], self.size, padding="border")

    def from_strips(self, strips: Strips) -> Tensor:
        """As torchvision: the first of ten draws that fits, or else the largest central crop."""
        images = strips.images / 255
        # In units of the short side.
        length, longest = strips.lengths / images.shape[2], images.shape[3] / images.shape[2]
        width = torch.where(strips.is_tall, 1 / self.ratio[0], self.ratio[1]).minimum(length)
        height, is_drawn = torch.ones_like(width), torch.zeros_like(strips.is_tall)
        for _ in range(10):
            area = length * uniform(images, *self.scale)
            ratio = uniform(images, math.log(self.ratio[0]), math.log(self.ratio[1])).exp()
            ratio = torch.where(strips.is_tall, 1 / ratio, ratio)
            wide, high = (area * ratio).sqrt(), (area / ratio).sqrt()
            fits = (wide <= length) & (high <= 1)
            width, height, is_drawn = (
                wide.where(fits, width),
                high.where(fits, height),
                is_drawn | fits,
            )
        x = (length + is_drawn * (length - width) * uniform(images, -1, 1)) / longest - 1
        y = (1 - height) * uniform(images, -1, 1)
        matrix: list[Tensor | float] = [width / longest, 0, x, 0, height, y]
        return strips.upright(warp(images, matrix, self.size, padding="border"))


@TRANSFORMS.register_module()
@dataclass
class RandomAffine:
    """Rotate, shear, zoom and shift (by a share of the side), each by up to the given amount."""

    degrees: float = 0.0
    translate: float = 0.0
    zoom: float = 0.0
    shear: float = 0.0

    def __call__(self, images: Tensor) -> Tensor:
        angle = uniform(images, -self.degrees, self.degrees).deg2rad()
        zoom = uniform(images, 1 - self.zoom, 1 + self.zoom)
        shear = uniform(images, -self.shear, self.shear)
        x, y = (2 * uniform(images, -self.translate, self.translate) for _ in range(2))
        cos, sin = angle.cos() / zoom, angle.sin() / zoom
        return warp(images, [cos, shear * cos - sin, x, sin, shear * sin + cos, y])


@TRANSFORMS.register_module()
@dataclass
class Cutout:
    """Paint a square of ``size`` pixels, which may hang over the edge."""

    size: int = 16
    fill: float = 0.5

    def __call__(self, images: Tensor) -> Tensor:
        def stripe(side: int) -> Tensor:
            centre = torch.randint(side, (len(images), 1), device=images.device)
            offset = torch.arange(side, device=images.device) - centre + self.size // 2
            return (offset >= 0) & (offset < self.size)

        rows, columns = stripe(images.shape[2]), stripe(images.shape[3])
        return images.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], self.fill)
