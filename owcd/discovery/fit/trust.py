"""Estimate how far the result can be trusted, by hiding some of the user's own labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.fit.fitting import fit_quietly
from owcd.discovery.fit.rows import Rows, class_sums, unit_length
from owcd.discovery.settings import Settings
from owcd.discovery.store.state import Start

SAMPLE_ROWS = 3000  # each check fits again, so it does so on a sample
FOLDS = 4
MOST_FOLDS = 12
ENOUGH_HELD_OUT = 300
HIDING_ROUNDS = 3
LEAST_LABELS_TO_HIDE = 3

Fit = Callable[[np.ndarray], np.ndarray]  # labels [N] -> classes [N], new ones after the known


def check_trust(
    rows: Rows, settings: Settings, chosen: Sequence[int], sites: np.ndarray | None
) -> dict[str, Any]:
    """Return each check's figures, in percent. One that has too few labels to go on is None.

    A burst is one observation, so that no hidden label is given away by the next frame.
    """
    random = np.random.default_rng(settings.seed)
    sample = _sample(rows, random)
    if len(sample) < 2:
        return dict(photos=len(sample), held_out=None, hidden_classes=None, held_out_sites=None)
    means = unit_length(class_sums(rows.features, rows.bursts, rows.bursts.max() + 1))
    features, given, known = means[rows.bursts[sample]], rows.given[sample], rows.known
    # Labels that answer questions are the hardest cases, so they say little about the others.
    is_testable = ~np.isin(sample, chosen)
    model = CategoryDiscovery(
        settings.method,
        random_state=settings.seed,
        max_classes=settings.max_classes,
        warm_start=True,
    )

    def fit(labels: np.ndarray) -> np.ndarray:
        kept = np.unique(labels[labels >= 0])
        room = len(kept) + int((labels < 0).sum())
        model.set_params(n_classes=settings.classes and min(settings.classes, room))
        columns = fit_quietly(
            model, features, labels, np.arange(len(labels)), Start([-1] * len(labels))
        )
        return np.concatenate([kept, len(known) + np.arange(model.n_classes_ - len(kept))])[columns]

    return {
        "photos": len(sample),
        "held_out": held_out_labels(fit, given, known, random, is_testable),
        "hidden_classes": hidden_classes(fit, given, known, random),
        "held_out_sites": None
        if sites is None
        else held_out_sites(fit, given, known, sites[sample], is_testable),
    }


def held_out_labels(
    fit: Fit,
    given: np.ndarray,
    known: list[str],
    random: np.random.Generator,
    is_testable: np.ndarray | bool = True,
) -> dict[str, Any] | None:
    """Hide a part of each class's labels at a time, and see where those photos end up."""
    # Where labels are few, the model would do clearly worse without a whole quarter of them.
    count = int(np.clip(2 * ENOUGH_HELD_OUT // max((given >= 0).sum(), 1), FOLDS, MOST_FOLDS))
    folds = np.full(len(given), -1)
    for label in range(len(known)):
        members = random.permutation(np.flatnonzero((given == label) & is_testable))
        if (given == label).sum() > 1:  # a class must keep a label
            folds[members] = (np.arange(len(members)) + (folds >= 0).sum()) % count
    return _hold_out(fit, given, known, folds, is_testable)


def held_out_sites(
    fit: Fit, given: np.ndarray, known: list[str], sites: np.ndarray, is_testable: np.ndarray
) -> dict[str, Any] | None:
    """Hide all labels of a quarter of the ``sites [N]`` at a time, as if those had none."""
    numbers, counts = np.unique(sites[given >= 0], return_counts=True)
    fold_of_site = np.full(sites.max() + 1, -1)
    fold_of_site[numbers[np.argsort(-counts, kind="stable")]] = np.arange(len(numbers)) % FOLDS
    folds = np.where(given >= 0, fold_of_site[sites], -1)
    # A class that was labelled only at the hidden sites cannot come back under its name.
    spread = np.array([len(set(folds[given == label])) > 1 for label in range(len(known))])
    check = _hold_out(fit, given, known, folds, is_testable & spread[given])
    return check and {**check, "sites": len(numbers)}


def _hold_out(
    fit: Fit, given: np.ndarray, known: list[str], folds: np.ndarray, is_scored: np.ndarray | bool
) -> dict[str, Any] | None:
    found = np.full(len(given), -1)
    for fold in np.unique(folds[(folds >= 0) & is_scored]):
        if (found >= 0).sum() < ENOUGH_HELD_OUT:
            scored = (folds == fold) & is_scored
            found[scored] = fit(np.where(folds == fold, -1, given))[scored]
    truth, found = given[found >= 0], found[found >= 0]
    if not len(truth):
        return None
    interval = binomtest(int((truth == found).sum()), len(truth)).proportion_ci(method="wilson")
    return {
        "photos": len(truth),
        "accuracy": _percent(np.mean(truth == found)),
        "range": [_percent(interval.low), _percent(interval.high)],
        "put_in_new_group": _percent(np.mean(found >= len(known))),
        "classes": _by_class(truth, truth == found, known),
    }


def hidden_classes(
    fit: Fit, given: np.ndarray, known: list[str], random: np.random.Generator
) -> dict[str, Any] | None:
    """Hide whole classes, a third at a time. A photo is found again if it is in the one new group
    that is matched to its class, so both a split class and two classes in one group count against.
    """
    counts = np.bincount(given[given >= 0], minlength=len(known))
    candidates = random.permutation(np.flatnonzero(counts >= LEAST_LABELS_TO_HIDE))
    if not len(candidates) or len(known) < 2:
        return None
    again, in_new = np.zeros((2, len(given)), dtype=bool)
    for hidden in np.array_split(candidates, min(HIDING_ROUNDS, len(candidates))):
        rows = np.isin(given, hidden)
        found = fit(np.where(rows, -1, given))
        in_new |= rows & (found >= len(known))
        table = np.zeros((len(known), max(found.max() + 1, len(known))), dtype=int)
        np.add.at(table, (given[rows], found[rows]), 1)
        matched = linear_sum_assignment(table[hidden, len(known) :], maximize=True)
        for label, group in zip(hidden[matched[0]], len(known) + matched[1], strict=True):
            # A group that is mostly some other labelled class's has not found this one.
            if 2 * table[label, group] > table[:, group].sum():
                again |= (given == label) & (found == group)
    tested = np.isin(given, candidates)
    return {
        "photos": int(tested.sum()),
        "accuracy": _percent(again[tested].mean()),
        "put_in_new_group": _percent(in_new[tested].mean()),
        "classes": _by_class(given[tested], again[tested], known),
    }


def _sample(rows: Rows, random: np.random.Generator) -> np.ndarray:
    """Draw one row of each burst, a labelled one if it has any. Rare classes come first."""
    by_label_first = np.argsort(rows.given < 0, kind="stable")
    distinct = np.unique(rows.bursts[by_label_first], return_index=True)[1]
    order = random.permutation(by_label_first[distinct])
    labelled, unlabelled = order[rows.given[order] >= 0], order[rows.given[order] < 0]
    rank = np.zeros(len(labelled))
    for label in range(len(rows.known)):
        members = rows.given[labelled] == label
        rank[members] = np.minimum(np.arange(members.sum()), 10)
    room = max(SAMPLE_ROWS // 3, SAMPLE_ROWS - len(unlabelled))
    labelled = labelled[np.argsort(rank, kind="stable")][:room]
    return np.sort(np.concatenate([labelled, unlabelled[: SAMPLE_ROWS - len(labelled)]]))


def _by_class(truth: np.ndarray, right: np.ndarray, known: list[str]) -> dict[str, Any]:
    return {
        known[label]: {"photos": int(count), "accuracy": _percent(right[truth == label].mean())}
        for label, count in zip(*np.unique(truth, return_counts=True), strict=True)
    }


def _percent(share: float | np.floating) -> float:
    return round(100 * float(share), 1)
