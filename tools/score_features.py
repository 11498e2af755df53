"""Score CategoryDiscovery on splits of fully labelled feature files.

FOLDER holds cifar10.npz, cifar100.npz and clothing.npz from `owcd embed`; see docs/auto.md. A case
whose file is missing is skipped. Accuracy is that of all unlabelled rows under one matching.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sklearn.datasets import load_digits

from owcd import CategoryDiscovery
from owcd.clustering import ClassCount, KMeansSearchCounter
from owcd.clustering.sphere import Sphere, content_order
from owcd.comparison.formats import spread_text
from owcd.comparison.spread import summarise
from owcd.evaluation import open_world_accuracy
from owcd.fileio.features import read_features
from owcd.ops.kmeans import semi_supervised_kmeans


class Split(NamedTuple):
    source: str
    classes: int
    known: int
    labels: float  # of each known class: a share, or from 1 up a number of rows
    tail: float = 1  # the classes are thinned, the last to 1 / tail of its rows
    rows: float = 1  # share of all rows that is used


MAIN = {
    "cifar10": Split("cifar10", 10, 5, 0.5),
    "cifar100": Split("cifar100", 100, 80, 0.5),
    "cifar100-few": Split("cifar100", 100, 50, 0.1),
    "cifar100-tail": Split("cifar100", 100, 50, 0.5, tail=10),
    "clothing": Split("clothing", 10, 5, 0.1),
    "nothing-new": Split("cifar10", 10, 10, 0.1),
}
FURTHER = {
    "cifar10-tail": Split("cifar10", 10, 5, 0.25, tail=20),
    "cifar10-500-rows": Split("cifar10", 10, 5, 0.25, rows=0.05),
    "cifar10-one-label": Split("cifar10", 10, 5, 1, rows=0.3),
    "cifar10-no-labels": Split("cifar10", 10, 0, 0, rows=0.3),
    "cifar100-2-new": Split("cifar100", 30, 28, 0.3),
    "cifar100-90-new": Split("cifar100", 100, 10, 0.3, rows=0.6),
    "cifar100-nothing-new": Split("cifar100", 40, 40, 0.1),
    "cifar100-no-labels": Split("cifar100", 100, 0, 0, rows=0.4),
    "clothing-1-new": Split("clothing", 10, 9, 0.2),
    "clothing-nothing-new": Split("clothing", 10, 10, 0.1),
    "clothing-five-labels": Split("clothing", 10, 5, 5),
    "digits": Split("digits", 10, 5, 0.3),
    "fashion": Split("fashion", 10, 5, 0.2),
}
Solver = Callable[[np.ndarray, np.ndarray, int | None, int], tuple[np.ndarray, ClassCount]]


def draw(folder: Path, split: Split, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return features, true classes and given labels. The seed also picks the known classes."""
    if split.source == "digits":
        features, source_labels = load_digits(return_X_y=True)
    else:
        features, source_labels = read_features(folder / f"{split.source}.npz")[:2]
    random = np.random.default_rng(seed)
    chosen = random.choice(source_labels.max() + 1, split.classes, replace=False)
    keep = split.rows * random.permutation(np.geomspace(1, 1 / split.tail, split.classes))
    truth, given = np.full((2, len(features)), -1)
    for index, source_label in enumerate(chosen):
        members = np.flatnonzero(source_labels == source_label)
        members = random.choice(members, max(2, round(keep[index] * len(members))), replace=False)
        truth[members] = index
        if index < split.known:
            wanted = split.labels if split.labels >= 1 else split.labels * len(members)
            given[members[: max(1, round(wanted))]] = index
    order = content_order(features, given)
    order = order[truth[order] >= 0]
    return features[order], truth[order], given[order]


def by_method(
    method: str, features: np.ndarray, given: np.ndarray, count: int | None, seed: int
) -> tuple[np.ndarray, ClassCount]:
    model = CategoryDiscovery(method, count, seed).fit(features, given)
    return model.labels_, ClassCount(model.n_classes_, *model.n_classes_range_)


def by_search(
    features: np.ndarray, given: np.ndarray, count: int | None, seed: int
) -> tuple[np.ndarray, ClassCount]:
    """Run GCD's search for the count, and then semi-supervised k-means."""
    unit = torch.from_numpy(Sphere.fit(features).project(features)).float()
    labels = torch.from_numpy(given)
    total = ClassCount(count, count, count) if count else KMeansSearchCounter()(unit, labels, seed)
    return semi_supervised_kmeans(unit, labels, total.count, seed, restarts=3)[1].numpy(), total


def score(solve: Solver, split: Split, arguments: argparse.Namespace) -> str:
    """Return the mean accuracy, its spread, and each seed's count and range."""
    accuracies, counts = [], []
    for seed in range(arguments.seeds):
        features, truth, given = draw(arguments.folder, split, seed)
        predicted, found = solve(features, given, split.classes if arguments.given else None, seed)
        scores = open_world_accuracy(truth[given < 0], predicted[given < 0], range(split.known))
        accuracies.append(scores["all"])
        counts.append(f"{found.count} ({found.low}-{found.high})")
    return f"{spread_text(summarise(accuracies))} | {', '.join(counts)}"


def main() -> None:
    splits = MAIN | FURTHER
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--cases", nargs="+", choices=["main", "further", *splits])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--given", action="store_true", help="give the true number of classes")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--method", default="auto")
    which.add_argument("--search", action="store_true", help="GCD's count search and k-means")
    arguments = parser.parse_args()

    solver = "k-means search" if arguments.search else arguments.method
    solve: Solver = by_search if arguments.search else partial(by_method, arguments.method)
    groups = {"main": list(MAIN), "further": list(FURTHER)}
    for case in (name for each in arguments.cases or ["main"] for name in groups.get(each, [each])):
        split = splits[case]
        if split.source != "digits" and not (arguments.folder / f"{split.source}.npz").is_file():
            print(f"| {case} | skipped: no {split.source}.npz in {arguments.folder} |")
            continue
        print(f"| {case} | {solver} | {score(solve, split, arguments)} |", flush=True)


if __name__ == "__main__":
    main()
