"""Whole images of any shape in one tensor, so that random crops can be drawn on the device.

An image with a short side of S pixels lies at the left of a strip [3,S,2S+1], turned on its side
if it is tall. The last column notes its length and whether it was turned, so rows can be sliced
and joined like any other inputs.
"""

from typing import NamedTuple

import torch
from torch import Tensor

LONGEST = 2  # times the short side. A longer image loses its two ends.


class Strips(NamedTuple):
    images: Tensor  # [B,C,S,2S]
    lengths: Tensor  # [B] of each image, in pixels
    is_tall: Tensor  # [B]

    def upright(self, crops: Tensor) -> Tensor:
        """Turn those square ``crops`` [B,C,s,s] back that come from tall images."""
        return torch.where(self.is_tall[:, None, None, None], crops.transpose(2, 3), crops)

    def squares(self, tops: Tensor, lefts: Tensor, size: int) -> Tensor:
        """Return the upright crops [B,C,size,size] with the corners ``tops`` and ``lefts`` [B]."""
        windows = self.images.unfold(2, size, 1).unfold(3, size, 1)  # a view
        return self.upright(windows[torch.arange(len(tops), device=tops.device), :, tops, lefts])

    def central_squares(self) -> Tensor:
        side = self.images.shape[2]
        return self.squares(torch.zeros_like(self.lengths), (self.lengths - side) // 2, side)


def strip_shape(side: int) -> tuple[int, int, int]:
    return 3, side, LONGEST * side + 1


def pack(image: Tensor) -> Tensor:
    """Return the strip of a uint8 ``image`` [3,H,W] that is at most twice as long as it is wide."""
    is_tall = image.shape[1] > image.shape[2]
    image = image.transpose(1, 2) if is_tall else image
    side, length = image.shape[1:]
    strip = image.new_empty(strip_shape(side))
    strip[:, :, :length] = image
    strip[:, :, length:] = image[:, :, -1:]  # so that interpolation at the edge meets no black
    strip[:, 0, -1] = torch.tensor([length // 256, length % 256, is_tall])
    return strip


def unpack(rows: Tensor) -> Strips:
    high, low, is_tall = rows[:, :, 0, -1].long().unbind(1)
    return Strips(rows[:, :, :, :-1], 256 * high + low, is_tall.bool())
