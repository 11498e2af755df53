"""Run the experiments of docs/results.md, then refresh that page's tables and figures.

Finished runs are kept, so the command can be killed and started again.
"""

import argparse
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from results_experiments import EXPERIMENTS, SEEDS, WITH_CURVES  # noqa: E402

from owcd.errors import OwcdError  # noqa: E402
from owcd.fileio.atomic import write_json  # noqa: E402
from owcd.fileio.configs import DATA_ROOT  # noqa: E402


def train_experiment(name: str, seed: int, data_root: str, folder: Path) -> None:
    from owcd.apis.sweep import sweep

    _, method, options, _ = EXPERIMENTS[name]
    # Runs of seconds need no checkpoint but the last.
    options = {**options, DATA_ROOT: data_root, "default_hooks.checkpoint.interval": 1000}
    if name not in WITH_CURVES:
        options["train_cfg.val_interval"] = 1000
    result = sweep(f"{method}/adapter_cifar100", [seed], None, options, folder / name)
    if result.failed:
        raise OwcdError(f"{name} failed: {' '.join(result.failed.values())}")


def fit_auto(name: str, seed: int, data_root: str, folder: Path) -> None:
    """Score the estimator on the very splits that the trained methods saw."""
    import numpy as np

    from owcd import CategoryDiscovery
    from owcd.engine.build import build_split
    from owcd.engine.config import load_config
    from owcd.evaluation import OpenWorldEvaluator

    path = folder / name / f"seed_{seed}.json"
    if path.is_file():
        return
    options = {DATA_ROOT: data_root, "randomness.seed": seed}
    split = build_split(load_config("trailer/adapter_cifar100", options))
    given = split.data.labels.numpy()
    labels = np.pad(given, (0, split.sizes()["unlabelled"]), constant_values=-1)
    count = len(split.class_names) if name == "auto_given" else None
    model = CategoryDiscovery("auto", count, seed).fit(np.asarray(split.data.inputs), labels)
    truth, evaluator = split.answers["unlabelled"].labels.numpy(), OpenWorldEvaluator("gcd")
    scores = evaluator.score(truth, model.labels_[len(given) :], split.data.num_known)
    headline = evaluator.headline({"unlabelled": scores})
    write_json(path, {**headline, "num_classes": model.n_classes_})


def main() -> None:
    names = [*EXPERIMENTS, "auto_given", "auto_estimated"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", default="data", help="the folder that holds the features")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/results"))
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "results.md")
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument("--only", nargs="+", choices=names, metavar="NAME", help="train just these")
    steps.add_argument("--page-only", action="store_true", help="use the runs as they are")
    arguments = parser.parse_args()
    chosen = [] if arguments.page_only else arguments.only or names
    # Seed by seed, so that an interrupted command leaves every table something to show.
    jobs = [
        (name, seed)
        for seed in SEEDS
        for name in chosen
        if name not in EXPERIMENTS or seed in EXPERIMENTS[name].seeds
    ]
    for number, (name, seed) in enumerate(jobs, 1):
        print(f"{number}/{len(jobs)} {name}, seed {seed}", flush=True)
        fit = train_experiment if name in EXPERIMENTS else fit_auto
        fit(name, seed, arguments.data_root, arguments.work_dir)
    if not arguments.only:
        from results_page import write_page

        write_page(arguments.page, arguments.work_dir)
        print(f"Refreshed {arguments.page}. Check that its text still fits the tables.")


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
