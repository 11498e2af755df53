"""Augmented views of one image. Each depends only on the image's content and the view's number."""

import math
import random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from owcd.photos.images import resize_and_crop


class Framing(NamedTuple):
    """How a photo of any shape becomes an encoder's input."""

    frame: str = "centre"  # the largest central square, or the "whole" photo fitted into one
    kept: float = 1  # of that square's side, since some models were trained without the margin
    resample: Image.Resampling = Image.Resampling.BICUBIC
    rounds_down: bool = False  # an odd margin, as transformers does and torchvision does not
    pads: bool = False  # the whole photo with grey, and so keeps its proportions

    def apply(self, image: Image.Image, size: tuple[int, int]) -> np.ndarray:
        """Return uint8 [H,W,3] for ``size`` (H, W)."""
        if self == CENTRAL_SQUARE:
            return resize_and_crop(image, size)
        if self.pads:
            return _padded(image, size, self.resample)
        height, width = (int(side / self.kept) for side in size)
        if self.frame == "centre":
            short = min(image.size)
            width, height = width * image.width // short, height * image.height // short
        margins = np.array([width - size[1], height - size[0]]) / 2
        left, top = np.floor(margins) if self.rounds_down else np.round(margins)
        # Only the part that is kept is resized, which matters for a long strip.
        scales = (image.width / width, image.height / height) * 2
        corners = np.minimum(
            np.multiply((left, top, left + size[1], top + size[0]), scales), image.size * 2
        )
        return np.array(image.resize(size[::-1], self.resample, tuple(corners)))


CENTRAL_SQUARE = Framing()
_MEAN_COLOUR = (124, 116, 104)  # of ImageNet, which most encoders scale to 0


def _padded(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> np.ndarray:
    scale = min(size[1] / image.width, size[0] / image.height)
    width, height = (max(round(side * scale), 1) for side in image.size)
    canvas = Image.new("RGB", size[::-1], _MEAN_COLOUR)
    corner = round((size[1] - width) / 2), round((size[0] - height) / 2)
    canvas.paste(image.resize((width, height), resample), corner)
    return np.array(canvas)


def make_view(
    image: Image.Image,
    size: tuple[int, int],
    content: str,
    view: int,
    framing: Framing = CENTRAL_SQUARE,
) -> np.ndarray:
    """Return a view as uint8 [H,W,3]. View 0 is the plain one."""
    if view == 0:
        return framing.apply(image, size)
    draw = random.Random(f"{content} {view}").uniform
    area = draw(0.4, 1) * min(image.size) ** 2
    ratio = math.exp(draw(math.log(3 / 4), math.log(4 / 3)))
    width = min(math.sqrt(area * ratio), image.width)
    height = min(math.sqrt(area / ratio), image.height)
    left, top = draw(0, image.width - width), draw(0, image.height - height)
    box = (left, top, min(left + width, image.width), min(top + height, image.height))
    image = image.resize(size[::-1], Image.Resampling.BICUBIC, box)
    if draw(0, 1) < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(draw(0.7, 1.3))
    return np.array(image)
