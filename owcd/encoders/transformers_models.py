"""The image towers that the transformers library builds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from owcd.encoders.cards import TOWERS, Card
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.models.backbones.weights import read_weights_file, state_in


class Pooled(nn.Module):
    """Normalised images [B,3,H,W] -> the model's own summary [B,D] of its tokens."""

    def __init__(self, model: nn.Module, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(images, **self.options)
        # A ViT without a pooler is summed up by its class token.
        return (
            output.last_hidden_state[:, 0] if output.pooler_output is None else output.pooler_output
        )


class NaFlex(nn.Module):
    """As `Pooled`, for a model that takes a list of patches and the shape of their grid."""

    def __init__(self, model: nn.Module, patch_size: int) -> None:
        super().__init__()
        self.model, self.side = model, patch_size

    def forward(self, images: Tensor) -> Tensor:
        side = self.side
        grid = images.unfold(2, side, side).unfold(3, side, side)  # [B,3,h,w,p,p]
        patches = grid.permute(0, 2, 3, 4, 5, 1).flatten(3).flatten(1, 2)  # [B,h*w,p*p*3]
        mask = patches.new_ones(patches.shape[:2], dtype=torch.long)
        shapes = torch.tensor(grid.shape[2:4]).expand(len(images), 2)
        return self.model(patches, mask, shapes).pooler_output


def load_transformers_model(path: Path, card: Card, image_size: int) -> nn.Module:
    config = card.config or {}
    name, sizes = TOWERS[config["model_type"]], config.get("vision_config", config)
    options = {"add_pooling_layer": False} if name == "ViTModel" else {}
    tower = load_part(getattr(transformers, name), sizes, path, **options)
    if name == "Siglip2VisionModel":
        return NaFlex(tower, card.patch_size)
    if name.lower().startswith("dino"):  # which take any size unasked
        return Pooled(tower)
    return Pooled(tower, interpolate_pos_encoding=image_size != sizes.get("image_size", 224))


def load_part(kind: Any, config: dict[str, Any], path: Path, **options: Any) -> nn.Module:
    """Build a model of that ``kind``, and fill all of it from the weights file ``path``.

    The class is ours to name and the file ours to read, so no config can have code run.
    """
    # Such keys name kernels and quantisers that the library would fetch or import.
    with _quiet():
        usual = [key for key in vars(kind.config_class()) if not key.startswith("_")]
    sizes = {key: value for key, value in config.items() if key in usual}
    state = state_in(read_weights_file(path), path)
    with _quiet():
        model, report = kind.from_pretrained(
            None,
            config=kind.config_class(**sizes),
            state_dict=state,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    if missing := sorted(report["missing_keys"]):
        lacking = count_of(len(missing), "tensor")
        raise OwcdError(f"The weights {path} lack {lacking}, such as {missing[0]}.")
    return model.eval()


@contextmanager
def _quiet() -> Iterator[None]:
    """The library draws a bar, and lists every tensor of the tower that is not asked for."""
    logging = transformers.utils.logging
    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()
