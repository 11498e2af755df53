"""Go on with a checkpoint under the settings that it pins, and say what else differs."""

import copy
from typing import Any

from owcd.algorithms import Algorithm
from owcd.datasets import Split
from owcd.engine import Reporter
from owcd.engine.build import build_algorithm
from owcd.engine.checkpoint import Checkpoint, load_state, stored_task
from owcd.engine.config import as_json, load_config
from owcd.engine.inference import refuse_code
from owcd.engine.provenance import plugin_hash
from owcd.errors import OwcdError
from owcd.fileio.config_names import shipped_names
from owcd.fileio.configs import flatten
from owcd.ops.devices import pick_device
from owcd.structures import Config, Task

SECTIONS = ("model", "train_dataloader", "optim_wrapper", "param_scheduler", "train_cfg")
NOTE_KEYS = (
    *("split_fingerprint", "starting_weights", "class_count_range", "plugin_hash"),
    *("earlier_stage_seconds", "pinned_keys"),
)
UNSET = object()


def restore_run(
    cfg: Config, split: Split, checkpoint: Checkpoint
) -> tuple[Algorithm, dict[str, Any]]:
    """Build the algorithm of a ``checkpoint``, and return it with the notes that it keeps."""
    task, meta = stored_task(checkpoint), checkpoint["meta"]
    if meta.get("split_fingerprint") != split.fingerprint:
        trained = meta["config"]
        raise OwcdError(
            f"The checkpoint was trained on another split ({meta.get('split_fingerprint')}, not "
            f"{split.fingerprint}). It needs the same data, seed {trained['randomness']['seed']} "
            f"and split={trained['split']}{', in a smoke run' if trained['smoke'] else ''}."
        )
    count = cfg["model"].get("num_classes")
    task = Task.of(split.data, count if isinstance(count, int) else task.num_classes)
    algorithm = build_algorithm(cfg, task, pick_device())
    load_state(algorithm, checkpoint["state_dict"])
    return algorithm, {key: meta[key] for key in NOTE_KEYS if key in meta}


def with_pinned_settings(cfg: Config, checkpoint: Checkpoint, reporter: Reporter) -> Config:
    """Return ``cfg`` with the checkpoint's own values for the keys that it pins."""
    trained, plain = checkpoint["meta"]["config"], as_json(cfg)
    pinned = checkpoint["meta"].get("pinned_keys")
    if not pinned or trained["model"]["type"] != plain["model"]["type"]:
        return cfg
    keys = pinned["own_config"]
    if cfg["name"] in shipped_names():  # then what differs from the shipped file is meant
        shipped = as_json(load_config(cfg["name"]))
        keys = [key for key in pinned["shipped_config"] if _get(plain, key) == _get(shipped, key)]
    keys = [key for key in keys if _get(plain, key) != _get(trained, key)]
    cfg = copy.deepcopy(cfg)
    for key in keys:
        _set(cfg, key, _get(trained, key))
    if keys:
        reporter.say(
            f"The recipe has changed since, so the checkpoint keeps its {', '.join(keys)}."
        )
    return cfg


def _get(part: Any, key: str) -> Any:
    for name in key.split("."):
        part = part.get(name, UNSET) if isinstance(part, dict) else UNSET
    return part


def _set(cfg: Config, key: str, value: Any) -> None:
    section, _, name = key.rpartition(".")
    owner = _get(cfg, section) if section else cfg
    if value is UNSET:
        owner.pop(name, None)
    else:
        refuse_code(value)
        owner[name] = value


def report_changes(
    cfg: Config, checkpoint: Checkpoint, reporter: Reporter, scoring_only: bool = False
) -> None:
    meta, sections = checkpoint["meta"], SECTIONS[:1] if scoring_only else SECTIONS
    before, after = (
        flatten({key: config[key] for key in sections}) for config in (meta["config"], as_json(cfg))
    )
    changed = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
    if "optim_wrapper.optimizer.type" in changed:
        raise OwcdError("A run cannot resume with another optimiser. Start anew with load_from.")
    if not scoring_only:
        reporter.say(f"Resuming after epoch {meta['epoch']}.")
    if changed := [key for key in changed if not key.endswith(".data_root")]:
        reporter.warn(f"These settings differ from the checkpoint's: {', '.join(changed)}.")
    if meta.get("plugin_hash") not in (None, plugin_hash(cfg)):
        reporter.warn("The plug-ins' code is not that with which the checkpoint was trained.")


def joint_plugin_hash(cfg: Config, checkpoint: Checkpoint) -> str | None:
    """Return the hashes of all plug-in code that a resumed run has been trained with."""
    earlier = (checkpoint["meta"].get("plugin_hash") or "").split("+")
    return "+".join(filter(None, dict.fromkeys([*earlier, plugin_hash(cfg)]))) or None
