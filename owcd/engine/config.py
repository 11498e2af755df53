"""Find, read, override and check a config. From here on it is a plain dict."""

import copy
import importlib
import json
import pprint
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.registry import OPTIMIZERS

from owcd import registry
from owcd.engine.foreign_configs import drop_idle_settings
from owcd.engine.model_keys import further_keys
from owcd.engine.provenance import plugin_hashes
from owcd.engine.workarounds import INHERITED, merge, read_config_file
from owcd.errors import OwcdError, suggest
from owcd.fileio.config_names import composed_names, shipped_file, shipped_names
from owcd.fileio.configs import shipped_folder
from owcd.ops.devices import has_fast_bfloat16, pick_device
from owcd.registry import check_keys, parameters_of, registered
from owcd.structures import Config

DEFAULTS: Config = dict(
    model=None,
    train_dataloader=None,
    split={},
    pretrained=None,
    load_from=None,
    allow_label_leak=False,
    earlier_stage=None,
    first_stage=None,
    optim_wrapper=None,
    param_scheduler=None,
    train_cfg=dict(by_epoch=True, max_epochs=1, val_interval=1, kmeans_start=False),
    val_evaluator=dict(type="OpenWorldEvaluator"),
    default_hooks=dict(
        logger=dict(type="LoggerHook"),
        param_scheduler=dict(type="ParamSchedulerHook"),
        checkpoint=dict(type="CheckpointHook"),
    ),
    custom_hooks=[],
    custom_imports=dict(imports=[], allow_failed_imports=False),
    randomness=dict(seed=0, deterministic=False),
    env_cfg=dict(cudnn_benchmark=True, dist_cfg={}, mp_cfg={}),
    visualizer=dict(type="Visualizer", vis_backends=[]),
    default_scope="owcd",
    amp=None,  # on where a GPU has bfloat16
    compile=False,
    cuda_graph=False,
    micro_batch_size=None,
    global_batch=True,  # or what a run learns would depend on its number of processes
    smoke=False,
    resume=False,
    launcher="none",
    work_dir=None,
    name=None,
    display_name=None,
)
# The sections that hold no settings beyond their defaults.
CLOSED_SECTIONS = ("train_cfg", "default_hooks", "custom_imports", "randomness", "env_cfg")
PRELUDE_KEYS = (
    *("model", "train_dataloader", "train_cfg", "optim_wrapper", "param_scheduler"),
    *("hands_on", "earlier_stage"),
)


def find_config(config: str | Path) -> Path:
    """Resolve a path, or the name of a shipped config such as ``trailer/digits``."""
    name = Path(config).as_posix().removeprefix("configs/").removesuffix(".py")
    if path := Path(config) if Path(config).is_file() else shipped_file(name):
        return path.resolve()
    hint = suggest(name, [*shipped_names(), *composed_names()])
    if len(hint) > 500:  # nothing is close, and all the names would fill the screen
        hint = "Give a file, or a name from docs/model-zoo.md such as trailer/digits."
    raise OwcdError(f"There is no config '{config}'. {hint}")


