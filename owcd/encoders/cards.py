"""What the files beside a model's weights say about it. This module imports no torch."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from owcd.encoders.views import Framing
from owcd.errors import OwcdError

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
#: Before a name, this has owcd's own ViT load the weights, whatever lies beside them.
AS_DINO = "dino:"
OWN, TRANSFORMERS, TIMM = "owcd", "transformers", "timm"
_TRANSFORMERS_TYPES = ("siglip", "siglip_vision_model", "dinov2_with_registers")
_PLAIN_DINO = re.compile(r"vit_(small|base|large)_patch\d+_(224\.dino|dinov2)\b")


class Card(NamedTuple):
    """The defaults describe DINO and DINOv2."""

    library: str = OWN  # that builds the network
    image_size: int = 224
    patch_size: int = 1  # where the files state it
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)
    framing: Framing = Framing()
    config: dict[str, Any] | None = None


def files_needed(name: str, weights: Path) -> tuple[str, ...]:
    """Return what must lie beside the weights, as far as their name or their config tells."""
    if name.startswith(AS_DINO):
        return ()
    is_named = re.fullmatch(r"[\w-]*(/[\w.-]*)?(siglip|with-registers)[\w.-]*", name)
    if name.startswith("timm/") and not Path(name).exists():
        return () if _PLAIN_DINO.search(name) else (CONFIG,)
    is_transformers = _config_of(weights).get("model_type") in _TRANSFORMERS_TYPES
    return (
        (CONFIG, PREPROCESSOR) if is_transformers or (is_named and not Path(name).exists()) else ()
    )


def read_card(name: str, weights: Path) -> Card:
    config = {} if name.startswith(AS_DINO) else _config_of(weights)
    try:
        if config.get("model_type") in _TRANSFORMERS_TYPES:
            return _transformers_card(
                config, json.loads(weights.with_name(PREPROCESSOR).read_bytes())
            )
        if "pretrained_cfg" in config:
            full_name = f"{config['architecture']}.{config['pretrained_cfg'].get('tag')}"
            return Card() if _PLAIN_DINO.match(full_name) else _timm_card(config)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ArithmeticError) as error:
        raise OwcdError(
            f"The configs in {weights.parent} do not say how to prepare an image ({error!r}). "
            "Download or copy them again."
        ) from error
    return Card()


def _config_of(weights: Path) -> dict[str, Any]:
    """A config.json that cannot be read may be about something else in the weights' folder."""
    try:
        return dict(json.loads(weights.with_name(CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _transformers_card(config: dict[str, Any], steps: dict[str, Any]) -> Card:
    resample = Image.Resampling(steps["resample"])
    if steps.get("do_center_crop"):
        side = steps["crop_size"]["height"]
        framing = Framing(
            "centre", side / steps["size"]["shortest_edge"], resample, rounds_down=True
        )
    else:
        side, framing = steps["size"]["height"], Framing("whole", 1, resample)
    return Card(
        library=TRANSFORMERS,
        image_size=side,
        patch_size=config.get("vision_config", config).get("patch_size", 16),
        mean=tuple(steps["image_mean"]),
        deviation=tuple(steps["image_std"]),
        framing=framing,
        config=config,
    )


def _timm_card(config: dict[str, Any]) -> Card:
    steps = config["pretrained_cfg"]
    patch = re.search(r"_patch(\d+)", config["architecture"])
    return Card(
        library=TIMM,
        image_size=steps["input_size"][-1],
        patch_size=int(patch[1]) if patch else 1,
        mean=tuple(steps["mean"]),
        deviation=tuple(steps["std"]),
        framing=Framing(
            frame="centre" if steps.get("crop_mode", "center") == "center" else "whole",
            kept=min(steps.get("crop_pct", 0.875), 1),
            resample=Image.Resampling[steps.get("interpolation", "bicubic").upper()],
        ),
        config=config,
    )
