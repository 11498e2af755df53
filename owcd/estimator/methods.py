"""What ``method`` may name: ``auto``, a method with a preset for features, or a config file.

A config is a program. So a model or a folder stores only a label for it, which works in place of
the path once the user has named that config in the same process, and never by itself.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from owcd.errors import OwcdError, suggest
from owcd.fileio.configs import shipped_folder

PRESETS = shipped_folder() / "_base_" / "adapters"
LABEL_PREFIX = "config "
_named_configs: dict[str, Path] = {}


def method_names() -> list[str]:
    return ["auto", *sorted({path.stem for path in PRESETS.glob("*.py")} - {"common"})]


def admit_method(method: Any) -> str:
    """Check a method that the user has named, and return the name under which it is stored."""
    method = os.fspath(method) if isinstance(method, os.PathLike) else method
    if isinstance(method, str) and method.endswith(".py"):
        return _admit_config(Path(method).expanduser())
    return stored_method(method)


def stored_method(method: Any) -> str:
    """Check a method whose name may have come from a file. This never runs a config."""
    if isinstance(method, str) and (method in method_names() or method in _named_configs):
        return method
    if isinstance(method, str) and (method.startswith(LABEL_PREFIX) or method.endswith(".py")):
        raise OwcdError(
            f"This was fitted with the {method}, and owcd runs no config on the word of a stored "
            "file. Name that config again, unchanged: with --method, or as method=."
        )
    raise OwcdError(
        f"There is no method {method!r}. {suggest(str(method), method_names())} A config of your "
        "own ends in .py."
    )


def config_of(method: str) -> Path:
    """Return the config file of a name that `admit_method` returned."""
    return _named_configs.get(method, PRESETS / f"{method}.py")


def _admit_config(path: Path) -> str:
    from owcd.engine.config import as_json, load_config
    from owcd.engine.provenance import plugin_hash

    if not path.is_file():
        raise OwcdError(f"There is no config {path}.")
    cfg = load_config(path)
    if (cfg["model"].get("augmenter") or {}).get("type", "ImageAugmenter") == "ImageAugmenter":
        raise OwcdError(
            f"{path} is no config for stored features. Build it on a preset, such as "
            '_base_ = "owcd::_base_/adapters/trailer.py".'
        )
    _check_names(cfg["model"])
    content = json.dumps([as_json({**cfg, "name": None}), plugin_hash(cfg)], sort_keys=True)
    label = f"{LABEL_PREFIX}{path.name} ({hashlib.sha256(content.encode()).hexdigest()[:8]})"
    _named_configs[label] = path.resolve()
    return label


def _check_names(part: Any) -> None:
    """Find a misspelt type or setting now, and not once all the photos have been embedded."""
    from owcd import registry
    from owcd.engine.model_keys import check_part_keys

    if not isinstance(part, dict) or not isinstance(name := part.get("type"), str):
        return
    known = {
        own_name: constructor
        for kind in registry.ALL
        for own_name, constructor in registry.registered(kind, "mmpretrain." in name).items()
    }
    if (constructor := known.get(name.removeprefix("owcd."))) is None:
        raise OwcdError(f"Nothing is registered as '{name}'. {suggest(name, known)}")
    check_part_keys(part, constructor)
    for child in (*part.values(), *(part.get("extra_losses") or {}).values()):
        _check_names(child)
