"""Plot `auto`'s accuracy against the number of answers, from none to a tenth of the rows.

The files are those of score_scenarios.py. Each answer is the true label of a row that `suggest`
asks about, and each refit is a warm one. All rows are scored, so that every point has the same.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from owcd.clustering.tuning import TUNING

sys.path.insert(0, str(Path(__file__).resolve().parent))
from score_scenarios import Trial, read

FIRST_ANSWERS = 0, 1, 2, 3, 5, 8, 12


def curve(trial: Trial) -> tuple[list[int], list[float]]:
    """Return the numbers of answers, and the accuracy after each."""
    truth = trial.data.truth
    later = np.geomspace(FIRST_ANSWERS[-1], len(truth) // 10, 7)[1:].round().astype(int).tolist()
    counts, given, fitted, scores = [*FIRST_ANSWERS, *later], np.full(len(truth), -1), None, []
    for count in counts:
        if fitted:
            asked = fitted.questions[: max(0, count - (given >= 0).sum())]
            given[asked] = truth[asked]
        fitted = trial.fit(given, last=fitted)
        scores.append(trial.judge(fitted, given, scored=np.ones(len(truth), dtype=bool)).percent)
    return counts, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("-o", "--output", type=Path, default=Path("answers.png"))
    arguments = parser.parse_args()
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for path in arguments.files:
        counts, scores = np.stack(
            [curve(Trial(read(path), seed, TUNING)) for seed in arguments.seeds], axis=1
        )
        mean = scores.mean(axis=0)
        axes.plot(counts[0], mean, marker=".", label=path.stem)
        axes.fill_between(counts[0], scores.min(axis=0), scores.max(axis=0), alpha=0.15)
        fall = (np.maximum.accumulate(mean) - mean).max()
        print(f"{path.stem}: {mean.round(1).tolist()}, largest fall {fall:.1f}", flush=True)
    axes.set_xscale("symlog", linthresh=3)
    ticks = [0, 1, 2, 3, 5, 10, 20, 50, 100, 200]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(xlabel="Answers", ylabel="Accuracy, percent", xlim=(0, None))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(arguments.output, dpi=110)


if __name__ == "__main__":
    main()
