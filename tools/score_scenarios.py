"""Score `auto` on fully labelled feature files, with the labels that people really give.

Each FILE is an .npz with `features` and `labels`, as `owcd embed` writes, and may have `groups`
and `sites`. docs/auto.md describes the scenarios. The number of classes is never given.
"""

import argparse
import math
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from owcd.clustering.auto import Collection, Study
from owcd.clustering.earlier import Earlier
from owcd.clustering.solving import Wanted
from owcd.clustering.tuning import TUNING, Tuning
from owcd.comparison.formats import spread_text
from owcd.comparison.spread import summarise
from owcd.estimator.fitted import Fitted, fit_model

# Each variant's setting, and the names in `owcd.clustering` that it replaces.
ABLATION: dict[str, tuple[Tuning, dict[str, Any]]] = {
    "the whole recipe": (TUNING, {}),
    "no search for bursts": (TUNING, {"bursts.LEAST_SUBJECTS": math.inf}),
    "no learned space": (TUNING, {"space.ROUNDS": 0}),
    "one tree": (TUNING, {"hierarchy.TREES": 1}),
    "grain without labels": (TUNING._replace(label_evidence=0), {}),
    "no signs from the classifier": (
        TUNING._replace(low_score=0, class_score=0, hard_labels=0),
        {},
    ),
    "no signs from missing labels": (TUNING._replace(sparseness=0, reluctance=0), {}),
    "no classifier in the refinement": (TUNING._replace(kernel_weight=0), {}),
    "no allowance for class sizes": (TUNING._replace(size_weight=0, dominance=0), {}),
}


class Data(NamedTuple):
    features: np.ndarray  # [N, D]
    truth: np.ndarray  # [N]
    groups: np.ndarray  # [N]
    sites: np.ndarray  # [N]

    def subset(self, rows: np.ndarray) -> "Data":
        return Data(*(column[rows] for column in self))


