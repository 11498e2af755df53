"""Compare saved runs: mean and spread over seeds, beside the published row. Needs no torch."""

import json
import math
import re
import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from scipy.special import stdtrit

from owcd.apis.compare_published import applicable_row
from owcd.fileio.configs import differing_keys
from owcd.fileio.run_groups import RunGroup, bunch, group_runs
from owcd.fileio.runs import find_runs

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


def compare(paths: Iterable[str | Path]) -> dict[str, Any]:
    """Return what ``owcd compare --json`` prints for the runs at or below ``paths``."""
    found = find_runs(paths)
    groups = group_runs(found.runs)
    unfinished = [run.folder for run in found.runs if not run.finished]
    keys = differing_keys(*(group.settings for group in groups))
    entries = []
    for number, rivals in enumerate(bunch(groups, lambda group: group.benchmark)):
        seeds = {seed for group in rivals for seed in group.seeds}
        for group in rivals:
            planned = _seeds_beside(group, [*unfinished, *found.not_started])
            entries.append(
                {
                    **_describe(group),
                    "benchmark": number,
                    "missing_seeds": sorted({*seeds, *planned} - set(group.seeds)),
                    "differences": {
                        key: group.settings[key] for key in keys if key in group.settings
                    },
                    "against_first": None if group is rivals[0] else _against(group, rivals[0]),
                }
            )
    return {
        "format_version": FORMAT_VERSION,
        "groups": entries,
        "unfinished": list(map(str, unfinished)),
        "not_started": list(map(str, found.not_started)),
    }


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
