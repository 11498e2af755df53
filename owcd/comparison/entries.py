"""What a comparison says about one group of runs."""

import re
from pathlib import Path
from typing import Any

from owcd.comparison.naming import dataset_name
from owcd.comparison.published import applicable_row
from owcd.comparison.spread import paired_difference, summarise
from owcd.fileio.run_groups import RunGroup
from owcd.fileio.runs import Run

FIGURES = ("known", "novel", "all", "nmi", "ari")


def _predicted_by(run: Run) -> str:
    """Runs of version 0.1.0 did not record it, but their configs tell."""
    if "predicted_by" in run.metrics:
        return str(run.metrics["predicted_by"])
    model = run.config["model"]
    if not model.get("head"):
        return "prototypes" if model["type"] == "OpenCon" else "k-means"
    averages = model["type"] in ("TRSSL", "TIDA", "FixMatch", "MixMatch", "UDA")
    if averages and model["type"] not in ("TRSSL", "TIDA") and not run.config.get("first_stage"):
        return "semi-supervised k-means"
    return f"{model['head'].get('type', 'its head')}{' of the moving average' if averages else ''}"


def _epoch_rule(group: RunGroup) -> str:
    epochs = ", ".join(dict.fromkeys(str(run.metrics["epoch"]) for run in group.runs))
    last = group.settings.get("train_cfg.max_epochs")
    if group.settings["epoch"] == "stopped early":
        return f"stopped early ({epochs})"
    return f"last ({epochs})" if last in (None, group.settings["epoch"]) else f"{epochs} of {last}"


def seeds_beside(group: RunGroup, folders: list[Path]) -> list[int]:
    """Return the seeds of those ``seed_N`` folders that lie beside the group's own."""
    parents = {run.folder.parent for run in group.runs}
    names = (folder.name for folder in folders if folder.parent in parents)
    return [int(match[1]) for name in names if (match := re.fullmatch(r"seed_(\d+)", name))]


def describe(group: RunGroup) -> dict[str, Any]:
    metrics = [run.metrics for run in group.runs]
    warnings = [
        f"seed {run.seed}: {warning}"
        for run in group.runs
        for warning in run.metrics.get("warnings", [])
    ]
    published, remarks = applicable_row(group)
    return {
        "label": group.label,
        "config": group.settings["name"],
        "method": metrics[0].get("method"),
        "dataset": dataset_name(group),
        **{key: group.settings[key] for key in ("protocol", "scored_on", "smoke", "epoch")},
        **{key: group.settings[key] for key in ("classes", "rows")},
        "epoch_rule": _epoch_rule(group),
        "predicted_by": _predicted_by(group.runs[0]),
        "n": len(group.runs),
        "seeds": group.seeds,
        "runs": [str(run.folder) for run in group.runs],
        **{name: summarise(each.get(name) for each in metrics) for name in FIGURES},
        "published": published,
        "notes": [*group.notes, *warnings, *remarks],
    }


def against(group: RunGroup, reference: RunGroup) -> dict[str, Any]:
    return {
        name: paired_difference(
            *({run.seed: run.metrics[name] for run in each.runs} for each in (group, reference))
        )
        for name in ("known", "novel", "all")
    }
