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
from owcd.discovery.fit.rows import Rows, confirmed_rows, find_anchors, fingerprint, given_classes
from owcd.discovery.store.state import Grouping, Marks, Model
from owcd.discovery.table import Table
from owcd.errors import OwcdWarning
from owcd.estimator.methods import stored_method

LONG_FIT = 5000  # photos, from which on each step of a fit is shown
LEAST_TYPICALITY = 0.02  # below it, a photo fits no class
CLEAR_DOUBT = 0.3  # above it, the other labels speak clearly against a label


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

        anchors = find_anchors(table, self.features, bursts)
        if now == last.fingerprint and not table.state.model and anchors.keys() <= {*last.groups}:
            # The model was deleted. Repeating its fit is of use only if that gives the same groups.
            present = set(table.catalogue.ids)
            before = [present.intersection(table.members[group]) for group in last.groups]
            if self._find_groups(table, rows, last) == before:
                return last, self._model(table)
        grouping = Grouping(now, anchors=anchors, bursts=found, **_counts(table, anchors))
        photos = self._find_groups(table, rows, grouping)
        groups = [*anchors, *inherit_ids(photos[len(anchors) :], table)]
        members, present = dict(table.members), set(table.catalogue.ids)
        for group, own in zip(groups, photos, strict=True):
            absent = set(members.get(group, ())) - present  # they may come back
            members[group] = sorted(own | absent)
        return replace(grouping, groups=groups, members=members), self._model(table)

    def _find_groups(self, table: Table, rows: Rows, grouping: Grouping) -> list[set[str]]:
        """Fit, and return the ids of each group's photos. The anchored groups come first."""
        targets = rows.given.copy()
        for index, anchored in enumerate(grouping.anchors.values(), len(rows.known)):
            targets[anchored] = index
        self._estimator.set_params(
            method=table.settings.method,
            n_classes=grouping.count,
            max_classes=grouping.most,
            random_state=table.settings.seed,
        )
        assigned = fit_quietly(self._estimator, rows.features, targets, rows.bursts)
        ids, columns = np.array(table.catalogue.ids), range(self._estimator.n_classes_)
        return [set(ids[assigned == each].tolist()) for each in columns[len(rows.known) :]]

    def _model(self, table: Table) -> Model:
        model = Model(table.known, table.catalogue.ids, table.taught, self._estimator.to_arrays())
        return marked(model, self.features)


def fit_quietly(
    estimator: CategoryDiscovery, features: np.ndarray, labels: np.ndarray, bursts: np.ndarray
) -> np.ndarray:
    """Return each row's column ``[N]``. The summary warns of too high a count, not Python."""
    with warnings.catch_warnings(action="ignore", category=OwcdWarning):
        return estimator.fit(features, labels, bursts).membership_.argmax(axis=1)


def marked(model: Model, features: np.ndarray) -> Model:
    estimator, rival = CategoryDiscovery.from_arrays(model.arrays), np.full(len(features), -1)
    if len(doubted := np.flatnonzero(estimator.label_doubt_ > CLEAR_DOUBT)):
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


def _counts(table: Table, anchors: dict[str, list[int]]) -> dict[str, Any]:
    """Turn the user's ``count`` of labels, and the ``most``, into counts of the model's classes."""
    num_fixed, num_rows = len(table.known) + len(anchors), len(table.catalogue.photos)
    num_free = num_rows - len(set(table.given_rows).union(*anchors.values()))
    # Merged and discarded groups stay apart in the model, so that the user can change his mind.
    named = {*table.known, *(table.outcome_of(Given(group=each)).pile.label for each in anchors)}
    count, most = (
        wanted and max(1, num_fixed + int(np.clip(wanted - len(named - {""}), 0, num_free)))
        for wanted in (table.settings.classes, table.settings.max_classes)
    )
    # Confirmed photos are the typical ones, and would make all the rest of their class look new.
    if confirmed_rows(table) and not count and table.has_model:
        undecided = set(table.state.grouping.groups) - set(table.settled)
        most = min(most or num_rows, num_fixed + len(undecided))
    return {"count": count, "most": most}
