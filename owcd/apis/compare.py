"""Compare saved runs: mean and spread over seeds, beside the published row. Needs no torch."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from owcd.comparison.entries import against, describe, seeds_beside
from owcd.comparison.naming import answers_to, baseline_first, check_names, shown_names
from owcd.fileio.configs import differing_keys
from owcd.fileio.run_groups import bunch, group_runs
from owcd.fileio.runs import find_runs

JSON_VERSION = 1  # of what `compare` returns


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
    check_names(groups, baseline, names)
    for number, rivals in enumerate(bunch(groups, lambda group: group.benchmark)):
        rivals = baseline_first(rivals, baseline)
        has_baseline = baseline is None or answers_to(rivals[0], baseline)
        seeds = {seed for group in rivals for seed in group.seeds}
        for group in rivals:
            planned = seeds_beside(group, [*unfinished, *found.not_started])
            entries.append(
                {
                    **describe(group),
                    **shown_names(group, groups, names),
                    "benchmark": number,
                    "is_baseline": has_baseline and group is rivals[0],
                    "missing_seeds": sorted({*seeds, *planned} - set(group.seeds)),
                    "differences": {
                        key: group.settings[key] for key in keys if key in group.settings
                    },
                    "against_first": (
                        against(group, rivals[0])
                        if has_baseline and group is not rivals[0]
                        else None
                    ),
                }
            )
    return {
        "format_version": JSON_VERSION,
        "groups": entries,
        "unfinished": list(map(str, unfinished)),
        "not_started": list(map(str, found.not_started)),
    }
