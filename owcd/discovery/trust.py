"""Estimate how far the result can be trusted, by hiding some of the user's own labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.grouping import Rows

SAMPLE_ROWS = 3000  # each check fits again, so it does so on a sample
FOLDS = 4
ENOUGH_HELD_OUT = 300
HIDING_ROUNDS = 3
LEAST_LABELS_TO_HIDE = 3

Fit = Callable[[np.ndarray], np.ndarray]  # labels [N] -> classes [N], new ones after the known


def check_trust(rows: Rows, method: str, classes: int | None, seed: int) -> dict[str, Any]:
    """Return both checks' figures, in percent. One that has too few labels to go on is None."""
    random = np.random.default_rng(seed)
    sample = _sample(rows, random)
    features, given = rows.features[sample], rows.given[sample]

    def fit(labels: np.ndarray) -> np.ndarray:
        kept = np.unique(labels[labels >= 0])
        count = classes and min(classes, len(kept) + int((labels < 0).sum()))
        model = CategoryDiscovery(method, count, seed).fit(features, labels)
        new = len(rows.known) + np.arange(model.n_classes_ - len(kept))
        return np.concatenate([kept, new])[model.membership_.argmax(axis=1)]

    return {
        "photos": len(sample),
        "held_out": held_out_labels(fit, given, rows.known, random),
        "hidden_classes": hidden_classes(fit, given, rows.known, random),
    }


def held_out_labels(
    fit: Fit, given: np.ndarray, known: list[str], random: np.random.Generator
) -> dict[str, Any] | None:
    """Hide a quarter of each class's labels at a time, and see where those photos end up."""
    folds = np.full(len(given), -1)
    for label in range(len(known)):
        members = random.permutation(np.flatnonzero(given == label))
        if len(members) > 1:  # a class must keep a label
            folds[members] = (np.arange(len(members)) + (folds >= 0).sum()) % FOLDS
    found = np.full(len(given), -1)
    for fold in np.unique(folds[folds >= 0]):
        if (found >= 0).sum() < ENOUGH_HELD_OUT:
            found[folds == fold] = fit(np.where(folds == fold, -1, given))[folds == fold]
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
    """Draw rows without copies, which would give a hidden label away. Rare classes come first."""
    by_label_first = np.argsort(rows.given < 0, kind="stable")
    distinct = np.unique(np.array(rows.hashes)[by_label_first], return_index=True)[1]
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
