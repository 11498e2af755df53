"""Any model of the timm library, up to the layer before its classifier."""

from pathlib import Path
from typing import Any

import timm
from torch import nn

from owcd.encoders.cards import Card
from owcd.errors import OwcdError
from owcd.models.backbones.weights import State, read_weights_file, state_in


def load_timm_model(path: Path, card: Card, image_size: int) -> nn.Module:
    """Return the map from normalised images [B,3,H,W] to features [B,D]."""
    config = card.config or {}
    architecture, stated = config["architecture"], config.get("pretrained_cfg", config)
    if not timm.is_model(architecture):
        raise OwcdError(f"timm {timm.__version__} has no model '{architecture}'. Upgrade timm.")
    state = state_in(read_weights_file(path), path)
    # timm loads strictly only if it has no classifier to drop, so that is done afterwards.
    arguments = {**config.get("model_args", {}), "num_classes": _num_classes(state, stated)}
    if stated.get("fixed_input_size"):
        arguments["img_size"] = image_size
    # The tensors are handed over, so that no entry of the config can name a file or an address.
    weights = timm.models.PretrainedCfg(state_dict=state, num_classes=arguments["num_classes"])
    build = timm.models.model_entrypoint(architecture)
    try:
        model = build(pretrained=True, pretrained_cfg=weights, **arguments)
    except RuntimeError as error:
        if "state_dict" not in str(error):
            raise
        cause = " ".join(str(error).partition("\n")[2].split())[:200]
        raise OwcdError(f"The weights {path} are not those of {architecture}. {cause}") from error
    # A few architectures never load strictly. Names alone do not tell, as timm renames old ones.
    missing = [name for name, _ in model.named_parameters() if name not in state]
    if missing and len(model.state_dict()) > len(state):
        raise OwcdError(
            f"The weights {path} are not those of {architecture}: they lack {missing[0]}."
        )
    if arguments["num_classes"]:
        model.reset_classifier(0)
    return model


def _num_classes(state: State, stated: dict[str, Any]) -> int:
    names = stated.get("classifier") or ("fc", "head", "head.fc", "classifier")
    keys = (f"{name}.weight" for name in ([names] if isinstance(names, str) else names))
    return next((len(state[key]) for key in keys if key in state), 0)