def load_config(config: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config, apply ``options`` such as ``{"model.refiner": None}``, and check its keys."""
    path = find_config(config)
    try:
        content = read_config_file(path)
    except Exception as error:  # a config is the user's own program, and may raise anything
        raise OwcdError(
            f"Cannot read the config {path}: {type(error).__name__}: {error}"
        ) from error
    # Names with a leading underscore are the file's own variables.
    content = {key: value for key, value in content.items() if not key.startswith("_")}
    if not content.get("name") or path.is_relative_to(shipped_folder()):
        content["name"] = f"{path.parent.name}/{path.stem}"
    return resolve_config(content, options, path.parent)


def resolve_config(
    content: Mapping[str, Any], options: Mapping[str, Any] | None = None, folder: Path | None = None
) -> Config:
    """Fill in the defaults and apply ``options``. Custom imports are also sought in ``folder``."""
    cfg = merge(copy.deepcopy(dict(content)), copy.deepcopy(DEFAULTS))
    for key, value in (options or {}).items():
        for name in reversed(key.split(".")):
            value = {name: value}
        try:
            cfg = merge(value, cfg)
        except IndexError as error:
            raise OwcdError(f"Cannot set '{key}': the list is not that long.") from error
    drop_idle_settings(cfg)
    check_keys(cfg, DEFAULTS, "A config")
    _check_prelude(cfg["earlier_stage"])
    for section in (*CLOSED_SECTIONS, "model", "train_dataloader", "split", "visualizer"):
        if not isinstance(cfg[section], dict):
            raise OwcdError(f"The config needs '{section}' to be a dict, not {cfg[section]!r}.")
    for section in (*CLOSED_SECTIONS, "visualizer"):
        check_keys(cfg[section], DEFAULTS[section], f"'{section}'")
    for section, key, least in (
        ("train_cfg", "max_epochs", 1),
        ("train_cfg", "val_interval", 1),
        ("randomness", "seed", 0),
    ):
        value = cfg[section][key]
        if not isinstance(value, int) or not least <= value < 2**32:
            raise OwcdError(f"{section}.{key} must be a whole number from {least}, not {value!r}.")
    pieces = cfg["micro_batch_size"]
    if pieces is not None and not (isinstance(pieces, int) and pieces >= 4):
        raise OwcdError(f"micro_batch_size must be a whole number from 4, not {pieces!r}.")
    if not cfg["train_cfg"]["by_epoch"]:
        raise OwcdError("Runs go by epoch. Set train_dataloader.steps_per_epoch for their length.")
    if cfg["amp"] is None:  # settled here, so that a run's config says how it computed
        cfg["amp"] = pick_device().type == "cuda" and has_fast_bfloat16(pick_device())
    import_custom_modules(cfg["custom_imports"], folder)
    _drop_stale_settings(cfg)
    plugin_hashes(cfg)  # now, while the files hold the code that was imported
    return cfg


def _check_prelude(prelude: Any) -> None:
    if prelude is None:
        return
    if not isinstance(prelude, dict) or not isinstance(prelude.get("model"), dict):
        raise OwcdError(f"'earlier_stage' is None, or a dict with a 'model', not {prelude!r}.")
    check_keys(prelude, dict.fromkeys(PRELUDE_KEYS), "'earlier_stage'")
    _check_prelude(prelude.get("earlier_stage"))


def import_custom_modules(custom_imports: Config, folder: Path | None) -> None:
    names = custom_imports["imports"]
    for name in [names] if isinstance(names, str) else names:
        places = [str(place) for place in (folder, Path.cwd()) if place is not None]
        sys.path += [place for place in places if place not in sys.path]
        try:
            importlib.import_module(name)
        except ImportError as error:
            if not custom_imports["allow_failed_imports"]:
                raise OwcdError(
                    f"Cannot import '{name}' for custom_imports ({error}). It is sought beside "
                    "the config, in the working directory and on PYTHONPATH."
                ) from error


def _drop_stale_settings(part: Any) -> None:
    """Remove from each swapped part the old type's settings that the new one does not take."""
    if isinstance(part, dict) and (inherited := part.pop(INHERITED, None)):
        name = str(part.get("type"))
        for kind in (*registry.ALL, OPTIMIZERS):
            constructor = registered(kind, name.startswith("mmpretrain.")).get(name)
            if constructor is not None:
                taken = parameters_of(constructor) or ()
                for key in set(inherited) - {*taken, *further_keys(constructor)}:
                    part.pop(key, None)
                break
    if isinstance(part, dict | list | tuple):
        for child in part.values() if isinstance(part, dict) else part:
            _drop_stale_settings(child)


def as_json(cfg: Config) -> Config:
    """Return ``cfg`` as plain JSON values, which is how run folders and checkpoints hold it."""

    def plain(value: Any) -> Any:
        if isinstance(value, range):
            return list(value)
        return (
            value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", str(value))
        )

    return json.loads(json.dumps(cfg, default=plain))


def as_python(cfg: Config) -> str:
    """Return the text of a config file that has no bases."""
    items = as_json(cfg).items()
    return "".join(f"{key} = {pprint.pformat(value, sort_dicts=False)}\n" for key, value in items)
