"""Choose the photos that the report shows: typical and borderline ones, and those to label."""

from typing import NamedTuple

import numpy as np

from owcd.discovery.edits.decisions import Outcome
from owcd.discovery.fit.rows import class_sums, unit_length
from owcd.discovery.table import Table

CONTACT_PHOTOS = 1200  # in all contact sheets together, which bounds the report's size
MOST_TO_LABEL = 24


class Profile(NamedTuple):
    """A known class or a new group. The lists hold rows."""

    outcome: Outcome
    photos: int
    typical: list[int]
    borderline: list[int]
    nearest_known: str
    similarity: float


class Profiles(NamedTuple):
    classes: list[Profile]  # K: today's known classes, and then the model's groups
    assigned: np.ndarray  # [N], among those
    centres: np.ndarray  # [K,D]


def _outcomes(table: Table) -> list[Outcome]:
    """Return today's classes, the model's groups, and then whatever else holds a photo."""
    usual = [*table.outcomes.values()][: len(table.names) + len(table.state.grouping.groups)]
    placed = sorted({*table.given.values(), *table.revived.values()})
    return list(dict.fromkeys([*usual, *table.columns, *map(table.outcome_of, placed)]))


def place_of_column(table: Table) -> np.ndarray:
    """Return each column's place ``[K]`` among the profiles."""
    outcomes = _outcomes(table)
    return np.array([outcomes.index(outcome) for outcome in table.columns])


def profile_classes(table: Table, features: np.ndarray) -> Profiles:
    outcomes, known = _outcomes(table), table.names
    place = {outcome: at for at, outcome in enumerate(outcomes)}
    assigned = place_of_column(table)[table.model.columns]
    for row, given in (table.revived | table.given_rows).items():
        assigned[row] = place[table.outcome_of(given)]
    each = int(np.clip(CONTACT_PHOTOS // len(outcomes), 2, 16))
    num_typical, has_class = (each + 1) // 2, table.is_given & (assigned < len(known))
    centres = unit_length(class_sums(features, assigned, len(outcomes)))
    closeness = np.einsum("nd,nd->n", unit_length(features), centres[assigned])
    first_copy = np.zeros(len(features), dtype=bool)
    keys = [f"{photo} {index}" for photo, index in zip(table.catalogue.ids, assigned, strict=True)]
    first_copy[np.unique(keys, return_index=True)[1]] = True
    profiles = []
    for index, (outcome, centre) in enumerate(zip(outcomes, centres, strict=True)):
        members = np.flatnonzero((assigned == index) & first_copy)
        # The user knows the photos that he labelled: show those that were added to them.
        added = members[~has_class[members]]
        shown = added if len(added) >= num_typical else members
        ranked = shown[np.argsort(-closeness[shown], kind="stable")]
        # Spread over the central half, since the very nearest are often one burst of shots.
        central = ranked[: max(num_typical, len(ranked) // 2)]
        typical = central[
            np.linspace(0, len(central) - 1, min(num_typical, len(central)), dtype=int)
        ]
        rest = np.setdiff1d(added, typical)
        doubt = np.lexsort((closeness[rest], table.model.sureness[rest].round(2)))
        others = [
            at for at, name in enumerate(known) if at != index and name not in table.discarded
        ]
        nearest = max(others, key=lambda other: centres[other] @ centre, default=None)
        profiles.append(
            Profile(
                outcome=outcome,
                photos=int((assigned == index).sum()),
                typical=typical.tolist(),
                borderline=rest[doubt[: each // 2]].tolist(),
                nearest_known="" if nearest is None else known[nearest],
                similarity=0.0 if nearest is None else round(float(centres[nearest] @ centre), 2),
            )
        )
    return Profiles(profiles, assigned, centres)


def worth_labelling(table: Table, suggested: np.ndarray) -> list[tuple[int, str]]:
    """Return the first of the ``suggested`` rows, each with the reason."""
    chosen: dict[str, tuple[int, str]] = {}
    for index in suggested[: 4 * MOST_TO_LABEL].tolist():  # some may be discarded
        row = table.sorted_rows[index]
        if row.fits_no_class:
            reason = row.note
        elif row.unsure:
            reason = f"{row.label}, but {row.note}"
        elif row.label in table.members:
            reason = f"stands for {row.label}"
        else:
            reason = f"{row.label}, but unlike those that have a label"
        if row.label:
            chosen.setdefault(table.catalogue.ids[index], (index, reason))
    return list(chosen.values())[:MOST_TO_LABEL]
