"""Backbones that train on a CPU."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from owcd.errors import OwcdError
from owcd.registry import MODELS


@MODELS.register_module()
class SmallCNN(nn.Sequential):
    """3 x 3 convolutions with batch norm, then one linear layer: [B,C,H,W] -> [B,width].

    The last map is flattened, not pooled: in small centred images, position carries meaning.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        channels: Sequence[int] = (16, 32, 64),
        strides: Sequence[int] = (2, 2, 2),
        width: int = 128,
    ) -> None:
        if len(channels) != len(strides):
            raise OwcdError("SmallCNN needs one stride for each entry of 'channels'.")
        depth, rows, columns = input_shape
        layers: list[nn.Module] = []
        for count, stride in zip(channels, strides, strict=True):
            convolution = nn.Conv2d(depth, count, 3, stride, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(count), nn.ReLU(inplace=True)]
            depth, rows, columns = count, -(-rows // stride), -(-columns // stride)
        linear = nn.Linear(depth * rows * columns, width, bias=False)
        super().__init__(*layers, nn.Flatten(), linear, nn.BatchNorm1d(width), nn.ReLU())


@MODELS.register_module()
class LinearAdapter(nn.Linear):
    """A linear map of stored features that starts as the identity: [B,D] -> [B,width].

    Args:
        width: At least D. The extra outputs start as random projections.
    """

    def __init__(self, input_shape: Sequence[int], width: int = 0) -> None:
        (depth,) = input_shape
        super().__init__(depth, max(width, depth), bias=False)
        with torch.no_grad():
            self.weight[:depth] = torch.eye(depth)


@MODELS.register_module()
class RawInputs(nn.Module):
    """The pixels or stored features themselves: [B,...] -> [B,D]."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.flatten(1)
