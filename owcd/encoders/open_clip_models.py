"""The image tower of an open_clip model, such as BioCLIP."""

from pathlib import Path

import timm
from torch import nn

from owcd.encoders.cards import Card
from owcd.errors import OwcdError
from owcd.models.backbones.weights import read_weights_file, state_in

# Built in place of the model's own text tower, whose config may name a further download.
_NO_TEXT = dict(context_length=1, vocab_size=1, width=8, heads=1, layers=1)


def load_open_clip_model(path: Path, card: Card, image_size: int) -> nn.Module:
    """Return the map from normalised images [B,3,H,W] to features [B,D]."""
    import open_clip

    config = (card.config or {})["model_cfg"]
    tower = {**config["vision_cfg"], "image_size": image_size, "timm_model_pretrained": False}
    if (name := tower.get("timm_model_name")) and name not in timm.list_models():
        raise OwcdError(f"timm {timm.__version__} has no model '{name}'. Upgrade timm.")
    model = open_clip.CLIP(config["embed_dim"], tower, _NO_TEXT, config.get("quick_gelu", False))
    state = state_in(read_weights_file(path), path)
    state = {key.removeprefix("module."): tensor for key, tensor in state.items()}
    open_clip.model.resize_pos_embed(state, model)
    model.visual.load_state_dict(
        {
            key.removeprefix("visual."): each
            for key, each in state.items()
            if key.startswith("visual.")
        }
    )
    return model.visual
