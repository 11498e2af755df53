"""Put a model's own colour statistics in front of it."""

import torch
from torch import Tensor, nn

from owcd.encoders.cards import Card


class Scaled(nn.Module):
    """uint8 images [B,3,H,W] -> the features [B,D] of ``model``."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, model: nn.Module, card: Card) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("mean", 255 * torch.tensor(card.mean)[:, None, None])
        self.register_buffer("deviation", 255 * torch.tensor(card.deviation)[:, None, None])
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> Tensor:
        return self.model((images - self.mean) / self.deviation)
