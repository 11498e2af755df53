"""Run a PyTorch network as an `Encoder`, and tell from a weights file which family it is."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from owcd.encoders.cards import OPEN_CLIP, OWN, TIMM, Card, read_card
from owcd.encoders.interface import require_finite
from owcd.encoders.scaling import Scaled
from owcd.errors import OwcdError, OwcdWarning, first_line, require_extra
from owcd.fileio.checkpoints import is_checkpoint
from owcd.models.backbones.weights import read_weights_file, state_in
from owcd.ops.devices import pick_device, wanted_device

#: The least cosine between a feature in float16 and the exact one.
LEAST_AGREEMENT = 0.999


@dataclass
class Network:
    """uint8 images [B,H,W,3] of ``size`` (H, W) -> float32 features [B,D]."""

    embed: Callable[[Tensor], Tensor]
    size: tuple[int, int]
    device: torch.device
    half: bool = False  # whether to compute in float16, if the first batch shows that to be sound
    _is_checked: bool = field(default=False, init=False)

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

    def on_cpu(self) -> "Network":
        """Move the weights of a network that can be exported."""
        if not isinstance(self.embed, nn.Module):
            return self
        return Network(self.embed.cpu(), self.size, torch.device("cpu"))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            images = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2)
            if self.half:
                with torch.autocast(self.device.type, torch.float16):
                    features = self.embed(images)
                if not self._is_checked:
                    self._check_half(features, self.embed(images))
            # Some models' activations overflow float16.
            if not self.half or not features.isfinite().all():
                features = self.embed(images)
        return require_finite(features.float().cpu().numpy())

    def _check_half(self, half: Tensor, exact: Tensor) -> None:
        agreement = torch.cosine_similarity(half.float(), exact.float()).nan_to_num().min()
        self.half, self._is_checked = bool(agreement >= LEAST_AGREEMENT), True
        if not self.half:
            warnings.warn(
                f"In float16 this encoder's features differ from the exact ones (a cosine of "
                f"{float(agreement):.4f}), so it runs in float32.",
                OwcdWarning,
                stacklevel=1,
            )


def best_device() -> torch.device:
    """Return the device that was asked for, or else CUDA's, or Apple's GPU, or the CPU."""
    device, wanted = pick_device(), wanted_device()
    if device.type == "cpu" and wanted != "cpu" and torch.backends.mps.is_available():
        return torch.device("mps")
    if wanted == "mps":
        raise OwcdError("The device mps was asked for, but PyTorch finds no Apple GPU.")
    return device


def load_network(path: Path, image_size: int, source: str) -> Network:
    """Load the weights file ``path``. A checkpoint keeps the image size that it was trained at."""
    device, card = best_device(), read_card(source, path)
    if card.library != OWN:
        model = _load_from_library(path, card, image_size)
        return Network(model.to(device), (image_size, image_size), device)
    content = read_weights_file(path)
    if is_checkpoint(content) and "task" in content["meta"]:
        from owcd.encoders.trained import load_trained

        if device.type == "mps":  # the methods are not written for it
            device = torch.device("cpu")
        embed, size = load_trained(path, device)
    else:
        from owcd.encoders.dino import load_dino

        embed = load_dino(state_in(content, path), path, image_size, source, device)
        size = image_size, image_size
    return Network(embed, size, device)


def _load_from_library(path: Path, card: Card, image_size: int) -> nn.Module:
    if card.library == TIMM:
        require_extra(f"The model in {path.parent}", extra="timm", module="timm")
        from owcd.encoders.timm_models import load_timm_model as load
    elif card.library == OPEN_CLIP:
        from owcd.encoders.open_clip_models import load_open_clip_model as load
    else:
        from owcd.encoders.transformers_models import load_transformers_model as load
    try:
        # Building a network draws random numbers, and a cached rerun would not.
        with torch.random.fork_rng(devices=[]):
            model = Scaled(load(path, card, image_size), card)
        model(torch.zeros(1, 3, image_size, image_size, dtype=torch.uint8))
    except OwcdError:
        raise
    except Exception as error:  # The libraries raise all kinds of errors for a misfit.
        raise OwcdError(
            f"{card.library} cannot run the weights {path} with the config beside them, at an "
            f"image size of {image_size}: {first_line(error)}"
        ) from error
    return model
