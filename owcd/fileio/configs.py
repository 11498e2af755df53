"""Configs as plain dicts, for the code that must work without torch."""

import re
from pathlib import Path
from typing import Any

DATA_ROOT = "train_dataloader.dataset.data_root"
# Settings that say where, how fast or how verbosely a run goes, but not what it learns.
INCIDENTAL = (
    *("work_dir", "resume", "launcher", "compile", "env_cfg", "default_hooks", "visualizer"),
    *("cuda_graph", "global_batch", "display_name"),
    *("train_cfg.val_interval", "randomness.seed", DATA_ROOT),
)


def shipped_folder() -> Path:
    """Return the folder of shipped configs: inside an installed wheel, or beside the package."""
    package = Path(__file__).parent.parent
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def flatten(part: Any, prefix: str = "") -> dict[str, Any]:
    """Return a config's values under their dotted keys."""
    if not isinstance(part, dict) or not part:
        return {prefix: part}
    pairs = (flatten(value, f"{prefix}.{key}" if prefix else key) for key, value in part.items())
    return {key: value for pair in pairs for key, value in pair.items()}


def is_within(key: str, *sections: str) -> bool:
    """Say whether the dotted ``key`` is one of ``sections``, or lies inside one."""
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def essential_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Return, under dotted keys, the settings that make two runs different experiments."""
    settings = flatten(config)
    # Older runs lack these keys, and must still be pooled with those that leave them off.
    for key in ("micro_batch_size", "allow_label_leak", "earlier_stage"):
        if not settings.get(key):
            settings.pop(key, None)
    if source_run := settings.pop("first_stage", None):
        # Each seed may follow a source run of its own, and then takes over that run's split.
        settings["first_stage"] = re.sub(r"seed_\d+/?$", "seed_N", str(source_run))
        settings.pop("split.seed", None)
    return {key: value for key, value in settings.items() if not is_within(key, *INCIDENTAL)}


def differing_keys(*settings: dict[str, Any]) -> list[str]:
    """Return the keys that some of the flat ``settings`` lack, or give another value."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [
        key
        for key in keys
        if any(key not in each or each[key] != settings[0][key] for each in settings)
    ]
