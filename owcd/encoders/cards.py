"""What the files beside a model's weights say about it. This module imports no torch."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from owcd.encoders.views import Framing
from owcd.errors import OwcdError, require_extra

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
OPEN_CLIP_CONFIG = "open_clip_config.json"
#: Before a name, this has owcd's own ViT load the weights, whatever lies beside them.
AS_DINO = "dino:"
OWN, TRANSFORMERS, TIMM, OPEN_CLIP = "owcd", "transformers", "timm", "open_clip"
#: The class of transformers that is the image tower of each ``model_type``.
TOWERS = {
    **dict.fromkeys(("siglip", "siglip_vision_model"), "SiglipVisionModel"),
    **dict.fromkeys(("siglip2", "siglip2_vision_model"), "Siglip2VisionModel"),  # NaFlex
    **dict.fromkeys(("clip", "clip_vision_model"), "CLIPVisionModel"),
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel",
    "vit": "ViTModel",
}
_PLAIN_DINO = re.compile(r"vit_(small|base|large)_patch\d+_(224\.dino|dinov2)\b")
_NAMED_DINO = re.compile(r"(facebook/)?(dino-vit[sb]\d+|dinov2-(small|base|large))")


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
    if _is_named_dino(name):
        return ()
    if _is_open_clip(weights):
        return (OPEN_CLIP_CONFIG,)
    config, is_local = _config_of(weights), Path(name).expanduser().exists()
    if config.get("model_type") in TOWERS and not (is_local and _seems_dino(config, weights)):
        return CONFIG, PREPROCESSOR
    # Without a config, the weights are taken for DINO's. Of a hub's, that cannot be assumed.
    return () if is_local else (CONFIG,)


def read_card(name: str, weights: Path) -> Card:
    if _is_named_dino(name):
        return Card()
    config = _config_of(weights)
    require_known_type(name, config)
    try:
        if _is_open_clip(weights):
            return _open_clip_card(
                name, json.loads(weights.with_name(OPEN_CLIP_CONFIG).read_bytes())
            )
        if "architecture" in config and ("pretrained_cfg" in config or "input_size" in config):
            steps = config.get("pretrained_cfg", config)  # which older configs do not set apart
            is_dino = _PLAIN_DINO.match(f"{config['architecture']}.{steps.get('tag')}")
            return Card() if is_dino else _timm_card(config, steps)
        if _seems_dino(config, weights) and not weights.with_name(PREPROCESSOR).exists():
            return Card()
        if config.get("model_type") in TOWERS:
            card = _transformers_card(
                config, json.loads(weights.with_name(PREPROCESSOR).read_bytes())
            )
            # A copy of a named DINO gets the features of that name.
            own, usual = ((each.image_size, each.mean, each.deviation) for each in (card, Card()))
            return Card() if _seems_dino(config, weights) and own == usual else card
    except OwcdError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ArithmeticError) as error:
        raise OwcdError(
            f"The configs in {weights.parent} do not say how to prepare an image ({error!r}). "
            "Download or copy them again."
        ) from error
    return Card()


def require_library(name: str) -> None:
    """Refuse a model of the hub whose name shows that it needs a missing extra."""
    if "bioclip" in name.lower():
        _require_open_clip(name)
    elif name.startswith("timm/") and not _is_named_dino(name):
        require_extra(name, extra="timm", module="timm")


def require_known_type(name: str, config: dict[str, Any]) -> None:
    kind = config.get("model_type")
    if "architectures" in config and "architecture" not in config and kind not in (*TOWERS, None):
        raise OwcdError(
            f"{name} is a transformers model of the type '{kind}', which owcd cannot run. It runs "
            "ViT, DINOv2, DINOv3, SigLIP and CLIP, and any model of timm, which has most others."
        )


def _is_named_dino(name: str) -> bool:
    is_named = _NAMED_DINO.fullmatch(name) or (
        name.startswith("timm/") and _PLAIN_DINO.search(name)
    )
    return name.startswith(AS_DINO) or bool(is_named)


def _seems_dino(config: dict[str, Any], weights: Path) -> bool:
    """The config of the first DINO is that of any ViT, so only its folder's name tells."""
    if config.get("model_type") == "vit":
        return bool(re.search(r"dino[-_]vit", weights.as_posix().lower()))
    return config.get("model_type") == "dinov2" and not config.get("use_swiglu_ffn")


def _is_open_clip(weights: Path) -> bool:
    has_config = weights.with_name(OPEN_CLIP_CONFIG).exists() and not _config_of(weights)
    return has_config or weights.name.startswith("open_clip")


def _config_of(weights: Path) -> dict[str, Any]:
    """A config.json that cannot be read may be about something else in the weights' folder."""
    try:
        return dict(json.loads(weights.with_name(CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _transformers_card(config: dict[str, Any], steps: dict[str, Any]) -> Card:
    resample = Image.Resampling(steps.get("resample", Image.Resampling.BILINEAR))
    patch_size = config.get("vision_config", config).get("patch_size", 16)
    if "max_num_patches" in steps:  # NaFlex takes any shape, so the photo keeps its proportions
        side, framing = (
            math.isqrt(steps["max_num_patches"]) * patch_size,
            Framing("centre", 1, resample),
        )
    elif steps.get("do_center_crop"):
        side = _side(steps["crop_size"])
        framing = Framing("centre", min(side / _side(steps["size"]), 1), resample, rounds_down=True)
    else:
        side, framing = _side(steps["size"]), Framing("whole", 1, resample)
    is_normalised = steps.get("do_normalize", True)
    return Card(
        library=TRANSFORMERS,
        image_size=side,
        patch_size=patch_size,
        mean=tuple(steps["image_mean"]) if is_normalised else (0.0, 0.0, 0.0),
        deviation=tuple(steps["image_std"]) if is_normalised else (1.0, 1.0, 1.0),
        framing=framing,
        config=config,
    )


def _side(size: int | dict[str, int]) -> int:
    return size if isinstance(size, int) else size.get("shortest_edge") or size["height"]


def _open_clip_card(name: str, config: dict[str, Any]) -> Card:
    _require_open_clip(name)
    tower, steps = config["model_cfg"]["vision_cfg"], config["preprocess_cfg"]
    return Card(
        library=OPEN_CLIP,
        image_size=tower.get("image_size", 224),
        patch_size=tower.get("patch_size") or 1,
        mean=tuple(steps["mean"]),
        deviation=tuple(steps["std"]),
        framing=Framing(
            frame="whole" if steps.get("resize_mode") == "squash" else "centre",
            resample=Image.Resampling[steps.get("interpolation", "bicubic").upper()],
        ),
        config=config,
    )


def _require_open_clip(name: str) -> None:
    require_extra(name, extra="open-clip", module="open_clip", package="open_clip_torch")


def _timm_card(config: dict[str, Any], steps: dict[str, Any]) -> Card:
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
