"""Simulate audits on fully labelled feature files, and count how often the intervals hold.

Each file holds ``features`` and ``labels``, and perhaps the ``groups`` of its bursts. A quarter of
half the classes is labelled, `auto` sorts the rest, and every second new group is given the name
of its commonest class. The audits then draw from those predictions, as `Project` does.

For events, each burst is a visit to one camera, and a tenth follow another visit within minutes.
"""

import argparse
import sys
from collections import Counter
from functools import partial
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
from owcd.discovery.audit.events import AuditedEvents
from owcd.discovery.events import find_events
from owcd.discovery.table import Row
from owcd.photos.occasions import Occasion

EVENTS_EVERY = 5  # audits, since finding events is slow


def predict(file: Path, generator: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return the prediction, the truth, the found burst and the visit of each unlabelled row."""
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
    columns = np.array(names)[found], truth.astype(str), model.groups_, groups
    return tuple(column[hidden] for column in columns)


def simulate(file: Path, audits: int, size: int, seed: int) -> list[float]:
    """Return the accuracy, the coverage of it, of counts and of events, and the relative width."""
    generator = np.random.default_rng(seed)
    predicted, truth, bursts, visits = predict(file, generator)
    sizes, true_counts, total = Counter(predicted.tolist()), Counter(truth.tolist()), len(truth)
    accuracy = 100 * (predicted == truth).mean()
    holds_accuracy, holds_count, width, plain_width = [], [], 0.0, 0.0
    clock = np.random.default_rng(seed)
    times = np.cumsum(np.where(clock.random(visits.max() + 1) < 0.1, 300.0, 7200.0))
    times = clock.permutation(times)[visits].tolist()
    occasions = {str(at): Occasion(time, "", "", time) for at, time in enumerate(times)}
    find = partial(find_events, occasions=occasions, table=None, gap_minutes=30)
    rows, true_rows = (
        [Row(str(at), label, "known", 1, unsure=False) for at, label in enumerate(labels.tolist())]
        for labels in (predicted, truth)
    )
    true_events, holds_events = Counter(event.label for event in find(true_rows)), []
    for number in range(audits):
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
        if number % EVENTS_EVERY == 0:
            said = {rows[at]: true_rows[at].label for at in sample}
            [events] = AuditedEvents(rows, [], said, find).estimates().values()
            holds_events += [
                low - 1e-6 <= true_events[name] <= high + 1e-6
                for name, (_, low, high) in events.items()
                if not name.startswith("new-")
            ]
    coverage = [100 * float(np.mean(each)) for each in (holds_accuracy, holds_count, holds_events)]
    return [accuracy, *coverage, width / plain_width]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.npz")
    parser.add_argument("--audits", type=int, default=500)
    parser.add_argument("--answers", type=int, default=100, help="in each audit")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Collection | Accuracy | Holds the accuracy | A count | Events | Relative width |")
    print("|---|--:|--:|--:|--:|--:|")
    for file in arguments.files:
        *percentages, width = simulate(file, arguments.audits, arguments.answers, arguments.seed)
        cells = [file.stem, *(f"{each:.1f}%" for each in percentages), f"{width:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
