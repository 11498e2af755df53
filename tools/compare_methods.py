"""Run every method on digits and on CIFAR-100's features, and refresh docs/methods.md.

Finished runs are kept, so the command can be killed and started again.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from results_page import fill  # noqa: E402

from owcd.comparison.formats import gain_text, markdown_table, spread_text  # noqa: E402
from owcd.comparison.spread import paired_difference, summarise  # noqa: E402
from owcd.errors import OwcdError  # noqa: E402
from owcd.fileio.atomic import write_json, write_text  # noqa: E402
from owcd.fileio.configs import DATA_ROOT  # noqa: E402
from owcd.fileio.runs import Run, read_record  # noqa: E402

SEEDS = (10, 11, 12)  # nothing was tuned on these
DATA = {"digits": "digits", "features": "adapter_cifar100"}


class Entry(NamedTuple):
    title: str
    config: str  # in which {} stands for the data's part of the name
    options: dict[str, Any] = {}
    data: tuple[str, ...] = tuple(DATA)
    follows: str | None = None  # the entry that is its first stage


METHODS = {
    title.lower().rstrip("+").replace("-", ""): title
    for title in (
        *("k-means", "DS3L", "DTC", "RankStats", "UNO+", "OpenLDN", "OpenNCD", "ORCA", "OpenCon"),
        *("GCD", "GPC", "DCCL", "PIM", "SimGCD", "TRSSL", "TIDA", "TRAILER"),
        *("CMS", "DebGCD", "SelEx", "Hyp-SimGCD", "LegoGCD", "ProtoGCD"),
    )
}
ENTRIES = {name: Entry(title, f"{name}/{{}}") for name, title in METHODS.items()} | {
    "fixmatch": Entry("FixMatch, rejecting", "fixmatch/{}_reject"),
    "simclr": Entry("SimCLR", "simclr/{}", data=("digits",)),
}
COMPARED = list(ENTRIES)

# The supervised stage has an optimiser of its own, and still trains.
NO_DTC_STEP = {"model.start_from_components": True, "optim_wrapper.optimizer.lr": 0.0}
ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "dtc": {"all training after k-means": NO_DTC_STEP},
    "rankstats": {"the pair loss": {"model.pair_loss": None}},
    "ds3l": {
        "the consistency loss": {"model.consistency_loss": None},
        "the look-ahead step": {"model.look_ahead_rate": 0.0},
        "its weights, in rejecting": {"model.reject_by": "confidence"},
    },
}
for _method, _parts in ABLATIONS.items():
    for _number, (_part, _options) in enumerate(_parts.items()):
        ENTRIES[f"{_method}_without_{_number}"] = Entry(_part, f"{_method}/{{}}", _options)

SECOND_STAGES = ("FixMatch", "MixMatch", "UDA")
for _title in SECOND_STAGES:
    ENTRIES[f"then_{_title.lower()}"] = Entry(
        f"then {_title}", f"{_title.lower()}/second_stage", data=("digits",), follows="openldn"
    )


def train_entry(name: str, data: str, seed: int, data_root: str, folder: Path) -> None:
    from owcd.apis.sweep import sweep

    entry, place = ENTRIES[name], folder / data / name
    if Run(place / f"seed_{seed}").finished:
        return
    # Runs of seconds need no checkpoint and no score but the last.
    options: dict[str, Any] = {
        "default_hooks.checkpoint.interval": 1000,
        "train_cfg.val_interval": 1000,
    }
    options |= entry.options | {"val_evaluator": dict(protocol="gcd", scored_on="unlabelled")}
    if data == "features":
        options[DATA_ROOT] = data_root
    if entry.follows:
        train_entry(entry.follows, data, seed, data_root, folder)
        options["first_stage"] = str(folder / data / entry.follows / f"seed_{seed}")
    started = time.process_time()
    result = sweep(entry.config.format(DATA[data]), [seed], None, options, place)
    if result.failed:
        raise OwcdError(f"{name} failed: {' '.join(result.failed.values())}")
    write_json(place / f"seed_{seed}" / "cost.json", {"seconds": time.process_time() - started})


class Results(NamedTuple):
    folder: Path

    def figures(self, name: str, data: str, key: str = "all") -> dict[int, Any]:
        runs = (Run(self.folder / data / name / f"seed_{seed}") for seed in SEEDS)
        return {
            run.seed: (run.metrics | read_record(run.folder / "cost.json"))[key]
            for run in runs
            if (run.folder / "cost.json").is_file()
        }

    def mean(self, name: str, data: str, key: str = "all") -> float | None:
        return summarise(self.figures(name, data, key).values())["mean"]

    def spread(self, name: str, data: str, key: str = "all") -> str:
        return spread_text(summarise(self.figures(name, data, key).values()))

    def gain(self, name: str, reference: str, data: str) -> str:
        return gain_text(paired_difference(self.figures(name, data), self.figures(reference, data)))

    def row(self, name: str, data: str) -> list[str]:
        """Return the accuracy with its spread, and the mean of the seconds."""
        if not self.figures(name, data):
            return ["-", "-"]
        return [self.spread(name, data), f"{self.mean(name, data, 'seconds'):.0f}"]


def tables(results: Results) -> dict[str, str]:
    ranked = sorted(COMPARED, key=lambda name: -(results.mean(name, "features") or 0))
    methods = [
        [ENTRIES[name].title, *results.row(name, "digits"), *results.row(name, "features")]
        for name in ranked
    ]
    ablations = []
    for method, parts in ABLATIONS.items():
        for number, part in enumerate(parts):
            name, row = f"{method}_without_{number}", [METHODS[method], part]
            for data in DATA:
                row += [results.spread(name, data), results.gain(method, name, data)]
            ablations.append(row)
    second_stages = [
        [ENTRIES[name].title, *results.row(name, "digits"), results.gain(name, "openldn", "digits")]
        for name in (f"then_{title.lower()}" for title in SECOND_STAGES)
    ]
    both = [text for data in DATA for text in (data, "seconds")]
    without = [text for data in DATA for text in (f"{data}: without it", "its gain")]
    return {
        "methods": markdown_table(["", *both], methods),
        "ablations": markdown_table(["", "part", *without], ablations, left=2),
        "second_stages": markdown_table(["", "digits", "seconds", "gain"], second_stages),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", default="data", help="the folder that holds cifar100.npz")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/methods"))
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "methods.md")
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument(
        "--only", nargs="+", choices=ENTRIES, metavar="NAME", help="train just these"
    )
    steps.add_argument("--page-only", action="store_true", help="use the runs as they are")
    arguments = parser.parse_args()
    for seed in () if arguments.page_only else SEEDS:
        for name in arguments.only or ENTRIES:
            for data in (each for each in ENTRIES[name].data if each in arguments.data):
                print(f"{name} on {data}, seed {seed}", flush=True)
                train_entry(name, data, seed, arguments.data_root, arguments.work_dir)
    if not arguments.only:
        text = arguments.page.read_text(encoding="utf-8")
        write_text(arguments.page, fill(text, tables(Results(arguments.work_dir))))
        print(f"Refreshed {arguments.page}. Check that its text still fits the tables.")


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
