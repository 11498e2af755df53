"""The network behind an encoder's name: a pre-trained ViT, or a trained owcd checkpoint."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from owcd.errors import OwcdError
from owcd.models.backbones.vit import ViT
from owcd.models.backbones.weights import State, load_state, read_weights_file, state_in, translate

_MEAN = (0.485, 0.456, 0.406)
_DEVIATION = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Network:
    """uint8 images [B,H,W,3] of ``size`` (H, W) -> float32 features [B,D]."""

    embed: Callable[[Tensor], Tensor]
    size: tuple[int, int]
    device: torch.device

    @property
    def batch_size(self) -> int:
        # On a CPU, small batches stay in its cache, and are no slower than large ones.
        images_at_224 = 8 if self.device.type == "cpu" else 64
        return min(max(images_at_224 * 224**2 // (self.size[0] * self.size[1]), 1), 256)

    @property
    def leaves_cores_free(self) -> bool:
        """Whether decoding can run alongside: if it displaces one of torch's threads, all wait."""
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return self.device.type != "cpu" or torch.get_num_threads() < cores

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            images = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2)
            features = self.embed(images).float().cpu().numpy()
        if not np.isfinite(features).all():
            raise OwcdError("The encoder gives NaN or infinite features: its weights are broken.")
        return features


def load_network(path: Path, image_size: int, source: str) -> Network:
    """Load the weights file ``path``. A checkpoint keeps the image size that it was trained at."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        index = int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        device = torch.device("cuda", index)
    content = read_weights_file(path)
    is_ours = isinstance(content, dict) and {"format_version", "meta"} <= content.keys()
    if is_ours and "task" in content["meta"]:
        return _trained_network(path, device)
    state = state_in(content, path)
    # Building a network draws random numbers, and a cached rerun would not.
    with torch.random.fork_rng(devices=[]):
        vit = ViT(_architecture(state, path), image_size, trainable_blocks=0)
    load_state(vit, state, source)
    vit.to(device).eval()
    mean, deviation = 255 * torch.tensor([_MEAN, _DEVIATION], device=device)[..., None, None]
    return Network(lambda images: vit((images - mean) / deviation), (image_size,) * 2, device)


def _architecture(state: State, path: Path) -> dict[str, int]:
    """Read a ViT's sizes off its weights, so that the weights file alone is enough."""
    patches = "patch_embed.projection.weight"
    state = translate(state, [patches, f"transformer.{patches}", "layers.0.ln1.weight"])
    state = {key.removeprefix("transformer."): value for key, value in state.items()}
    blocks = {key.split(".")[1] for key in state if key.startswith("layers.")}
    if patches not in state or state[patches].ndim != 4 or not blocks:
        raise OwcdError(f"{path} is neither a DINO or DINOv2 ViT nor an owcd checkpoint.")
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


def _trained_network(path: Path, device: torch.device) -> Network:
    from owcd.apis.inference import load_algorithm

    algorithm = load_algorithm(path).to(device)
    if len(algorithm.task.input_shape) != 3:
        raise OwcdError(f"{path} was trained on stored features, so it cannot embed images.")
    channels, height, width = algorithm.task.input_shape

    def embed(images: Tensor) -> Tensor:
        if channels == 1:
            luma = torch.tensor([0.299, 0.587, 0.114], device=device)[:, None, None]
            images = (images * luma).sum(1, keepdim=True).round().to(torch.uint8)
        return algorithm.embed(images.contiguous())

    return Network(embed, (height, width), device)
