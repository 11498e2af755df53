"""Choose the rows whose labels would teach the most.

First comes the most typical row of each new class, since one answer names it. Then come close
calls, each chosen for how many other close calls its answer would settle, in turn with the rows
that fit no known class. Those are where a rare class hides.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.kernel import RIDGE, KnownClasses

CANDIDATES = 800  # the closest calls, among which the first questions are chosen
WEIGHED = 150  # questions that are chosen one by one; the others follow by closeness alone
MARGIN_SCALE = 4
MOST_STRAYS, STRAYS_PER_CALL = 20, 3


def order_questions(
    geometry: Geometry, labels: Tensor, membership: Tensor, known: KnownClasses
) -> Tensor:
    """Return all rows without ``labels [N]``, the most useful to label first."""
    best_two = F.pad(known.scores, (0, 2)).topk(2).values
    closeness = (MARGIN_SCALE * (best_two[:, 1] - best_two[:, 0])).exp()
    # Without labels all calls are equally close, and a random sample stands for them best.
    shuffled = torch.from_numpy(np.random.default_rng(0).permutation(len(labels)))
    open_rows = shuffled[labels[shuffled] < 0]
    ranked = open_rows[closeness[open_rows].argsort(descending=True, stable=True)]

    typical = _typical_of_new_classes(geometry, membership.argmax(dim=1), int(labels.max()) + 1)
    candidates = _without_repeats(typical[:WEIGHED], ranked[:CANDIDATES])
    covariance = known.covariance(geometry.features[candidates], geometry.directions[candidates])
    weighed = _most_settling(covariance.numpy(), closeness[candidates].numpy(), len(typical))
    close_calls = candidates[weighed][len(typical) :]
    # That a row fits no class says little until the classes have many labels.
    usual_labels = int((labels >= 0).sum()) // max(1, known.scores.shape[1])
    strays = _fitting_nothing(geometry, known, open_rows)[: min(MOST_STRAYS, usual_labels // 2)]
    turns = torch.cat([torch.arange(len(strays)), STRAYS_PER_CALL * torch.arange(len(close_calls))])
    mixed = torch.cat([strays, close_calls])[turns.argsort(stable=True)]
    return _without_repeats(typical, mixed, ranked)


def _fitting_nothing(geometry: Geometry, known: KnownClasses, rows: Tensor) -> Tensor:
    """Return those of ``rows`` that score least for all classes, and lie far from every label."""
    if not known.scores.shape[1] or not len(rows):
        return rows[:0]
    rows = rows[known.scores[rows].norm(dim=1).argsort(stable=True)[:CANDIDATES]]
    nearness = known.kernel.compare(geometry.features[rows], geometry.directions[rows]).amax(dim=1)
    return rows[(known.scores[rows].norm(dim=1) * nearness).argsort(stable=True)]


def _typical_of_new_classes(geometry: Geometry, classes: Tensor, num_known: int) -> Tensor:
    """Return one row of each new class that has any, from the largest class down."""
    rows = ((geometry.typicality(classes) == 1) & (classes >= num_known)).nonzero().flatten()
    return rows[classes.bincount()[classes[rows]].argsort(descending=True, stable=True)]


def _most_settling(covariance: np.ndarray, closeness: np.ndarray, num_fixed: int) -> list[int]:
    """Choose among candidates with that ``covariance [C, C]``, after the first ``num_fixed``.

    An answer moves each other candidate's score by their covariance over its own variance. The
    squares of those moves are summed, weighted by ``closeness [C]``. Each choice then takes its
    part out of the covariance, so that the next one differs from it.
    """
    covariance, closeness = covariance.astype(np.float64), closeness.astype(np.float64)
    squares, variances = np.square(covariance) @ closeness, covariance.diagonal() + RIDGE
    taken = np.zeros((min(WEIGHED, len(closeness)), len(closeness)))  # one factor for each choice
    chosen: list[int] = []
    for step in range(len(taken)):
        gains = closeness * squares / np.square(variances)
        gains[chosen] = -np.inf
        best = step if step < num_fixed else int(gains.argmax())
        chosen.append(best)
        earlier = taken[:step]
        column = covariance[best] - earlier[:, best] @ earlier
        squares -= closeness[best] * np.square(column)
        closeness[best] = 0
        taken[step] = factor = column / np.sqrt(variances[best])
        weighted = factor * closeness
        product = covariance @ weighted - (earlier @ weighted) @ earlier
        squares += factor * (factor * (factor @ weighted) - 2 * product)
        variances = np.maximum(variances - np.square(factor), RIDGE)
    return chosen


def _without_repeats(*rows: Tensor) -> Tensor:
    joined = torch.cat(rows)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]
