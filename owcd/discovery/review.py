"""Choose what the user should look at: typical and borderline photos, and doubtful labels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from owcd.discovery.browsing import CLEAR_DOUBT
from owcd.discovery.decisions import Outcome
from owcd.discovery.predictions import FITS_NO_CLASS, Prediction
from owcd.discovery.rows import Rows, unit_length

NEIGHBOURS = 10
PEERS = 2
MOST_TO_LABEL = 24


class Profile(NamedTuple):
    """A known class or a new group. The lists hold rows."""

    photos: int
    typical: list[int]
    borderline: list[int]
    nearest_known: str
    similarity: float


class Suspect(NamedTuple):
    row: int
    looks_like: int  # a class or group
    agreement: float  # from 0 to 1, how much speaks for that one


def class_sums(features: np.ndarray, assigned: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of each class's unit features: ``[N,D], [N] -> [count,D]``."""
    sums = np.zeros((count, features.shape[1]), features.dtype)
    np.add.at(sums, assigned, unit_length(features))
    return sums


def profile_classes(
    rows: Rows, membership: np.ndarray, num_typical: int, num_borderline: int
) -> list[Profile]:
    """Describe each column of ``membership [N,K]``."""
    assigned, unit = membership.argmax(axis=1), unit_length(rows.features)
    centres = unit_length(class_sums(unit, assigned, membership.shape[1]))
    closeness = np.einsum("nd,nd->n", unit, centres[assigned])
    first_copy = np.zeros(len(unit), dtype=bool)
    keys = [f"{content} {index}" for content, index in zip(rows.hashes, assigned, strict=True)]
    first_copy[np.unique(keys, return_index=True)[1]] = True
    profiles = []
    for index, centre in enumerate(centres):
        members = np.flatnonzero((assigned == index) & first_copy)
        # The user knows the photos that he labelled: show those that were added to them.
        added = members[rows.given[members] < 0]
        shown = added if len(added) >= num_typical else members
        ranked = shown[np.argsort(-closeness[shown], kind="stable")]
        # Spread over the central half, since the very nearest are often one burst of shots.
        central = ranked[: max(num_typical, len(ranked) // 2)]
        places = np.linspace(0, len(central) - 1, min(num_typical, len(central)), dtype=int)
        typical = central[places]
        rest = np.setdiff1d(added, typical)
        doubt = np.lexsort((closeness[rest], membership[rest, index].round(2)))
        others = [other for other in range(len(rows.known)) if other != index]
        nearest = max(others, key=lambda other: centres[other] @ centre, default=None)
        profiles.append(
            Profile(
                int((assigned == index).sum()),
                typical.tolist(),
                rest[doubt[:num_borderline]].tolist(),
                "" if nearest is None else rows.known[nearest],
                0.0 if nearest is None else round(float(centres[nearest] @ centre), 2),
            )
        )
    return profiles


def suspect_labels(rows: Rows, assigned: np.ndarray, outcomes: Sequence[Outcome]) -> list[Suspect]:
    """Find given labels that both a photo's neighbours and the class centres speak against.

    This serves a model that owcd 0.1.0 fitted, which has no doubts of its own.
    """
    unit = unit_length(rows.features)
    sums = class_sums(unit, assigned, len(outcomes))
    centres = unit_length(sums)
    labels = np.unique([outcome.label for outcome in outcomes], return_inverse=True)[1]
    sizes = np.bincount(labels[assigned], minlength=len(outcomes))
    labelled = np.flatnonzero((rows.given >= 0) & (sizes[labels[assigned]] > 2))
    suspects = []
    for batch in gen_batches(len(labelled), 256) if len(labelled) else ():
        for row, similarity in zip(labelled[batch], unit[labelled[batch]] @ unit.T, strict=True):
            own = assigned[row]
            similarity[row] = -np.inf
            count = min(NEIGHBOURS, sizes[labels[own]] - 1)
            near = assigned[np.argpartition(-similarity, count - 1)[:count]]
            rival = np.bincount(near).argmax()
            agreement = np.mean(labels[near] == labels[rival])
            if agreement >= 0.7 and np.mean(labels[near] == labels[own]) <= 0.2:
                without_it = unit_length(sums[own] - unit[row])
                # A class may have a rare look, and then the user has labelled others like it.
                peers = labelled[np.argsort(-similarity[labelled])[:PEERS]]
                has_peer = (assigned[peers[peers != row]] == own).any()
                if not has_peer and unit[row] @ centres[rival] > unit[row] @ without_it:
                    suspects.append(Suspect(int(row), int(rival), float(agreement)))
    return sorted(suspects, key=lambda suspect: -suspect.agreement)


def doubted_labels(
    rows: Rows, doubt: np.ndarray, alone: Callable[[np.ndarray], np.ndarray], labels: Sequence[str]
) -> list[Suspect]:
    """Return the given labels that the other labels speak clearly against, the worst first.

    ``doubt [N]`` is the model's, and ``alone`` gives rows' probabilities of its ``labels [K]``.
    """
    doubted = np.flatnonzero((rows.given >= 0) & (doubt > CLEAR_DOUBT))
    if not len(doubted):
        return []
    doubted = doubted[np.argsort(-doubt[doubted], kind="stable")]
    suspects = []
    for row, shares in zip(doubted, alone(doubted), strict=True):
        own = rows.given[row]
        rival = int(np.where(np.arange(len(shares)) == own, -1, shares).argmax())
        if labels[rival] != labels[own]:  # a group may have been added to this very class
            suspects.append(Suspect(int(row), rival, float(shares[rival])))
    return suspects


def worth_labelling(
    rows: Rows,
    predictions: Sequence[Prediction],
    profiles: Sequence[Profile],
    outcomes: Sequence[Outcome],
    suggested: Sequence[int] | None = None,
) -> list[tuple[int, str]]:
    """Return the ``suggested`` rows with reasons. By default they are the unsure ones."""
    if suggested is None:
        unsure = [row for row, each in enumerate(predictions) if each.unsure]
        suggested = [
            *(each.typical[0] for each in profiles[len(rows.known) :] if each.typical),
            *sorted(unsure, key=lambda row: predictions[row].confidence),
        ]
    unnamed = {outcome.label for outcome in outcomes if outcome.label == outcome.group}
    chosen: dict[str, tuple[int, str]] = {}
    for row in suggested:
        prediction = predictions[row]
        if prediction.fits_no_class:
            reason = FITS_NO_CLASS
        elif prediction.unsure:
            reason = f"{prediction.label}, but {prediction.note}"
        elif prediction.label in unnamed:
            reason = f"stands for {prediction.label}"
        else:
            reason = f"{prediction.label}, but unlike those that have a label"
        if prediction.label and prediction.kind != "given":
            chosen.setdefault(rows.hashes[row], (row, reason))
    return list(chosen.values())[:MOST_TO_LABEL]
