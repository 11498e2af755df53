"""Search for better numbers of `auto` on fully labelled feature files, and print them.

The files are those of score_scenarios.py. The search starts from today's setting and raises the
accuracy. The count's range is then fitted to the setting that it found.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from owcd.clustering.auto import Study
from owcd.clustering.solving import Solution, Wanted
from owcd.clustering.tuning import TUNING, Tuning

sys.path.insert(0, str(Path(__file__).resolve().parent))
from score_scenarios import LABELLINGS, Trial, by_name, read, suits

STEP, LEAST_STEP = 0.25, 0.05  # by which a number is varied: a share of itself, and a little more
RATE = 0.004  # steps that a number moves for each point of accuracy
LARGEST_GAIN = 10  # points; one lucky labelling must not decide
SEARCHED = [name for name, kind in Tuning.__annotations__.items() if kind is float]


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
    for name, label in LABELLINGS.items():
        if suits(name, data):
            trial, given = label(part, random)
            yield Case(trial.study(given, np.arange(len(given))), trial.data.truth, given)


def with_numbers(tuning: Tuning, numbers: np.ndarray) -> Tuning:
    return tuning._replace(**dict(zip(SEARCHED, numbers.round(2).tolist(), strict=True)))


def search(
    cases: Sequence[Callable[[Tuning], float]], start: Tuning, rounds: int, seed: int
) -> Tuning:
    """Raise the mean of ``cases`` by simultaneous perturbation (Spall's SPSA).

    Each round tries one case at two opposite settings. The result is the mean of the later half.
    """
    random, numbers = (
        np.random.default_rng(seed),
        np.array([getattr(start, name) for name in SEARCHED]),
    )
    steps, path = STEP * np.abs(numbers) + LEAST_STEP, []
    for _ in range(rounds):
        case, change = (
            cases[int(random.integers(len(cases)))],
            steps * random.choice([-1, 1], len(steps)),
        )
        up, down = (case(with_numbers(start, numbers + sign * change)) for sign in (1, -1))
        numbers = numbers + RATE * np.clip(up - down, -LARGEST_GAIN, LARGEST_GAIN) * change
        path.append(numbers)
    return with_numbers(start, np.mean(path[rounds // 2 :], axis=0))


def count_reach(cases: Sequence[Case], tuning: Tuning) -> float:
    """Return the factor around the found count within which eight true ones of ten lie."""
    ratios = [case.solve(tuning)[0].count.count / len(np.unique(case.truth)) for case in cases]
    return float(np.exp(np.quantile(np.abs(np.log(ratios)), 0.8)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[100, 101, 102, 103])
    parser.add_argument("--rounds", type=int, default=2000, help="0 only fits the range")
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
    for name, each in (("before", TUNING), ("after", tuning)):
        print(f"Accuracy {name}: {np.mean([case.accuracy(each) for case in cases]):.1f}")


if __name__ == "__main__":
    main()
