"""Search for better numbers of `auto` on fully labelled feature files, and print them.

The files are those of score_scenarios.py. The search starts from today's setting and raises the
accuracy. The count's range and the calibration are then fitted to the setting that it found.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from owcd.clustering.auto import Study
from owcd.clustering.calibration import WEIGHTS, row_signs
from owcd.clustering.solving import Solution, Wanted
from owcd.clustering.tuning import TUNING, Tuning

sys.path.insert(0, str(Path(__file__).resolve().parent))
from score_scenarios import LABELLINGS, Trial, by_name, read, suits, with_close_calls

STEP, LEAST_STEP = 0.25, 0.05  # by which a number is varied: a share of itself, and a little more
RATE = 0.004  # steps that a number moves for each point of accuracy
LARGEST_GAIN = 10  # points; one lucky labelling must not decide


class Case(NamedTuple):
    """One labelling of one collection. All that no tuned number changes is in its ``study``."""

    study: Study
    truth: np.ndarray  # [N]
    given: np.ndarray  # [N]

    def solve(self, tuning: Tuning) -> tuple[Solution, np.ndarray]:
        """Return the solution, and whether each row without a label is right."""
        solution, rows = self.study._replace(tuning=tuning).find_classes(Wanted()), self.given < 0
        found = solution.membership.argmax(dim=1).numpy()
        return solution, by_name(self.truth[rows], found[rows], self.given)

    def accuracy(self, tuning: Tuning) -> float:
        return 100 * self.solve(tuning)[1].mean()


def draw_cases(path: Path, seed: int) -> Iterator[Case]:
    """Label a random part of a file in each way, so that no setting fits one table's accidents."""
    data, random = read(path), np.random.default_rng(seed)
    part = Trial(data.subset(random.random(len(data.truth)) < 0.85), seed, TUNING)
    labellings = [label(part, random) for name, label in LABELLINGS.items() if suits(name, data)]
    labellings.append((part, with_close_calls(part, part.label(random, 5))))
    for trial, given in labellings:
        yield Case(trial.study(given, np.arange(len(given))), trial.data.truth, given)


def search(
    cases: Sequence[Callable[[Tuning], float]], start: Tuning, rounds: int, seed: int
) -> Tuning:
    """Raise the mean of ``cases`` by simultaneous perturbation (Spall's SPSA).

    Each round tries one case at two opposite settings. The result is the mean of the later half.
    """
    random, numbers = np.random.default_rng(seed), np.array(start)
    steps, path = STEP * np.abs(numbers) + LEAST_STEP, []
    for _ in range(rounds):
        case = cases[int(random.integers(len(cases)))]
        change = steps * random.choice([-1, 1], len(steps))
        up, down = (case(Tuning(*(numbers + sign * change).tolist())) for sign in (1, -1))
        numbers = numbers + RATE * np.clip(up - down, -LARGEST_GAIN, LARGEST_GAIN) * change
        path.append(numbers)
    return Tuning(*np.mean(path[rounds // 2 :], axis=0).round(2).tolist())


def count_reach(cases: Sequence[Case], tuning: Tuning) -> float:
    """Return the factor around the found count within which 85% of the true ones lie.

    That leaves a margin for the promise of eight in ten on other data.
    """
    ratios = [case.solve(tuning)[0].count.count / len(np.unique(case.truth)) for case in cases]
    return float(np.exp(np.quantile(np.abs(np.log(ratios)), 0.85)))


def calibration_weights(cases: Sequence[Case], tuning: Tuning) -> dict[str, list[float]]:
    """Regress being right on the signs that `WEIGHTS` uses. Every case counts the same."""
    parts = []
    for case in cases:
        (solution, is_right), rows = case.solve(tuning), case.given < 0
        if not solution.calibration.is_clear:
            signs = row_signs(solution.membership, solution.hints).numpy()[rows]
            signs = np.column_stack([signs, np.full(len(signs), solution.teaching.plenty)])
            kinds = np.array(solution.teaching.kinds(solution.count.count))
            of_rows = kinds[solution.membership.argmax(dim=1).numpy()[rows]]
            parts.append((signs, is_right, of_rows, np.full(len(signs), 1 / len(signs))))
    signs, is_right, kinds, shares = map(np.concatenate, zip(*parts, strict=True))
    weights = {}
    for kind, earlier in WEIGHTS.items():
        rows, model = kinds == kind, LogisticRegression(C=100, fit_intercept=False)
        model.fit(signs[rows] * np.not_equal(earlier, 0), is_right[rows], shares[rows])
        weights[kind] = model.coef_[0].round(2).tolist()
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[100, 101, 102, 103])
    parser.add_argument(
        "--rounds", type=int, default=2000, help="0 only fits the range and the calibration"
    )
    arguments = parser.parse_args()
    cases = [
        case
        for path in arguments.files
        for seed in arguments.seeds
        for case in draw_cases(path, seed)
    ]
    tuning = TUNING
    if arguments.rounds:
        tuning = search([case.accuracy for case in cases], tuning, arguments.rounds, seed=0)
    print(tuning, f"COUNT_REACH = {count_reach(cases, tuning):.2f}", sep="\n")
    print("WEIGHTS =", calibration_weights(cases, tuning))
    for name, each in (("before", TUNING), ("after", tuning)):
        print(f"Accuracy {name}: {np.mean([case.accuracy(each) for case in cases]):.1f}")


if __name__ == "__main__":
    main()
