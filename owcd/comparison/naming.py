"""What groups of runs are called, and which of them is the baseline."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from owcd.errors import OwcdError, suggest
from owcd.fileio.run_groups import RunGroup


def _own_names(group: RunGroup) -> list[str]:
    """Return what a user may call a group, the most particular name first."""
    first = group.runs[0]
    names = (group.label, first.config.get("display_name"), first.config["name"])
    return [str(name) for name in (*names, first.metrics.get("method")) if name]


def answers_to(group: RunGroup, name: str) -> bool:
    folder = Path(name).resolve()
    return name in _own_names(group) or (
        folder.is_dir() and any(run.folder.resolve().is_relative_to(folder) for run in group.runs)
    )


def check_names(groups: list[RunGroup], baseline: str | None, names: Mapping[str, str]) -> None:
    known = {name for group in groups for name in _own_names(group)}
    if baseline is not None and not any(answers_to(group, baseline) for group in groups):
        raise OwcdError(f"No runs answer to the baseline '{baseline}'. {suggest(baseline, known)}")
    known |= set(map(dataset_name, groups))
    for name in set(names) - known:
        raise OwcdError(f"Nothing in these runs is called '{name}'. {suggest(name, known)}")


def baseline_first(rivals: list[RunGroup], baseline: str | None) -> list[RunGroup]:
    if baseline is None:
        return rivals
    chosen = [group for group in rivals if group.label == baseline]
    chosen = chosen or [group for group in rivals if answers_to(group, baseline)]
    if len(chosen) > 1:
        labels = "; ".join(group.label for group in chosen)
        raise OwcdError(f"The baseline '{baseline}' fits several rows. Name one of: {labels}.")
    return [*chosen, *(group for group in rivals if not chosen or group is not chosen[0])]


def shown_names(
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
    dataset = dataset_name(group)
    return {
        "display_name": shown and f"{shown}{variant if is_shared else ''}",
        "dataset_display_name": names.get(dataset, dataset),
    }


def dataset_name(group: RunGroup) -> str:
    settings = json.loads(group.benchmark[-1])
    return " ".join(str(settings[key]) for key in sorted(settings, key=lambda k: k[-4:] != "type"))
