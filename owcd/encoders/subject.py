"""Find a photo's subject where a small DINOv2 looks, and cut it out for the encoder."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from owcd.encoders.cache import Cache
from owcd.encoders.interface import Encoder
from owcd.encoders.names import FINDER, FINDER_SIZE
from owcd.encoders.recipe import make_recipe
from owcd.encoders.runtimes import open_encoder
from owcd.photos.regions import Box
from owcd.photos.strips import picture_rows

_TRAINED_AT = 518  # pixels, so that its position embedding is resampled only once
_BLUR = 0.5  # patches
_LEAST_WEIGHT = 0.3  # of the peak
_LEAST_PEAK = 1.5  # times the median. It is about 1 on a heap of fruit, and 4 on an animal.
_MARGIN = 0.1  # as in `Box.surroundings`


class Finder:
    """It may be called from several threads, once its ``network`` has been loaded."""

    def __init__(self, precision: str, cache: Cache, cache_dir: Path) -> None:
        recipe = make_recipe(FINDER, _TRAINED_AT, precision, None, cache)
        self._recipe, self._cache_dir = recipe._replace(finds_subject=True), cache_dir
        self.id = self._recipe.id

    @cached_property
    def network(self) -> Encoder:
        return open_encoder(self._recipe, self._cache_dir)

    def recall(self, cache: Cache, content: str) -> list[Box]:
        """Return the boxes that were stored for a file's stills, as its features under this id."""
        stored = cache.features(self.id, content).get(0, np.zeros(0))
        return [_rounded(each) for each in stored.reshape(-1, 4)]

    def __call__(self, image: Image.Image) -> Box:
        box, (top, bottom) = heaviest_part(self.look_at(image)), picture_rows(image)
        share = (bottom - top) / image.height
        return _rounded(
            box._replace(top=top / image.height + box.top * share, height=box.height * share)
        )

    def look_at(self, image: Image.Image) -> np.ndarray:
        """Return the attention ``[rows,columns]`` to what lies between the camera's strips."""
        (height, width), (top, bottom) = FINDER_SIZE, picture_rows(image)
        picture = image.resize(
            (width, height), Image.Resampling.BICUBIC, (0, top, image.width, bottom)
        )
        weights = self.network(np.array(picture)[None])[0]
        return weights.reshape(round(math.sqrt(len(weights) * height / width)), -1)


def _rounded(shares: Iterable[float]) -> Box:
    """A box is then the same whether it comes from the cache or not."""
    return Box(*(round(float(share), 4) for share in shares))


def _excess(weights: np.ndarray) -> np.ndarray:
    """Return by how much the smoothed ``weights [rows,columns]`` lie above their median."""
    from scipy import ndimage

    # A maker's logo, and print that lies on the picture itself, are in these rows.
    weights = np.pad(weights[1:-1], ((1, 1), (0, 0)), constant_values=np.median(weights))
    weights = ndimage.gaussian_filter(weights, _BLUR)
    return weights - np.median(weights)


def attended_share(weights: np.ndarray) -> float:
    """Return the share of the frame that draws attention. It is all, if no spot stands out."""
    excess = _excess(weights)
    stands_out = excess.max() > _LEAST_PEAK * np.median(weights)
    return float((excess >= _LEAST_WEIGHT * excess.max()).mean()) if stands_out else 1


def heaviest_part(weights: np.ndarray) -> Box:
    """Return the box around that connected part of ``weights [rows,columns]`` which weighs most."""
    from scipy import ndimage

    weights = _excess(weights)
    parts, _ = ndimage.label(weights >= _LEAST_WEIGHT * weights.max())
    # The power lets a small animal outweigh a wide bush that draws a little attention all over.
    heaviest = np.bincount(parts.ravel(), weights.ravel() ** 4)[1:].argmax()
    (rows, columns), (height, width) = ndimage.find_objects(parts)[heaviest], weights.shape
    return Box(
        left=columns.start / width,
        top=rows.start / height,
        width=(columns.stop - columns.start) / width,
        height=(rows.stop - rows.start) / height,
    )


def cut_out(image: Image.Image, box: Box) -> Image.Image:
    """Return the square around ``box``, without the camera's strips and at full contrast."""
    top, bottom = picture_rows(image)
    share = (bottom - top) / image.height
    inner = box._replace(top=(box.top - top / image.height) / share, height=box.height / share)
    left, upper, right, lower = inner.surroundings((image.width, bottom - top), _MARGIN)
    square = image.crop((left, top + upper, right, top + lower))
    return ImageOps.autocontrast(square, cutoff=0.5, preserve_tone=True)
