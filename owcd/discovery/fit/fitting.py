"""Fit the estimator so that groups keep their ids, and settled groups their photos."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.edits import Given
from owcd.discovery.edits.decisions import unused_group_ids
from owcd.discovery.fit.bursts import BurstFinder
from owcd.discovery.fit.rows import Rows, fingerprint, given_classes, pinned_rows
from owcd.discovery.fit.start import find_start
from owcd.discovery.store.state import Grouping, Marks, Model, Start
from owcd.discovery.table import LEAST_DOUBT, Table
from owcd.errors import OwcdWarning
from owcd.estimator.methods import stored_method

LONG_FIT = 5000  # photos, from which on each step of a fit is shown
LEAST_TYPICALITY = 0.02  # below it, a photo fits no class


class Fitter:
    """Keeps what it has learned of these ``features [N,D]``, so that a further fit is quick."""

    def __init__(self, features: np.ndarray, say: Callable[[str], None]) -> None:
        self.features, self._say, self._bursts = features, say, BurstFinder(features)
        verbose = len(features) >= LONG_FIT and (lambda step: say(f"  {step}"))
        self._estimator = CategoryDiscovery(warm_start=True, verbose=verbose)

    def fit(self, table: Table) -> tuple[Grouping, Model]:
        stored_method(table.settings.method)
        self._say("Finding the classes")
        given, last, now = given_classes(table), table.state.grouping, fingerprint(table)
        bursts, found = np.arange(len(given)), None
        if table.settings.find_bursts:
            bursts, found = self._bursts.find(table.catalogue, given)
        rows = Rows(self.features, table.known, given, bursts)

        start, present = find_start(table), set(table.catalogue.ids)
        if now == last.fingerprint and not table.state.model and _can_repeat(last, start):
            # The model was deleted. Repeating its fit is of use only if that gives the same groups.
            before = [present.intersection(table.members[group]) for group in last.groups]
            if self._find_groups(table, rows, last) == before:
                return last, self._model(table)
        fixed = [*pinned_rows(table), *start.kept]
        grouping = Grouping(now, start=start, bursts=found, **_counts(table, fixed))
        photos = self._find_groups(table, rows, grouping)
        groups = [*fixed, *inherit_ids(photos[len(fixed) :], table)]
        members = dict(table.members)
        for group, own in zip(groups, photos, strict=True):
            absent = set(members.get(group, ())) - present  # they may come back
            members[group] = sorted(own | absent)
        return replace(grouping, groups=groups, members=members), self._model(table)

    def _find_groups(self, table: Table, rows: Rows, grouping: Grouping) -> list[set[str]]:
        """Fit, and return the ids of each group's photos. The settled groups come first."""
        targets = rows.given.copy()
        for index, pinned in enumerate(pinned_rows(table).values(), len(rows.known)):
            targets[pinned] = index
        self._estimator.set_params(
            method=table.settings.method,
            n_classes=grouping.count,
            max_classes=grouping.most,
            random_state=table.settings.seed,
        )
        assigned = fit_quietly(self._estimator, rows.features, targets, rows.bursts, grouping.start)
        ids, columns = np.array(table.catalogue.ids), range(self._estimator.n_classes_)
        return [set(ids[assigned == each].tolist()) for each in columns[len(rows.known) :]]

    def _model(self, table: Table) -> Model:
        model = Model(table.known, table.catalogue.ids, table.taught, self._estimator.to_arrays())
        return marked(model, self.features, self._estimator)


def fit_quietly(
    estimator: CategoryDiscovery,
    features: np.ndarray,
    labels: np.ndarray,
    bursts: np.ndarray,
    start: Start,
) -> np.ndarray:
    """Return each row's column ``[N]``. The summary warns of too high a count, not Python."""
    with warnings.catch_warnings(action="ignore", category=OwcdWarning):
        estimator.fit(features, labels, bursts, earlier=start.earlier, kept=[*start.kept.values()])
    return estimator.membership_.argmax(axis=1)


def marked(model: Model, features: np.ndarray, warm: CategoryDiscovery | None = None) -> Model:
    """The ``warm`` estimator that the model came from is quicker at this."""
    estimator, rival = (
        warm or CategoryDiscovery.from_arrays(model.arrays),
        np.full(len(features), -1),
    )
    if len(doubted := np.flatnonzero(estimator.label_doubt_ > LEAST_DOUBT)):
        alone = estimator.predict_proba(features[doubted])
        rival[doubted] = np.where(estimator.membership_[doubted] == 1, -1, alone).argmax(axis=1)
    return replace(model, marks=Marks(estimator.score_samples(features) < LEAST_TYPICALITY, rival))


def inherit_ids(found: Sequence[set[str]], table: Table) -> list[str]:
    """Give each found group the id of the earlier one with which it shares most, or a fresh id.

    An id passes on only if the smaller of the two lies mostly within the other, and is never reused
    for other photos.
    """
    members, present, model = table.members, set(table.catalogue.ids), table.state.model
    earlier = [group for group in members if group not in table.settled]
    seen = set(model.ids if model else ()).union(*members.values())
    found = [photos & seen for photos in found]
    overlap = np.zeros((len(found), len(earlier)))
    for column, group in enumerate(earlier):
        before = present.intersection(members[group])
        weight = 2 if group in table.state.grouping.groups else 1
        for row, photos in enumerate(found):
            if (shared := len(photos & before)) > min(len(photos), len(before)) / 2:
                overlap[row, column] = weight * shared / len(photos | before)
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    inherited = {row: earlier[column] for row, column in pairs if overlap[row, column]}
    fresh = unused_group_ids({*members, *(name.casefold() for name in table.known)})
    return [inherited.get(row) or next(fresh) for row in range(len(found))]


def _can_repeat(last: Grouping, start: Start) -> bool:
    return len(last.start.earlier) == len(start.earlier) and start.kept.keys() <= {*last.groups}


def _counts(table: Table, fixed: list[str]) -> dict[str, Any]:
    """Turn the user's ``count`` of labels, and the ``most``, into counts of the model's classes."""
    num_fixed, num_free = len(table.known) + len(fixed), int((~table.is_given).sum()) - len(fixed)
    # Merged and discarded groups stay apart in the model, so that the user can change his mind.
    named = {*table.known, *(table.outcome_of(Given(group=each)).pile.label for each in fixed)}
    count, most = (
        wanted and max(1, num_fixed + max(0, min(wanted - len(named - {""}), num_free)))
        for wanted in (table.settings.classes, table.settings.max_classes)
    )
    return {"count": count, "most": most}
