"""Go on with a checkpoint under the recipe that it was trained with, or say what differs."""

import copy
from typing import Any

from owcd.engine import Reporter
from owcd.engine.checkpoint import Checkpoint
from owcd.engine.config import as_json, load_config, shipped_names
from owcd.engine.inference import refuse_code
from owcd.engine.provenance import plugin_hash
from owcd.errors import OwcdError
from owcd.fileio.configs import flatten
from owcd.structures import Config

SECTIONS = ("model", "train_dataloader", "optim_wrapper", "param_scheduler", "train_cfg")
# What the shipped configs have changed since version 0.1.0. The first group reaches a user's own
# config through its bases, and changes what a checkpoint's weights mean or how they go on.
REVISED_IN_BASES = (
    *("model.augmenter.mean", "model.augmenter.std", "model.projector", "model.raw_projection"),
    *("model.aligned_levels", "model.labelled_targets", "model.weight_shrink"),
    *("model.regroup_epochs", "model.refiner_margin", "model.refiner_view", "global_batch"),
)
REVISED = (
    *REVISED_IN_BASES,
    *("model.augmenter.weak", "model.teacher_ramp_epochs"),
    *("param_scheduler", "optim_wrapper.paramwise_cfg"),
)
UNSET = object()


def as_trained(cfg: Config, checkpoint: Checkpoint, reporter: Reporter) -> Config:
    """Undo, for a checkpoint of version 0.1.0, the later changes to the shipped recipes."""
    trained, plain = checkpoint["meta"]["config"], as_json(cfg)
    if "global_batch" in trained or trained["model"]["type"] != plain["model"]["type"]:
        return cfg  # every later version stores that key
    trained = {**trained, "global_batch": False}
    keys = [key for key in REVISED if _get(plain, key) != _get(trained, key)]
    if cfg["name"] in shipped_names():  # then what differs from the shipped file is meant
        shipped = as_json(load_config(cfg["name"]))
        keys = [key for key in keys if _get(plain, key) == _get(shipped, key)]
    else:
        keys = [key for key in keys if key in REVISED_IN_BASES]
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
