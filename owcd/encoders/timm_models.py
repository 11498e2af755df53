"""Any model of the timm library, up to the layer before its classifier."""

from pathlib import Path

import timm
from torch import nn

from owcd.encoders.cards import Card
from owcd.errors import OwcdError
from owcd.models.backbones.weights import read_weights_file, state_in


def load_timm_model(path: Path, card: Card, image_size: int) -> nn.Module:
    """Return the map from normalised images [B,3,H,W] to features [B,D]."""
    config = card.config or {}
    architecture, stated = config["architecture"], config["pretrained_cfg"]
    if not timm.is_model(architecture):
        raise OwcdError(f"timm {timm.__version__} has no model '{architecture}'. Upgrade timm.")
    arguments = {**config.get("model_args", {}), "num_classes": 0}
    if stated.get("fixed_input_size"):
        arguments["img_size"] = image_size
    # The tensors are handed over, so that no entry of the config can name a file or an address.
    weights = timm.models.PretrainedCfg(
        state_dict=state_in(read_weights_file(path), path),
        num_classes=config.get("num_classes", stated.get("num_classes", 0)),
        first_conv=stated.get("first_conv"),
        classifier=stated.get("classifier"),
    )
    build = timm.models.model_entrypoint(architecture)
    return build(pretrained=True, pretrained_cfg=weights, **arguments)
