"""Where a DINO model's class token looks."""

import torch
from torch import Tensor, nn

from owcd.encoders.cards import Card
from owcd.encoders.names import FINDER_SIZE
from owcd.encoders.network import Network, load_network
from owcd.encoders.recipe import Recipe
from owcd.encoders.scaling import Scaled
from owcd.models.backbones.vit import ViT

#: The last so many blocks have a say.
BLOCKS = 4


def load_attention(recipe: Recipe) -> Network:
    encoder = load_network(recipe.weights, recipe.image_size, recipe.name)
    assert isinstance(encoder.embed, Scaled) and isinstance(encoder.embed.model, ViT)
    attention = Scaled(Attention(encoder.embed.model, FINDER_SIZE), Card())
    return Network(attention.to(encoder.device), FINDER_SIZE, encoder.device)


class Attention(nn.Module):
    """Normalised images [B,3,H,W] of ``size`` (H, W) -> a weight for each patch [B,P]."""

    positions: Tensor

    def __init__(self, vit: ViT, size: tuple[int, int]) -> None:
        super().__init__()
        self.transformer = transformer = vit.transformer
        grid = tuple(side // vit.patch_size for side in size)
        positions = transformer.resize_pos_embed(
            transformer.pos_embed, transformer.patch_resolution, grid
        )
        self.register_buffer("positions", positions.detach())

    def forward(self, images: Tensor) -> Tensor:
        transformer, looks = self.transformer, []
        patches, _ = transformer.patch_embed(images)
        tokens = torch.cat([transformer.cls_token.expand(len(images), -1, -1), patches], dim=1)
        tokens = tokens + self.positions
        *blocks, last = transformer.layers
        for depth, block in enumerate(blocks):
            if depth > len(blocks) - BLOCKS:
                looks.append(self._look(block, tokens))
            tokens = block(tokens)
        looks.append(self._look(last, tokens))
        # The root keeps a head that stares at one patch from outvoting the others.
        return torch.cat(looks, dim=1).sqrt().mean(dim=1)

    def _look(self, block: nn.Module, tokens: Tensor) -> Tensor:
        """Return each head's attention to the patches: ``[B,1+P,D] -> [B,heads,P]``."""
        layer = dict(block.named_modules())
        heads = self.transformer.arch_settings["num_heads"]
        projected = layer["attn.qkv"](layer["ln1"](tokens))
        query, key, _ = projected.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        scores = (query[:, :, :1] * key).sum(dim=3) / key.shape[3] ** 0.5
        return scores.softmax(dim=2)[:, :, 1:]
