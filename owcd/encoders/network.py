"""Run a PyTorch network as an `Encoder`, and tell from a weights file which family it is."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from owcd.encoders.dino import load_dino
from owcd.errors import OwcdError
from owcd.fileio.checkpoints import is_checkpoint
from owcd.models.backbones.weights import read_weights_file, state_in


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
    if is_checkpoint(content) and "task" in content["meta"]:
        from owcd.encoders.trained import load_trained

        embed, size = load_trained(path, device)
    else:
        embed = load_dino(state_in(content, path), path, image_size, source, device)
        size = image_size, image_size
    return Network(embed, size, device)