class Trial:
    """One collection and one seed. Its fits share what needs no labels."""

    def __init__(self, data: Data, seed: int, tuning: Tuning) -> None:
        self.data, self.seed, self.tuning = data, seed, tuning
        self.collection = Collection(data.features, seed, tuning)
        self.unit = self.collection.sphere.project(data.features)

    def subset(self, rows: np.ndarray) -> "Trial":
        return Trial(self.data.subset(rows), self.seed, self.tuning)

    def study(self, given: np.ndarray, groups: np.ndarray | None = None) -> Study:
        return self.collection.study(numbered(given), groups)

    def fit(self, given: np.ndarray, told: bool = False, last: Fitted | None = None) -> Fitted:
        """Start from the classes of the ``last`` fit, as a warm estimator does."""
        earlier = last and Earlier(torch.from_numpy(last.membership.argmax(axis=1)), num_kept=0)
        study = self.study(given, self.data.groups if told else None)
        return fit_model("auto", self.collection.sphere, study, numbered(given), Wanted(), earlier)

    def judge(self, fitted: Fitted, given: np.ndarray, scored: np.ndarray) -> "Score":
        membership, is_open = fitted.membership[scored], given[scored] < 0
        is_right = by_name(self.data.truth[scored], membership.argmax(axis=1), given)
        low, high = fitted.n_classes_range
        return Score(
            percent=100 * is_right.mean(),
            confidence=membership.max(axis=1)[is_open],
            is_right=is_right[is_open],
            holds_count=low <= len(np.unique(self.data.truth)) <= high,
        )

    def label(self, random: np.random.Generator, wanted: float, also: int = -1) -> np.ndarray:
        """Label half of the classes: a share of each one's groups or, from 1 up, so many."""
        truth, groups = self.data.truth, self.data.groups
        classes = random.permutation(np.unique(truth))
        given = np.full(len(truth), -1)
        for label in np.intersect1d(classes, [*classes[: len(classes) // 2], also]):
            own = np.unique(groups[truth == label])
            count = round(wanted * len(own)) if wanted < 1 else min(int(wanted), len(own) // 2)
            given[np.isin(groups, random.choice(own, max(1, count), replace=False))] = label
        return given


class Score(NamedTuple):
    percent: float
    confidence: np.ndarray = np.empty(0)
    is_right: np.ndarray = np.empty(0)
    holds_count: bool = False


def numbered(given: np.ndarray) -> np.ndarray:
    return np.where(given >= 0, np.searchsorted(np.unique(given[given >= 0]), given), -1)


def by_name(truth: np.ndarray, found: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Tell which rows are right. A class with labels must get its own name."""
    known = np.unique(given[given >= 0])
    table = np.zeros((max(found.max() + 1, len(known)), max(truth.max(), given.max()) + 1))
    np.add.at(table, (found, truth), 1)
    table[: len(known)], table[:, known] = 0, 0
    groups, classes = linear_sum_assignment(table, maximize=True)
    meaning = np.full(len(table), -1)
    meaning[groups] = np.where(table[groups, classes] > 0, classes, -1)
    meaning[: len(known)] = known
    return meaning[found] == truth


Labelling = tuple[Trial, np.ndarray]


def sampled(trial: Trial, random: np.random.Generator, wanted: float) -> Labelling:
    return trial, trial.label(random, wanted) if wanted else np.full(len(trial.unit), -1)


def first(trial: Trial, random: np.random.Generator) -> Labelling:
    truth, given = trial.data.truth, np.full(len(trial.unit), -1)
    rows = random.permutation(np.flatnonzero(truth == random.choice(truth)))[:3]
    given[rows] = truth[rows]
    return trial, given


def one_site(trial: Trial, random: np.random.Generator) -> Labelling:
    sites = trial.data.sites
    return trial, np.where(sites == random.choice(sites), trial.data.truth, -1)


def dominant(trial: Trial, random: np.random.Generator) -> Labelling:
    truth = trial.data.truth
    largest = int(np.bincount(truth).argmax())
    own, others = np.flatnonzero(truth == largest), np.flatnonzero(truth != largest)
    trial = trial.subset(np.union1d(own, random.permutation(others)[: 2 * len(own) // 3]))
    return trial, trial.label(random, 10, also=largest)


LABELLINGS: dict[str, Callable[[Trial, np.random.Generator], Labelling]] = {
    "quarter": partial(sampled, wanted=0.25),
    "five": partial(sampled, wanted=5),
    "single": partial(sampled, wanted=1),
    "first": first,
    "none": partial(sampled, wanted=0),
    "site": one_site,
    "dominant": dominant,
}


def labelled(trial: Trial, random: np.random.Generator, how: str, told: bool = False) -> Score:
    trial, given = LABELLINGS[how](trial, random)
    return trial.judge(trial.fit(given, told), given, scored=given < 0)


def with_close_calls(trial: Trial, given: np.ndarray) -> np.ndarray:
    """Label a tenth of the rows more: those of which a plain classifier is least sure."""
    given, rows = given.copy(), normalize(trial.unit - trial.unit.mean(axis=0))
    for _ in range(4):
        probe = LogisticRegression(C=30, max_iter=300).fit(rows[given >= 0], given[given >= 0])
        second, best = np.sort(probe.predict_proba(rows), axis=1)[:, -2:].T
        asked = np.argsort(best - second + 2 * (given >= 0))[: len(given) // 40]
        given[asked] = trial.data.truth[asked]
    return given


def hard(trial: Trial, random: np.random.Generator) -> Score:
    at_first = trial.label(random, 5)
    given = with_close_calls(trial, at_first)
    return trial.judge(trial.fit(given), given, scored=at_first < 0)


def loop(trial: Trial, random: np.random.Generator, warm: bool) -> Score:
    given = trial.label(random, 5)
    scored, fitted = given < 0, trial.fit(given)
    for _ in range(4):
        asked = fitted.questions[: len(given) // 40]
        given[asked] = trial.data.truth[asked]
        fitted = trial.fit(given, last=fitted if warm else None)
    return trial.judge(fitted, given, scored)


def steady(trial: Trial, random: np.random.Generator) -> Score:
    given = trial.label(random, 5)
    fitted = trial.fit(given)
    before = fitted.membership.argmax(axis=1)
    is_right = by_name(trial.data.truth, before, given) & np.isin(trial.data.truth, given)
    rows = random.permutation(np.flatnonzero(is_right & (given < 0)))[:3]
    given[rows] = trial.data.truth[rows]
    after = trial.fit(given, last=fitted).membership.argmax(axis=1)
    return Score(100 * by_name(before, after, numbered(given))[given < 0].mean())


def rare(trial: Trial, random: np.random.Generator) -> Score:
    scarce = random.choice(np.unique(trial.data.truth))
    dropped = random.permutation(np.flatnonzero(trial.data.truth == scarce))[8:]
    trial = trial.subset(np.setdiff1d(np.arange(len(trial.unit)), dropped))
    truth = trial.data.truth
    given = np.where((random.random(len(truth)) < 0.25) & (truth != scarce), truth, -1)
    return Score(100.0 * (scarce in truth[trial.fit(given).questions[:20]]))


def strangers(trial: Trial, random: np.random.Generator) -> Score:
    truth = trial.data.truth
    classes = random.permutation(np.unique(truth))
    is_stranger = np.isin(truth, classes[: max(1, len(classes) // 5)])
    is_fitted = ~is_stranger & (random.random(len(truth)) < 0.6)
    given = np.where(random.random(len(truth)) < 0.3, truth, -1)[is_fitted]
    model = trial.subset(is_fitted).fit(given)
    scores = model.score(trial.unit[~is_fitted])
    return Score(100 * roc_auc_score(is_stranger[~is_fitted], -scores))


def wrong(trial: Trial, random: np.random.Generator) -> Score:
    right = trial.label(random, 0.25)
    given, known = right.copy(), np.unique(right[right >= 0])
    while (given != right).sum() < 0.06 * (right >= 0).sum():
        source, target = random.choice(known, 2, replace=False)
        rows = random.permutation(np.flatnonzero((right == source) & (given == source)))
        given[rows[: min(random.integers(1, 4), len(rows) // 3)]] = target
    planted = given != right
    doubted = np.argsort(-trial.fit(given).label_doubt)[: 2 * planted.sum()]  # NaN sorts last
    return Score(100 * planted[doubted].sum() / planted.sum())


SCENARIOS: dict[str, Callable[[Trial, np.random.Generator], Score]] = {
    **{name: partial(labelled, how=name) for name in LABELLINGS},
    "hard": hard,
    "loop": partial(loop, warm=False),
    "warm-loop": partial(loop, warm=True),
    "bursts": partial(labelled, how="quarter"),
    "groups": partial(labelled, how="quarter", told=True),
    "steady": steady,
    "rare": rare,
    "strangers": strangers,
    "wrong": wrong,
}


def suits(scenario: str, data: Data) -> bool:
    has_bursts = len(np.unique(data.groups)) < len(data.groups)
    if scenario in ("dominant", "rare") and data.truth.max() >= 20:
        return False  # thinning would leave most classes with a row or two
    if scenario == "site":
        return len(np.unique(data.sites)) > 1
    return has_bursts == (scenario in ("bursts", "groups"))


def calibration_error(scores: list[Score]) -> float:
    """Return the mean gap between confidence and accuracy in ten bins, in points."""
    confidence = np.concatenate([score.confidence for score in scores])
    is_right = np.concatenate([score.is_right for score in scores])
    gaps = np.bincount((10 * confidence).astype(int).clip(max=9), confidence - is_right)
    return 100 * np.abs(gaps).sum() / len(confidence)


def read(path: Path) -> Data:
    with np.load(path) as file:
        truth = file["labels"].astype(int)
        groups = file["groups"] if "groups" in file else np.arange(len(truth))
        sites = file["sites"] if "sites" in file else np.zeros(len(truth))
        return Data(file["features"].astype(np.float32), truth, groups, sites)


def report(scenario: str, trials: dict[str, list[Trial]]) -> str:
    """Return the mean, its spread over seeds, the calibration errors and each collection's own."""
    scores = {
        name: [SCENARIOS[scenario](trial, np.random.default_rng(trial.seed)) for trial in each]
        for name, each in trials.items()
        if suits(scenario, each[0].data)
    }
    if not scores:
        return "no file suits it"
    table = np.array([[score.percent for score in each] for each in scores.values()])
    cells = [spread_text(summarise(table.mean(axis=0).tolist()))]
    if fits := [score for each in scores.values() for score in each if len(score.confidence)]:
        alone = np.mean([calibration_error([score]) for score in fits])
        cells.append(f"calibration {calibration_error(fits):.1f}, in one fit {alone:.1f}")
        cells.append(f"count in range {100 * np.mean([score.holds_count for score in fits]):.0f}")
    spreads = (spread_text(summarise(row.tolist())) for row in table)
    cells.append(", ".join(f"{name} {text}" for name, text in zip(scores, spreads, strict=True)))
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--ablation", action="store_true", help="leave out one step at a time")
    arguments = parser.parse_args()
    for variant, (tuning, names) in list(ABLATION.items())[: None if arguments.ablation else 1]:
        trials = {
            path.stem: [Trial(read(path), seed, tuning) for seed in arguments.seeds]
            for path in arguments.files
        }
        with ExitStack() as stack:
            for name, value in names.items():
                stack.enter_context(patch(f"owcd.clustering.{name}", value))
            for scenario in arguments.scenarios:
                print(f"| {variant} | {scenario} | {report(scenario, trials)} |", flush=True)


if __name__ == "__main__":
    main()
