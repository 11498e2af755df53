"""Simulate audits on fully labelled feature files, and count how often the intervals hold.

Each file holds ``features`` and ``labels``, and perhaps the ``groups`` of its bursts. A quarter of
half the classes is labelled, `auto` sorts the rest, and every second new group is given the name
of its commonest class. The audits then draw from those predictions, as `Project` does.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from owcd import CategoryDiscovery
from owcd.discovery.audit.estimates import (
    Answer,
    estimate_accuracy,
    estimate_counts,
    spread_out,
    wilson,
)


def predict(file: Path, generator: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return the prediction, the truth and the burst of each row without a label."""
    with np.load(file) as stored:
        features, truth = stored["features"].astype(np.float32), stored["labels"].astype(int)
        groups = stored.get("groups", np.arange(len(truth)))
    given, classes = np.full(len(truth), -1), generator.permutation(np.unique(truth))
    for label in classes[: len(classes) // 2]:
        own = generator.permutation(np.unique(groups[truth == label]))
        given[np.isin(groups, own[: max(1, len(own) // 4)])] = label
    model = CategoryDiscovery().fit(features, given)
    names = [str(label) for label in model.classes_]
    found = model.membership_.argmax(axis=1)
    for number in range(model.n_known_classes_, model.n_classes_):
        commonest = np.bincount(truth[found == number], minlength=1).argmax()
        names[number] = str(commonest) if number % 2 else f"new-{number}"
    hidden = given < 0
    return np.array(names)[found[hidden]], truth[hidden].astype(str), model.groups_[hidden]


def simulate(file: Path, audits: int, size: int, seed: int) -> list[float]:
    """Return the coverage of the accuracy and of the counts, and the counts' relative width."""
    generator = np.random.default_rng(seed)
    predicted, truth, bursts = predict(file, generator)
    sizes, true_counts, total = Counter(predicted.tolist()), Counter(truth.tolist()), len(truth)
    accuracy = 100 * (predicted == truth).mean()
    holds_accuracy, holds_count, width, plain_width = [], [], 0.0, 0.0
    for _ in range(audits):
        burst_places = generator.permutation(bursts.max() + 1)[bursts]
        order = np.lexsort((generator.random(total), burst_places, predicted))
        sample = order[spread_out(total, int(generator.integers(total)), size)]
        answers = list(map(Answer, predicted[sample].tolist(), truth[sample].tolist()))
        _, low, high = estimate_accuracy(answers, total)
        holds_accuracy.append(low <= accuracy <= high)
        for name, (_, low, high) in estimate_counts(answers, sizes).items():
            if not name.startswith("new-"):
                holds_count.append(low - 1e-6 <= true_counts[name] <= high + 1e-6)
                plain = wilson(int((truth[sample] == name).sum()), len(sample), total)
                width, plain_width = width + high - low, plain_width + total * (plain[1] - plain[0])
    coverage = [100 * float(np.mean(holds)) for holds in (holds_accuracy, holds_count)]
    return [accuracy, *coverage, width / plain_width]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.npz")
    parser.add_argument("--audits", type=int, default=500)
    parser.add_argument("--answers", type=int, default=100, help="in each audit")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Collection | Accuracy | Holds the accuracy | Holds a count | Relative width |")
    print("|---|--:|--:|--:|--:|")
    for file in arguments.files:
        *percentages, width = simulate(file, arguments.audits, arguments.answers, arguments.seed)
        cells = [file.stem, *(f"{each:.1f}%" for each in percentages), f"{width:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
