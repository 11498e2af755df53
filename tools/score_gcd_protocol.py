"""Score methods on a fully labelled feature file, under GCD's protocol for CIFAR-100.

The first classes are known, and half of their rows are labelled. The score is the accuracy on all
other rows under one matching. "plain" is scikit-learn's k-means on unit-length features, which
sees no label. Each run prints one line, and a table over the seeds comes last.
"""

import argparse
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd import CategoryDiscovery
from owcd.clustering.sphere import content_order
from owcd.comparison.formats import PARTS, markdown_table, spread_text
from owcd.comparison.spread import summarise
from owcd.errors import OwcdError
from owcd.estimator.methods import method_names
from owcd.evaluation import open_world_accuracy
from owcd.evaluation.accuracy import long_tail_accuracy
from owcd.fileio.features import read_features

COLUMNS = (*PARTS, "balanced", "seconds")


def draw_tail(truth: np.ndarray, imbalance: float, seed: int) -> np.ndarray:
    """Return the rows that stay if the classes, in a random order, fall off by ``imbalance``."""
    generator, sizes = np.random.default_rng(seed), np.bincount(truth)
    shares = imbalance ** -generator.permutation(np.linspace(0, 1, len(sizes)))
    kept = [
        generator.permutation(np.flatnonzero(truth == label))[: round(size)]
        for label, size in enumerate(shares * sizes)
    ]
    return np.sort(np.concatenate(kept))


def draw_labels(truth: np.ndarray, known: int, seed: int) -> np.ndarray:
    rows = np.flatnonzero(truth < known)
    chosen = np.random.default_rng(seed).choice(rows, len(rows) // 2, replace=False)
    given = np.full(len(truth), -1)
    given[chosen] = truth[chosen]
    return given


def predict(
    method: str, features: np.ndarray, given: np.ndarray, count: int | None, seed: int
) -> np.ndarray:
    if method == "plain":
        return KMeans(count, random_state=seed).fit_predict(normalize(features))
    return CategoryDiscovery(method, count, seed).fit(features, given).labels_


def score(
    method: str, features: np.ndarray, truth: np.ndarray, known: int, count: int | None, seed: int
) -> dict[str, float]:
    given, started = draw_labels(truth, known, seed), time.process_time()
    found = predict(method, features, given, count, seed)
    seconds, hidden = time.process_time() - started, given < 0
    by_class = long_tail_accuracy(truth[hidden], found[hidden], known, np.bincount(truth))
    return {
        **open_world_accuracy(truth[hidden], found[hidden], range(known), protocol="gcd"),
        "balanced": by_class["balanced"]["all"],
        "classes": len(np.unique(found)),
        "seconds": seconds,
    }


def main() -> None:
    methods = ["plain", *method_names()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="from `owcd embed`")
    parser.add_argument("--methods", nargs="+", default=methods, help="or configs of your own")
    parser.add_argument("--known", type=int, default=80, help="the number of known classes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    parser.add_argument("--estimate", action="store_true", help="do not give the class count")
    parser.add_argument(
        "--imbalance", type=float, default=1.0, help="thin the classes by up to this factor"
    )
    arguments = parser.parse_args()
    if arguments.imbalance < 1:
        parser.error("the imbalance is 1 or more")
    if arguments.estimate and "plain" in arguments.methods:
        parser.error("plain k-means needs the count; name other --methods")
    features, truth = read_features(arguments.file)[:2]
    order = content_order(features, np.full(len(truth), -1))  # the file's order shows the classes
    features, truth = features[order], truth[order]
    count = None if arguments.estimate else int(truth.max()) + 1
    runs = defaultdict(list)
    for seed in arguments.seeds:
        rows = draw_tail(truth, arguments.imbalance, seed)
        for method in arguments.methods:
            scores = score(method, features[rows], truth[rows], arguments.known, count, seed)
            runs[method].append(scores)
            listed = ", ".join(f"{name} {value:.2f}" for name, value in scores.items())
            print(f"{method}, seed {seed}: {listed}", flush=True)
    table = [
        [method, *(spread_text(summarise(each[key] for each in own)) for key in COLUMNS)]
        for method, own in runs.items()
    ]
    print(markdown_table(["", *COLUMNS], table))


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
