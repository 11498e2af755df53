"""Let a config inherit from one of mmpretrain's, as ``_base_ = "mmpretrain::..."``."""

import importlib.resources
from pathlib import Path
from typing import Any

from mmengine.registry import OPTIMIZERS

from owcd.compat import prepare_opencv
from owcd.errors import OwcdError
from owcd.registry import MODELS, registered

# Settings of mmpretrain's bases that ask for nothing beyond what owcd always does.
IDLE_KEYS: dict[str, Any] = {"val_cfg": {}, "test_cfg": {}, "log_level": "INFO"}
IDLE_HOOKS: dict[str, Any] = {
    "timer": {"type": "IterTimerHook"},
    "sampler_seed": {"type": "DistSamplerSeedHook"},
    "visualization": {"type": "VisualizationHook", "enable": False},
}


def locate_in_mmpretrain(name: str) -> Path:
    prepare_opencv()
    path = Path(str(importlib.resources.files("mmpretrain")), ".mim", "configs", name)
    if not path.is_file():
        raise OwcdError(f"mmpretrain has no config '{name}'.")
    return path


def without_scopes(part: Any, scope: str | None = None) -> Any:
    """Turn the ``scope`` of an inherited part, or its ``_scope_``, into a prefix of types."""
    if isinstance(part, list | tuple):
        return type(part)(without_scopes(child, scope) for child in part)
    if not isinstance(part, dict):
        return part
    scope = part.get("_scope_", scope)
    settings = {key: without_scopes(part[key], scope) for key in part if key != "_scope_"}
    if scope == "mmpretrain" and "type" in part:
        name = f"mmpretrain.{part['type']}"
        if any(name in registered(kind, with_mmpretrain=True) for kind in (MODELS, OPTIMIZERS)):
            settings["type"] = name
    return settings


def drop_idle_settings(cfg: dict[str, Any]) -> None:
    """Remove what mmpretrain's schedules and runtime hold beyond owcd's keys."""
    for key, idle in IDLE_KEYS.items():
        if key in cfg and cfg[key] in (idle, None):
            del cfg[key]
    if isinstance(cfg["default_hooks"], dict):
        for key, idle in IDLE_HOOKS.items():
            if cfg["default_hooks"].get(key) == idle:
                del cfg["default_hooks"][key]
    if isinstance(cfg["randomness"], dict) and cfg["randomness"]["seed"] is None:
        cfg["randomness"]["seed"] = 0
    if "vis_backends" in cfg and cfg["vis_backends"] == cfg["visualizer"]["vis_backends"]:
        del cfg["vis_backends"]  # only a variable from which the visualizer took its own
    if (cfg.pop("auto_scale_lr", None) or {}).get("enable"):
        raise OwcdError(
            "auto_scale_lr has nothing to scale: batch_size counts the rows of all processes, so "
            "a recipe is the same on any number of them."
        )
