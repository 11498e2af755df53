"""Augmented views of one image. Each depends only on the image's content and the view's number."""

import math
import random

import numpy as np
from PIL import Image, ImageEnhance

from owcd.photos.images import resize_and_crop


def make_view(image: Image.Image, size: tuple[int, int], content: str, view: int) -> np.ndarray:
    """Return a view as uint8 [H,W,3]. View 0 is the plain central crop."""
    if view == 0:
        return resize_and_crop(image, size)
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
