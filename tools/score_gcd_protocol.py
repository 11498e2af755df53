"""Score methods on a fully labelled feature file, under GCD's protocol for CIFAR-100.

The first classes are known, and half of their rows are labelled. The score is the accuracy on all
other rows under one matching. "plain" is scikit-learn's k-means on unit-length features, which
sees no label. Each run prints one line.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd import CategoryDiscovery
from owcd.clustering.sphere import content_order
from owcd.errors import OwcdError
from owcd.estimator.methods import method_names
from owcd.evaluation import open_world_accuracy
from owcd.fileio.features import read_features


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


def main() -> None:
    methods = ["plain", *method_names()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="from `owcd embed`")
    parser.add_argument("--methods", nargs="+", default=methods, help="or configs of your own")
    parser.add_argument("--known", type=int, default=80, help="the number of known classes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    parser.add_argument("--estimate", action="store_true", help="do not give the class count")
    arguments = parser.parse_args()
    if arguments.estimate and "plain" in arguments.methods:
        parser.error("plain k-means needs the count; name other --methods")
    features, truth = read_features(arguments.file)[:2]
    order = content_order(features, np.full(len(truth), -1))  # the file's order shows the classes
    features, truth = features[order], truth[order]
    count = None if arguments.estimate else int(truth.max()) + 1
    for seed in arguments.seeds:
        given = draw_labels(truth, arguments.known, seed)
        for method in arguments.methods:
            started = time.process_time()
            found = predict(method, features, given, count, seed)
            seconds = time.process_time() - started
            scores = open_world_accuracy(
                truth[given < 0], found[given < 0], range(arguments.known), protocol="gcd"
            )
            listed = ", ".join(f"{name} {value:.2f}" for name, value in scores.items())
            classes = len(np.unique(found))
            print(
                f"{method}, seed {seed}: {listed}, {classes} classes, {seconds:.0f} s", flush=True
            )


if __name__ == "__main__":
    try:
        main()
    except OwcdError as error:
        sys.exit(f"Error: {error}")
