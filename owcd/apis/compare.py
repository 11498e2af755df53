"""Compare saved runs: mean and spread over seeds, beside the published row. Needs no torch."""

import json
import math
import re
import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from scipy.special import stdtrit

from owcd.comparison.published import applicable_row
from owcd.errors import OwcdError, suggest
from owcd.fileio.configs import differing_keys
from owcd.fileio.run_groups import RunGroup, bunch, group_runs
from owcd.fileio.runs import Run, find_runs

FORMAT_VERSION = 1
FIGURES = ("known", "novel", "all", "nmi", "ari")


def summarise(values: Iterable[float | None]) -> dict[str, Any]:
    """Return the mean and the sample standard deviation; None where there are too few values."""
    values = list(values)
    present = [value for value in values if value is not None]
    return {
        "mean": statistics.fmean(present) if present else None,
        "std": statistics.stdev(present) if len(present) > 1 else None,
        "values": values,
    }


def paired_difference(
    figures: Mapping[int, float | None], reference: Mapping[int, float | None]
) -> dict[str, Any] | None:
    """Subtract ``reference`` from ``figures`` seed by seed, or return None if they share no seed.

    A seed fixes the split, so pairing removes the luck of the split. ``margin`` is half the width
    of the mean difference's 95% Student t interval; it and ``within_noise`` need two seeds.
    """
    pairs = {seed: (figures[seed], reference.get(seed)) for seed in figures}
    gaps = {
        seed: own - other
        for seed, (own, other) in pairs.items()
        if own is not None and other is not None
    }
    if not gaps:
        return None
    difference = {"seeds": list(gaps), **summarise(gaps.values())}
    if difference["std"] is None:
        return {**difference, "margin": None, "within_noise": None}
    margin = float(stdtrit(len(gaps) - 1, 0.975)) * difference["std"] / math.sqrt(len(gaps))
    return {**difference, "margin": margin, "within_noise": abs(difference["mean"]) <= margin}


def compare(
    paths: Iterable[str | Path],
    baseline: str | None = None,
    names: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return what ``owcd compare --json`` prints for the runs at or below ``paths``.

    Args:
        baseline: The runs against which every gain is taken: their label, display name, config,
            method or folder. The default is the first runs found on each benchmark.
        names: The names to show for labels, configs, methods and datasets.
    """
    found = find_runs(paths)
    groups = group_runs(found.runs)
    unfinished = [run.folder for run in found.runs if not run.finished]
    keys = differing_keys(*(group.settings for group in groups))
    entries, names = [], names or {}
    _check_names(groups, baseline, names)
    for number, rivals in enumerate(bunch(groups, lambda group: group.benchmark)):
        rivals = _baseline_first(rivals, baseline)
        has_baseline = baseline is None or _answers_to(rivals[0], baseline)
        seeds = {seed for group in rivals for seed in group.seeds}
        for group in rivals:
            planned = _seeds_beside(group, [*unfinished, *found.not_started])
            entries.append(
                {
                    **_describe(group),
                    **_shown_names(group, groups, names),
                    "benchmark": number,
                    "is_baseline": has_baseline and group is rivals[0],
                    "missing_seeds": sorted({*seeds, *planned} - set(group.seeds)),
                    "differences": {
                        key: group.settings[key] for key in keys if key in group.settings
                    },
                    "against_first": (
                        _against(group, rivals[0])
                        if has_baseline and group is not rivals[0]
                        else None
                    ),
                }
            )
    return {
        "format_version": FORMAT_VERSION,
        "groups": entries,
        "unfinished": list(map(str, unfinished)),
        "not_started": list(map(str, found.not_started)),
    }


def _own_names(group: RunGroup) -> list[str]:
    """Return what a user may call a group, the most particular name first."""
    first = group.runs[0]
    names = (group.label, first.config.get("display_name"), first.config["name"])
    return [str(name) for name in (*names, first.metrics.get("method")) if name]


def _answers_to(group: RunGroup, name: str) -> bool:
    folder = Path(name).resolve()
    return name in _own_names(group) or (
        folder.is_dir() and any(run.folder.resolve().is_relative_to(folder) for run in group.runs)
    )


def _check_names(groups: list[RunGroup], baseline: str | None, names: Mapping[str, str]) -> None:
    known = {name for group in groups for name in _own_names(group)}
    if baseline is not None and not any(_answers_to(group, baseline) for group in groups):
        raise OwcdError(f"No runs answer to the baseline '{baseline}'. {suggest(baseline, known)}")
    known |= set(map(_dataset_name, groups))
    for name in set(names) - known:
        raise OwcdError(f"Nothing in these runs is called '{name}'. {suggest(name, known)}")


def _baseline_first(rivals: list[RunGroup], baseline: str | None) -> list[RunGroup]:
    if baseline is None:
        return rivals
    chosen = [group for group in rivals if group.label == baseline]
    chosen = chosen or [group for group in rivals if _answers_to(group, baseline)]
    if len(chosen) > 1:
        labels = "; ".join(group.label for group in chosen)
        raise OwcdError(f"The baseline '{baseline}' fits several rows. Name one of: {labels}.")
    return [*chosen, *(group for group in rivals if not chosen or group is not chosen[0])]


def _shown_names(
    group: RunGroup, groups: list[RunGroup], names: Mapping[str, str]
) -> dict[str, Any]:
    """``display_name`` is None unless the user gave one."""
    given = next((name for name in _own_names(group) if name in names), None)
    own = group.runs[0].config.get("display_name")
    shown = own if given is None else names[given]
    # A name for a whole config or method leaves its variants told apart.
    variant = group.label.removeprefix(str(group.settings["name"]))
    is_shared = given != group.label and any(
        other is not group
        and other.benchmark == group.benchmark
        and (given or own) in _own_names(other)
        for other in groups
    )
    dataset = _dataset_name(group)
    return {
        "display_name": shown and f"{shown}{variant if is_shared else ''}",
        "dataset_display_name": names.get(dataset, dataset),
    }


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


def _seeds_beside(group: RunGroup, folders: list[Path]) -> list[int]:
    """Return the seeds of those ``seed_N`` folders that lie beside the group's own."""
    parents = {run.folder.parent for run in group.runs}
    names = (folder.name for folder in folders if folder.parent in parents)
    return [int(match[1]) for name in names if (match := re.fullmatch(r"seed_(\d+)", name))]


def _describe(group: RunGroup) -> dict[str, Any]:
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
        "dataset": _dataset_name(group),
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


def _dataset_name(group: RunGroup) -> str:
    settings = json.loads(group.benchmark[-1])
    return " ".join(str(settings[key]) for key in sorted(settings, key=lambda k: k[-4:] != "type"))


def _against(group: RunGroup, reference: RunGroup) -> dict[str, Any]:
    return {
        name: paired_difference(
            *({run.seed: run.metrics[name] for run in each.runs} for each in (group, reference))
        )
        for name in ("known", "novel", "all")
    }
