"""The backbone of an owcd training run as an encoder."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from owcd.engine.inference import load_embedder
from owcd.errors import OwcdError


def load_trained(
    path: Path, device: torch.device
) -> tuple[Callable[[Tensor], Tensor], tuple[int, int]]:
    """Return the map from uint8 images [B,3,H,W] to features [B,D], and the (H, W) it takes."""
    algorithm = load_embedder(path).to(device)
    if len(algorithm.task.input_shape) != 3:
        raise OwcdError(f"{path} was trained on stored features, so it cannot embed images.")
    channels, height, width = algorithm.task.input_shape

    def embed(images: Tensor) -> Tensor:
        if channels == 1:
            luma = torch.tensor([0.299, 0.587, 0.114], device=device)[:, None, None]
            images = (images * luma).sum(1, keepdim=True).round().to(torch.uint8)
        return algorithm.embed(images.contiguous())

    return embed, (height, width)
