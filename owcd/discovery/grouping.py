"""Fit the estimator so that groups keep their ids, and settled groups their photos."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.decisions import outcomes
from owcd.discovery.groups_file import unused_group_ids
from owcd.discovery.memory import Memory
from owcd.discovery.rows import Rows, find_anchors, unit_length
from owcd.errors import OwcdWarning

__all__ = [
    "Rows",
    "find_anchors",
    "fit_again",
    "fit_groups",
    "fit_quietly",
    "inherit_ids",
    "unit_length",
]


def fit_groups(
    rows: Rows,
    anchors: dict[str, np.ndarray],
    memory: Memory,
    method: str,
    classes: int | None,
    seed: int,
    model: CategoryDiscovery | None = None,
) -> None:
    """Fit, and put the model, its groups' ids and their members into ``memory``.

    A ``model`` that was fitted to the same photos before makes that quicker.
    """
    targets = _targets(rows, anchors.values())
    num_fixed = len(rows.known) + len(anchors)
    # Merged and discarded groups stay apart in the model, so that the user can change his mind.
    named = {each.label for each in outcomes(rows.known, list(anchors), memory.decisions)} - {""}
    count, most = (
        wanted and max(1, num_fixed + int(np.clip(wanted - len(named), 0, (targets < 0).sum())))
        for wanted in (classes, memory.max_classes)
    )
    # Confirmed photos are the typical ones, and would make all the rest of their class look new.
    if rows.confirmed and not count and memory.photos == rows.hashes:
        undecided = set(memory.groups) - set(memory.settled)
        most = min(most or len(targets), num_fixed + len(undecided))
    settings = dict(method=method, n_classes=count, max_classes=most, random_state=seed)
    model = fit_quietly(model or CategoryDiscovery(), settings, rows.features, targets, rows.bursts)

    members = _members(model, rows)
    groups = [*anchors, *inherit_ids(members[num_fixed:], memory, rows.hashes, rows.known)]
    present = set(rows.hashes)
    for group, photos in zip(groups, members[len(rows.known) :], strict=True):
        absent = set(memory.members.get(group, ())) - present  # they may come back
        memory.members[group] = sorted(photos | absent)
    memory.known, memory.groups, memory.photos = rows.known, groups, rows.hashes
    memory.anchors = {group: anchored.tolist() for group, anchored in anchors.items()}
    memory.fitted_count, memory.fitted_most, memory.model = count, most, model.to_arrays()


def fit_again(rows: Rows, memory: Memory, model: CategoryDiscovery | None = None) -> None:
    """Repeat the last fit, whose model has been deleted. Keep it only if it has the same groups."""
    targets = _targets(rows, memory.anchors.values())
    settings = dict(
        method=memory.method,
        n_classes=memory.fitted_count,
        max_classes=memory.fitted_most,
        random_state=memory.seed,
    )
    model = fit_quietly(model or CategoryDiscovery(), settings, rows.features, targets, rows.bursts)
    found = _members(model, rows)[len(rows.known) :]
    present = set(rows.hashes)
    if found == [present.intersection(memory.members[group]) for group in memory.groups]:
        memory.known, memory.photos, memory.model = rows.known, rows.hashes, model.to_arrays()


def fit_quietly(
    model: CategoryDiscovery,
    settings: Mapping[str, Any],
    features: np.ndarray,
    labels: np.ndarray,
    bursts: np.ndarray | None,
) -> CategoryDiscovery:
    """Fit without Python's warning about too high a count, which the summary gives instead."""
    with warnings.catch_warnings(action="ignore", category=OwcdWarning):
        return model.set_params(**settings).fit(features, labels, bursts)


def _targets(rows: Rows, anchors: Iterable[np.ndarray | list[int]]) -> np.ndarray:
    targets = rows.given.copy()
    for index, anchored in enumerate(anchors, len(rows.known)):
        targets[anchored] = index
    return targets


def _members(model: CategoryDiscovery, rows: Rows) -> list[set[str]]:
    assigned, hashes = model.membership_.argmax(axis=1), np.array(rows.hashes)
    return [set(hashes[assigned == index].tolist()) for index in range(model.n_classes_)]


def inherit_ids(
    found: Sequence[set[str]], memory: Memory, present: Iterable[str], taken: Iterable[str]
) -> list[str]:
    """Give each found group the id of the earlier one with which it shares most, or a fresh id.

    An id passes on only if the smaller of the two lies mostly within the other, and is never reused
    for other photos.
    """
    settled, present = set(memory.settled), set(present)
    earlier = [group for group in memory.members if group not in settled]
    seen = set(memory.photos).union(*memory.members.values())
    found = [photos & seen for photos in found]
    overlap = np.zeros((len(found), len(earlier)))
    for column, group in enumerate(earlier):
        before = present.intersection(memory.members[group])
        for row, photos in enumerate(found):
            shared = len(photos & before)
            if shared > min(len(photos), len(before)) / 2:
                overlap[row, column] = (
                    shared / len(photos | before) * (1 + (group in memory.groups))
                )
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    inherited = {row: earlier[column] for row, column in pairs if overlap[row, column]}
    used = {*memory.members, *(name.casefold() for name in taken)}
    fresh = unused_group_ids(used)
    return [inherited.get(row) or next(fresh) for row in range(len(found))]
