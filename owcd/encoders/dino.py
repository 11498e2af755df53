"""DINO and DINOv2 as encoders: the class token of a ViT."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from owcd.encoders.cards import Card
from owcd.encoders.scaling import Scaled
from owcd.errors import OwcdError
from owcd.models.backbones.vit import ViT
from owcd.models.backbones.weights import State, load_state, translate


def load_dino(
    state: State, path: Path, image_size: int, source: str, device: torch.device
) -> Callable[[Tensor], Tensor]:
    """Return the map from uint8 images [B,3,H,W] to features [B,D]."""
    # Building a network draws random numbers, and a cached rerun would not.
    with torch.random.fork_rng(devices=[]):
        vit = ViT(_architecture(state, path), image_size, trainable_blocks=0)
    load_state(vit, state, source)
    return Scaled(vit, Card()).to(device)


def _architecture(state: State, path: Path) -> dict[str, int]:
    """Read a ViT's sizes off its weights, so that the weights file alone is enough."""
    patches = "patch_embed.projection.weight"
    state = translate(state, [patches, f"transformer.{patches}", "layers.0.ln1.weight"])
    state = {key.removeprefix("transformer."): value for key, value in state.items()}
    blocks = {key.split(".")[1] for key in state if key.startswith("layers.")}
    if patches not in state or state[patches].ndim != 4 or not blocks:
        raise OwcdError(
            f"{path} is neither a DINO or DINOv2 ViT nor an owcd checkpoint. The weights of SigLIP "
            "or of a timm model need their config.json beside them."
        )
    width, _, patch_size, _ = state[patches].shape
    return dict(
        width=width,
        depth=len(blocks),
        num_heads=_num_heads(path, width),
        patch_size=patch_size,
        layer_scale="layers.0.attn.gamma1.weight" in state,
    )


def _num_heads(path: Path, width: int) -> int:
    """Heads leave no trace in the weights. Every DINO and DINOv2 model has 64 channels a head."""
    heads = max(width // 64, 1)
    try:
        stated = json.loads(path.with_name("config.json").read_bytes())
    except (OSError, ValueError):
        return heads
    # The cache is keyed on the weights file alone, so a config cannot be allowed to differ.
    describes_it = isinstance(stated, dict) and stated.get("hidden_size") == width
    if describes_it and stated.get("num_attention_heads", heads) != heads:
        raise OwcdError(f"{path} has attention heads of another size than DINO's 64 channels.")
    return heads
