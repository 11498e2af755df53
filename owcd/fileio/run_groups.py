"""Pool the runs that differ only in their seed, and name each pool by what sets it apart."""

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from owcd.errors import OwcdError
from owcd.fileio.configs import DATA_ROOT, differing_keys, essential_settings, flatten, is_within
from owcd.fileio.runs import Run

Item = TypeVar("Item")
DATA_CONTENT = "train_dataloader.dataset.content"


@dataclass
class RunGroup:
    """Finished runs of one experiment, one for each seed.

    Attributes:
        settings: Their essential settings, and the facts of `_circumstances`.
        differences: Those settings that are not the same in all groups of the same config.
    """

    runs: list[Run]
    settings: dict[str, Any]
    label: str = ""
    differences: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    @property
    def benchmark(self) -> tuple[Any, ...]:
        """Groups whose benchmarks differ cannot be ranked against each other."""
        data = {
            key: value
            for key, value in self.settings.items()
            if is_within(key, "train_dataloader.dataset")
        }
        facts = ("protocol", "scored_on", "smoke", "classes", "rows")
        return (*(self.settings[key] for key in facts), json.dumps(data, sort_keys=True))


def bunch(items: Iterable[Item], key: Callable[[Item], Any]) -> list[list[Item]]:
    """Gather the items whose keys are equal, in order. Keys need not be hashable."""
    keys: list[Any] = []
    bunches: list[list[Item]] = []
    for item in items:
        if (own := key(item)) not in keys:
            keys.append(own)
            bunches.append([])
        bunches[keys.index(own)].append(item)
    return bunches


def group_runs(runs: Sequence[Run]) -> list[RunGroup]:
    """Group the finished ``runs``. Protocols, class lists and smoke runs are never mixed."""
    finished = [run for run in runs if run.finished]
    if not finished:
        raise OwcdError(f"No run has finished: there is no metrics.json in {runs[0].folder}.")
    groups = [
        group
        for alike in bunch(finished, _settings)
        for same_data in _bunch_by_data(alike)
        for group in _one_for_each_seed(same_data)
    ]
    for rivals in bunch(groups, lambda group: group.benchmark):
        if len(_known_data(run for group in rivals for run in group.runs)) > 1:
            for group in rivals:
                group.settings[DATA_CONTENT] = min(_known_data(group.runs), default="unknown")
    for family in bunch(groups, lambda group: group.settings["name"]):
        keys = differing_keys(*(group.settings for group in family))
        if "train_cfg.max_epochs" in keys and all(map(_ran_to_the_end, family)):
            keys.remove("epoch")
        for group in family:
            group.differences = {key: group.settings[key] for key in keys if key in group.settings}
        _label(family)
    return groups


def _known_data(runs: Iterable[Run]) -> set[str]:
    """Return the fingerprints of the data, which runs of earlier releases lack."""
    return {found for run in runs if (found := run.split.get("data_fingerprint"))}


def _bunch_by_data(runs: list[Run]) -> list[list[Run]]:
    return bunch(runs, lambda run: _known_data([run])) if len(_known_data(runs)) > 1 else [runs]


def _ran_to_the_end(group: RunGroup) -> bool:
    return bool(group.settings["epoch"] == group.settings.get("train_cfg.max_epochs"))


def _settings(run: Run) -> dict[str, Any]:
    settings = essential_settings(run.config)
    for key in ("val_evaluator.protocol", "val_evaluator.scored_on"):
        settings.pop(key, None)  # the metrics say what was used, defaults included
    circumstances = _circumstances(run)
    if run.metrics.get("stopped_early"):  # by one rule, though each seed at an epoch of its own
        circumstances["epoch"] = "stopped early"
    return {**settings, **circumstances}


def _circumstances(run: Run) -> dict[str, Any]:
    """Return what the results say of themselves, whatever the config says."""
    known, novel, sizes = (run.split[key] for key in ("known_classes", "novel_classes", "sizes"))
    digest = zlib.crc32(json.dumps([known, novel]).encode())
    return {
        **{key: run.metrics[key] for key in ("protocol", "scored_on", "smoke", "epoch")},
        **({"plugin_code": run.plugin_hash} if run.plugin_hash else {}),
        "classes": f"{len(known)} known, {len(novel)} novel (list {digest:08x})",
        "rows": ", ".join(
            f"{sizes[part]} {part}" for part in ("labelled", "unlabelled", "test") if sizes[part]
        ),
    }


def _data_root(run: Run) -> Any:
    return flatten(run.config).get(DATA_ROOT, "data")


def _one_for_each_seed(runs: list[Run]) -> list[RunGroup]:
    by_seed = bunch(sorted(runs, key=lambda run: run.seed), lambda run: run.seed)
    by_root = bunch(runs, _data_root)
    # One seed gives one split of one dataset, so two fingerprints mean two datasets.
    other_data = any(len({run.split["fingerprint"] for run in same}) > 1 for same in by_seed)
    if other_data and len(by_root) > 1:
        groups = [_one_for_each_seed(same)[0] for same in by_root]
        for group in groups:
            group.settings[DATA_ROOT] = _data_root(group.runs[0])
        return groups
    group = RunGroup([same[0] for same in by_seed], _settings(runs[0]))
    for first, *repeats in by_seed:
        group.notes += [
            f"seed {first.seed} counts once: {first.folder} is used, and {run.folder} is not"
            for run in repeats
        ]
    group.notes += _differences_in_making(group.runs)
    if len(by_root) > 1:
        roots = ", ".join(str(_data_root(same[0])) for same in by_root)
        group.notes.append(f"its runs read their data from different places ({roots})")
    return [group]


def _differences_in_making(runs: list[Run]) -> list[str]:
    """Name what may make pooled runs differ by more than their seeds."""
    facts = [
        {
            **run.environment.get("versions", {}),
            **{key: run.environment[key] for key in ("commit", "device") if key in run.environment},
            "number of processes": run.metrics.get("processes"),
        }
        for run in runs
    ]
    found = {
        key: dict.fromkeys(str(each.get(key, "unknown")) for each in facts)
        for key in differing_keys(*facts)
    }
    listed = "; ".join(f"{key} ({', '.join(values)})" for key, values in found.items())
    return [f"its runs differ in {listed}"] if found else []


def _label(family: list[RunGroup]) -> None:
    """Name the groups of one config by their differences, as briefly as keeps them apart."""
    for brief in (True, False):
        for group in family:
            pairs = [
                f"{key.removeprefix('model.').removesuffix('.type') if brief else key}={value}"
                for key, value in group.differences.items()
                if not (brief and _goes_without_saying(key, group, family))
            ]
            smoke = ["(SMOKE)"] if group.settings["smoke"] else []
            group.label = " ".join([str(group.settings["name"]), *pairs, *smoke])
        if len({group.label for group in family}) == len(family):
            return


def _goes_without_saying(key: str, group: RunGroup, family: list[RunGroup]) -> bool:
    """Say whether a value is the usual one, or follows from a swapped part or a smoke run."""
    if key == "smoke" or (key in ("classes", "rows") and len(group.differences) > 2):
        return True
    causes = ["smoke"] if key.endswith(".type") else ["smoke", f"{key.rpartition('.')[0]}.type"]
    rivals = [
        other
        for other in family
        if all(other.settings.get(cause) == group.settings.get(cause) for cause in causes)
    ]
    alike = sum(other.settings.get(key, ...) == group.settings[key] for other in rivals)
    return 2 * alike > len(rivals)
