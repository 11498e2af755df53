"""Transforms that choose among others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from owcd.augment import colour
from owcd.augment.draws import either, one_of, uniform
from owcd.augment.geometry import warp
from owcd.registry import TRANSFORMS
from owcd.structures import Config

Operation = Callable[[Tensor, Tensor], Tensor]  # images [B,C,H,W], magnitudes [B] in 0..1


def _signed(magnitude: Tensor) -> Tensor:
    return torch.where(uniform(magnitude, 0, 1) < 0.5, magnitude, -magnitude)


def _enhance(adjust: Operation) -> Operation:
    return lambda images, magnitude: adjust(images, 0.05 + 0.9 * magnitude)


def _rotate(images: Tensor, magnitude: Tensor) -> Tensor:
    angle = (30 * _signed(magnitude)).deg2rad()
    return warp(images, [angle.cos(), -angle.sin(), 0, angle.sin(), angle.cos(), 0])


def _displace(entry: int, limit: float) -> Operation:
    def operation(images: Tensor, magnitude: Tensor) -> Tensor:
        matrix: list[Tensor | float] = [1, 0, 0, 0, 1, 0]
        matrix[entry] = limit * _signed(magnitude)
        return warp(images, matrix)

    return operation


FIXMATCH_POOL: dict[str, Operation] = {
    "autocontrast": lambda images, _: colour.autocontrast(images),
    "brightness": _enhance(colour.adjust_brightness),
    "colour": _enhance(colour.adjust_saturation),
    "contrast": _enhance(colour.adjust_contrast),
    "equalise": lambda images, _: colour.equalise(images),
    "identity": lambda images, _: images,
    "posterise": lambda images, magnitude: colour.posterise(images, 4 + (4 * magnitude).floor()),
    "rotate": _rotate,
    "sharpness": _enhance(colour.adjust_sharpness),
    "shear_x": _displace(1, 0.3),
    "shear_y": _displace(3, 0.3),
    "solarise": lambda images, magnitude: colour.solarise(images, 1 - magnitude),
    # Coordinates run from -1 to 1, so 0.6 is 30% of a side.
    "translate_x": _displace(2, 0.6),
    "translate_y": _displace(5, 0.6),
}


@TRANSFORMS.register_module()
@dataclass
class RandAugment:
    """FixMatch's RandAugment: each operation has a random magnitude of 1 to 9 out of 10."""

    num_operations: int = 2
    probability: float = 0.5

    def __call__(self, images: Tensor) -> Tensor:
        def apply(operation: Operation, pile: Tensor) -> Tensor:
            return operation(pile, torch.randint(1, 10, (len(pile),), device=pile.device) / 10)

        transforms = [partial(apply, operation) for operation in FIXMATCH_POOL.values()]
        for _ in range(self.num_operations):
            images = either(self.probability, one_of(transforms, images), images)
        return images


@TRANSFORMS.register_module()
class RandomChoice:
    """Give each image one of ``transforms``."""

    def __init__(self, transforms: Sequence[Config]) -> None:
        self.transforms = [TRANSFORMS.build(transform) for transform in transforms]

    def __call__(self, images: Tensor) -> Tensor:
        return one_of(self.transforms, images)
