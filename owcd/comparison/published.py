"""Decide whether a paper's figures may stand beside a group of runs."""

import json
from typing import Any

from owcd.evaluation.published import published_row
from owcd.fileio.config_names import shipped_file
from owcd.fileio.configs import differing_keys, essential_settings, is_within
from owcd.fileio.run_groups import RunGroup

# A change here poses another problem. Any other change is another attempt at the same one.
PROBLEM = ("split", "train_dataloader.dataset", "model.num_classes")
MAX_KEYS_NAMED = 4


def applicable_row(group: RunGroup) -> tuple[dict[str, Any] | None, list[str]]:
    """Return the group's published row if it applies, and remarks on it or on why it does not."""
    settings, row = group.settings, published_row(str(group.settings["name"]))
    if row is None or settings["smoke"]:
        return None, []
    shipped = _shipped_settings(settings["name"])
    if "first_stage" in shipped:
        # A follow-up takes its problem from the run in work_dirs/<config>/seed_N.
        source = _shipped_settings("/".join(shipped["first_stage"].split("/")[1:-1]))
        shipped |= {key: value for key, value in source.items() if is_within(key, *PROBLEM)}
    # Unless a config says otherwise, the class count is the true one.
    count = {"model.num_classes": len(group.runs[0].class_names)}
    keys = [key for key in differing_keys(count | shipped, count | settings) if key != "split.seed"]
    reason = None
    if (settings["protocol"], settings["scored_on"]) != (row["protocol"], row["scored_on"]):
        reason = f"the paper scores the {row['scored_on']} rows under protocol {row['protocol']}"
    elif problem := [key for key in keys if is_within(key, *PROBLEM)]:
        reason = f"the runs change {_listed(problem)}"
    elif not all(run.metrics.get("official_size", True) for run in group.runs):
        reason = "the dataset is not of its official size"
    if reason:
        return None, [f"no published row is shown, because {reason}"]
    remarks = [f"on the published row: {row['note']}"] if row.get("note") else []
    # Not the keys that the runs lack: the engine drops the stale settings of a swapped part.
    recipe = [
        key for key in keys if key in settings and (key in shipped or is_within(key, "model"))
    ]
    if recipe:
        remarks.append(
            f"the published row is for the shipped recipe; these change {_listed(recipe)}"
        )
    return row, remarks


def _shipped_settings(name: str) -> dict[str, Any]:
    """Read one of owcd's own configs. The engine's loader would import torch."""
    from mmengine.config import Config

    path = shipped_file(name)
    assert path is not None  # it has a published row
    content = Config.fromfile(path, import_custom_modules=False, lazy_import=False).to_dict()
    public = {key: value for key, value in content.items() if not key.startswith("_")}
    return essential_settings(json.loads(json.dumps(public, default=list)))


def _listed(keys: list[str]) -> str:
    return ", ".join(keys[:MAX_KEYS_NAMED]) + " and more" * (len(keys) > MAX_KEYS_NAMED)
