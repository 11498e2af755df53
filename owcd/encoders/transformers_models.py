"""SigLIP, and DINOv2 with registers, as the transformers library builds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from owcd.encoders.cards import Card
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.models.backbones.weights import read_weights_file, state_in


class Pooled(nn.Module):
    """Normalised images [B,3,H,W] -> the model's own summary [B,D] of its tokens."""

    def __init__(self, model: nn.Module, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options

    def forward(self, images: Tensor) -> Tensor:
        return self.model(images, **self.options).pooler_output


def load_transformers_model(path: Path, card: Card, image_size: int) -> nn.Module:
    config = card.config or {}
    if config["model_type"] == "dinov2_with_registers":
        return Pooled(load_part(transformers.Dinov2WithRegistersModel, config, path))
    tower = load_part(transformers.SiglipVisionModel, config.get("vision_config", config), path)
    return Pooled(tower, interpolate_pos_encoding=image_size != card.image_size)


def load_part(kind: Any, config: dict[str, Any], path: Path) -> nn.Module:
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
