"""Measures of how training is going. Rows whose truth is -1 are left out of those that need it."""

import math
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from owcd.evaluation.accuracy import percent
from owcd.ops.matching import match_clusters, matched_hits


def classes_in_use(predicted: np.ndarray, num_classes: int) -> int:
    """Count the classes that get at least a twentieth of an even share of the rows [N]."""
    counts = np.bincount(predicted, minlength=num_classes)
    return int((counts >= max(len(predicted) / num_classes / 20, 1)).sum())


def describe_collapse(predicted: np.ndarray, num_classes: int, num_known: int) -> str | None:
    """Say in words if the predictions [N] have collapsed onto a few classes."""
    in_use = classes_in_use(predicted, num_classes)
    largest = np.bincount(predicted).max() / len(predicted)
    advice = "Try a lower learning rate, a stronger entropy term or a longer run."
    if 2 * in_use <= min(num_classes, len(predicted)) or (largest > 0.9 and num_classes > 2):
        return (
            f"The model has collapsed: it uses {in_use} of {num_classes} classes, and the largest "
            f"holds {largest:.0%} of the unlabelled rows. {advice}"
        )
    if num_classes > num_known and (predicted < num_known).all():
        return f"The model has collapsed onto the known classes: no row is in a new one. {advice}"
    return None


def pseudo_label_quality(truth: np.ndarray, pseudo_labels: np.ndarray) -> dict[str, Any]:
    """Score pseudo-labels [N] under one matching, overall and for each true class.

    ``pseudo_label_kl`` is KL(their class distribution || the true one), in nats. A cluster that
    matches no class counts towards the class that most of its rows have.
    """
    rows = (truth >= 0) & (pseudo_labels >= 0)
    if not rows.any():
        return {}
    truth, pseudo_labels = truth[rows], pseudo_labels[rows]
    hits = matched_hits(truth, pseudo_labels)
    mapping = match_clusters(truth, pseudo_labels)
    found = np.zeros(truth.max() + 1)
    for cluster in np.unique(pseudo_labels).tolist():
        members = truth[pseudo_labels == cluster]
        found[mapping.get(cluster, np.bincount(members).argmax())] += len(members)
    used = found > 0
    divergence = (found[used] * np.log(found[used] / np.bincount(truth)[used])).sum() / len(truth)
    return {
        "pseudo_label_accuracy": percent(hits),
        "pseudo_label_accuracy_per_class": [
            percent(hits[truth == label]) for label in range(truth.max() + 1)
        ],
        "pseudo_label_kl": float(divergence),
    }


def subclass_purity(truth: np.ndarray, fine: np.ndarray) -> dict[str, Any]:
    """Return the share of each ``fine`` cluster [N] that its commonest class takes."""
    truth, fine = truth[truth >= 0], fine[truth >= 0]
    if not len(truth):
        return {}
    counts = np.zeros((fine.max() + 1, truth.max() + 1))
    np.add.at(counts, (fine, truth), 1)
    return {
        "subclass_accuracy": float(100 * counts.max(1).sum() / len(truth)),
        "subclass_accuracy_per_cluster": [
            float(100 * row.max() / row.sum()) if row.any() else math.nan for row in counts
        ],
    }


def separation_accuracy(truth: np.ndarray, scores: np.ndarray, num_known: int) -> dict[str, float]:
    """Return how often a PU head's ``scores`` [N] fall on the right side of 0.5."""
    known, says_known = truth[truth >= 0] < num_known, scores[truth >= 0] > 0.5
    return {
        "pu_accuracy": percent(known == says_known),
        "pu_known_accuracy": percent(says_known[known]),
        "pu_novel_accuracy": percent(~says_known[~known]),
    }


def separation_quality(truth: np.ndarray, scores: np.ndarray, num_known: int) -> dict[str, float]:
    """Judge apart how a PU head's ``scores`` [N] order the rows, and where they draw the line."""
    known, scores = truth[truth >= 0] < num_known, scores[truth >= 0]
    can_rank = known.any() and not known.all() and np.isfinite(scores).all()
    return {
        "pu_auroc": float(roc_auc_score(known, scores)) if can_rank else math.nan,
        "pu_known_share": percent(scores > 0.5) / 100,
        "true_prior": percent(known) / 100,
    }


def neural_collapse(
    truth: np.ndarray, predicted: np.ndarray, features: np.ndarray, prototypes: np.ndarray
) -> dict[str, float]:
    """Return the measures of TRAILER's supplement (B.7), from ``features`` [N,D].

    Class means are centred on their own mean and normalised. ``equiangularity`` is the standard
    deviation of their pairwise cosines, and ``maximal_separation`` the mean of cosine + 1/(K-1).
    Centring alone brings that mean close to 0, so ``absolute_separation`` averages its absolute
    value instead. All three are 0 on a simplex ETF. ``etf_alignment`` is the mean cosine between
    a class's centred mean and its matched row of ``prototypes`` [K,D].
    """
    known_truth = truth >= 0
    classes = np.unique(truth[known_truth])
    if len(classes) < 2:
        return {}
    means = np.stack([features[truth == label].mean(0) for label in classes]).astype(float)
    centred = _unit(means - means.mean(0))
    cosines = (centred @ centred.T)[~np.eye(len(classes), dtype=bool)]
    shifted = cosines + 1 / (len(classes) - 1)
    mapping = match_clusters(truth[known_truth], predicted[known_truth])
    matched_means = centred[np.searchsorted(classes, list(mapping.values()))]
    return {
        "equiangularity": float(cosines.std()),
        "maximal_separation": float(shifted.mean()),
        "absolute_separation": float(np.abs(shifted).mean()),
        "etf_alignment": float((matched_means * _unit(prototypes)[list(mapping)]).sum(1).mean()),
    }


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
