"""Time an epoch of the five runs in Table 11 of TRAILER's supplement, on CIFAR-10.

Each trains from random weights, which cost the same, and with its warm-up cut out.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd.apis.train import load_config, train
from owcd.comparison.formats import markdown_table
from owcd.engine.reporter import SilentReporter
from owcd.errors import OwcdError
from owcd.fileio.configs import DATA_ROOT

TRAILER = {"model.warmup_epochs": 0, "model.ramp_epochs": 0}
# Each run's config, its options, and the published seconds, which are for a GPU.
RUNS: dict[str, tuple[str, dict[str, Any], float]] = {
    "ORCA": ("orca/r18_cifar10", {}, 50.50),
    "OpenNCD": ("openncd/r18_cifar10", {"model.warmup_epochs": 0}, 38.29),
    "TRAILER": ("trailer/r18_cifar10", TRAILER, 43.15),
    "without the PU head": ("trailer/r18_cifar10", TRAILER | {"model.refiner": None}, 40.62),
    "without Sinkhorn": (
        "trailer/r18_cifar10",
        TRAILER | {"model.assigner": "SoftmaxAssigner"},
        42.73,
    ),
}


def epoch_seconds(config: str, options: dict[str, Any]) -> list[float]:
    """Return each epoch's time, with the passes before and after it, but without scoring."""
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"default_hooks.checkpoint": None, "train_cfg.val_interval": 1000}
        fresh = {"pretrained.weights": "random", "work_dir": folder}
        train(load_config(config, options | quiet | fresh), SilentReporter())
        history = json.loads(Path(folder, "history.json").read_bytes())
    return [record["seconds"] for record in history["epochs"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", default="data")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--images-per-class", type=int, help="a sample, for a CPU")
    arguments = parser.parse_args()
    shared = {
        DATA_ROOT: arguments.data_root,
        "train_cfg.max_epochs": arguments.epochs,
        "split.max_per_class": arguments.images_per_class,
    }
    timings = {
        name: epoch_seconds(config, options | shared) for name, (config, options, _) in RUNS.items()
    }
    rows = []
    for name, seconds in timings.items():
        median, published = statistics.median(seconds), RUNS[name][2]
        rows.append(
            [
                name,
                f"{median:.1f} ({min(seconds):.1f} to {max(seconds):.1f})",
                f"{median / statistics.median(timings['TRAILER']):.2f}",
                f"{published:.2f}",
                f"{published / RUNS['TRAILER'][2]:.2f}",
            ]
        )
    print(
        markdown_table(["", "seconds", "of TRAILER's", "published seconds", "of TRAILER's"], rows)
    )


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
