"""Name a part of a photo by a path, so that a box goes wherever a whole photo can.

``site/a.jpg#box=0.1000 0.2000 0.3000 0.4000`` is the box with that left edge, top edge, width and
height, as shares of the upright photo. `owcd.photos.images` reads and hashes such paths.
"""

import math
import os
import re
from typing import NamedTuple

from PIL import Image

#: Around a box, as a share of its longer side. Raise `PREPROCESSING_VERSION` with any change.
MARGIN = 0.05
_MARK = "#box="
_BOX_PATH = re.compile(rf"(.+){_MARK}((?:[01]\.\d{{4}} ){{3}}[01]\.\d{{4}})", re.DOTALL)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def __str__(self) -> str:
        return " ".join(f"{share:.4f}" for share in self)

    def corners(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """Return the left, top, right and bottom in an image of ``size`` (W, H)."""
        left, top = self.left * size[0], self.top * size[1]
        return left, top, left + self.width * size[0], top + self.height * size[1]

    def surroundings(
        self, size: tuple[int, int], margin: float = MARGIN
    ) -> tuple[int, int, int, int]:
        """Return the corners of a square around the box, moved or cut so as to lie in the image."""
        left, top, right, bottom = self.corners(size)
        side = max(right - left, bottom - top) * (1 + 2 * margin)
        width, height = (min(max(round(side), 1), limit) for limit in size)
        left = min(max(round((left + right - width) / 2), 0), size[0] - width)
        top = min(max(round((top + bottom - height) / 2), 0), size[1] - height)
        return left, top, left + width, top + height

    def overlap(self, other: "Box") -> float:
        """Return the area in both boxes, as a share of that in either."""
        ours, theirs = self.corners((1, 1)), other.corners((1, 1))
        width, height = (
            max(min(ours[at + 2], theirs[at + 2]) - max(ours[at], theirs[at]), 0) for at in (0, 1)
        )
        either = self.width * self.height + other.width * other.height - width * height
        return width * height / either if either else 0

    def side_needed(self, side: int) -> int:
        """Return how many pixels an image's sides need for the `surroundings` to have ``side``."""
        return math.ceil(side / max(self.width, self.height, 1e-4))

    def cut_from(self, image: Image.Image) -> Image.Image:
        return image.crop(self.surroundings(image.size))


def join_box(path: str, box: Box | str | None) -> str:
    return f"{path}{_MARK}{box}" if box else path


def split_box(path: str | os.PathLike[str]) -> tuple[str, Box | None]:
    """Return the file's path, and the box if there is one."""
    text = os.fspath(path)
    if _MARK in text and (found := _BOX_PATH.fullmatch(text)):
        return found[1], Box(*map(float, found[2].split()))
    return text, None


def file_of(path: str | os.PathLike[str]) -> str:
    return split_box(path)[0]
