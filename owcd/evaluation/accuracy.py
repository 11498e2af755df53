"""Accuracy on known, novel and all classes, under the field's three protocols."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from owcd.errors import OwcdError, suggest
from owcd.ops.matching import matched_hits

PROTOCOLS = ("gcd", "trssl", "orca")


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise OwcdError(f"There is no protocol '{protocol}'. {suggest(protocol, PROTOCOLS)}")


def open_world_accuracy(
    y_true: ArrayLike, y_pred: ArrayLike, known_classes: Iterable[int] | int, protocol: str = "gcd"
) -> dict[str, float]:
    """Return ``all``, ``known`` and ``novel`` accuracy in percent; NaN for a part with no rows.

    ``all`` always comes from one Hungarian matching of clusters to classes.

    Args:
        known_classes: Their ids, or a count n that stands for 0 to n-1.
        protocol: ``gcd`` reads known and novel accuracy off that matching too. The others take
            plain accuracy on known classes and match the novel ones anew: under ``trssl`` a
            novel row predicted as a known class is wrong, under ``orca`` it may be matched.
    """
    check_protocol(protocol)
    truth, predicted = np.asarray(y_true), np.asarray(y_pred)
    if truth.ndim != 1 or truth.shape != predicted.shape:
        raise OwcdError(
            f"Expected one prediction for each true label, not the shapes {predicted.shape} "
            f"and {truth.shape}."
        )
    ids = range(known_classes) if isinstance(known_classes, int | np.integer) else known_classes
    known_ids = np.asarray(list(ids))
    known = np.isin(truth, known_ids)
    hits = matched_hits(truth, predicted)
    if protocol == "gcd":
        known_hits, novel_hits = hits[known], hits[~known]
    else:
        known_hits = truth[known] == predicted[known]
        matchable = ~known & ~np.isin(predicted, known_ids) if protocol == "trssl" else ~known
        novel_hits = np.zeros(len(truth), dtype=bool)
        novel_hits[matchable] = matched_hits(truth[matchable], predicted[matchable])
        novel_hits = novel_hits[~known]
    return {"all": percent(hits), "known": percent(known_hits), "novel": percent(novel_hits)}


def long_tail_accuracy(
    truth: np.ndarray, predicted: np.ndarray, num_known: int, class_sizes: np.ndarray
) -> dict[str, dict[str, float]]:
    """Return accuracies in which large classes cannot hide small ones, under one matching.

    ``balanced`` is the mean over classes. ``known_by_size`` and ``novel_by_size`` score the rows
    of the ``many``, ``medium`` and ``few`` classes as BaCon does (Bai et al., NeurIPS 2023), by
    their ``class_sizes`` [K] in the training data. Rows whose truth is -1 are left out.
    """
    truth, predicted = truth[truth >= 0], predicted[truth >= 0]
    hits, classes = matched_hits(truth, predicted), np.arange(len(class_sizes))
    parts = {"all": classes, "known": classes[:num_known], "novel": classes[num_known:]}
    recalls = {label: percent(hits[truth == label]) for label in np.unique(truth)}
    scores: dict[str, dict[str, float]] = {"balanced": {}}
    for name, part in parts.items():
        present = [recalls[label] for label in part if label in recalls]
        scores["balanced"][name] = sum(present) / len(present) if present else math.nan
    for name in ("known", "novel"):
        scores[f"{name}_by_size"] = {
            size: percent(hits[np.isin(truth, parts[name][is_member])])
            for size, is_member in _thirds(class_sizes[parts[name]]).items()
        }
    return scores


def _thirds(sizes: np.ndarray) -> dict[str, np.ndarray]:
    """Say which classes [K] are larger than the one a third down the ranking, and so on."""
    ranked = np.append(np.sort(sizes)[::-1], 0)
    # BaCon cuts five classes at the second and the third.
    upper, lower = ranked[len(sizes) // 3], ranked[2 if len(sizes) == 5 else 2 * len(sizes) // 3]
    return {
        "many": sizes > upper,
        "medium": (sizes <= upper) & (sizes >= lower),
        "few": sizes < lower,
    }


def percent(hits: np.ndarray) -> float:
    return 100 * int(hits.sum()) / len(hits) if len(hits) else math.nan
