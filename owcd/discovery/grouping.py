"""Fit the estimator so that groups keep their ids, and settled groups their photos."""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.decisions import outcomes
from owcd.discovery.groups_file import group_id
from owcd.discovery.memory import Memory
from owcd.errors import OwcdWarning


class Rows(NamedTuple):
    """The readable photos, ordered by id, so that their names and places do not matter."""

    paths: list[str]
    hashes: list[str]  # their ids
    features: np.ndarray  # [N,D], as the encoder gave them
    known: list[str]
    given: np.ndarray  # [N], an index into `known`, or -1
    pinned: Mapping[str, list[int]] = MappingProxyType({})  # the rows whose label is a group's id
    chosen: Sequence[int] = ()  # the rows whose label answers a question, and is no random one
    bursts: np.ndarray | None = None  # [N]; known only while fitting and checking


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def find_anchors(rows: Rows, memory: Memory) -> dict[str, np.ndarray]:
    """Return the rows that stand in as labels for each settled group.

    They are a random half of its photos. The typical half would make the group look tighter than
    it is, and all of them would leave no mistake open to correction.
    """
    # A group that lives on has the first claim on photos that an earlier one held too.
    groups = sorted(memory.settled, key=lambda group: group not in memory.groups)
    labels = outcomes(rows.known, groups, memory.decisions)[len(rows.known) :]
    hashes, unit = np.array(rows.hashes), unit_length(rows.features)
    free = rows.given < 0
    for pinned in rows.pinned.values():
        free[pinned] = False
    anchors = {}
    for group, outcome in zip(groups, labels, strict=True):
        inside = np.isin(hashes, memory.members[group])
        chosen = np.flatnonzero(inside & free)
        if len(chosen):
            centre = unit_length(unit[chosen].mean(axis=0))
            # Where the user has since labelled some of them otherwise, their like goes free.
            for label in set(rows.given[inside].tolist()) - {-1}:
                if rows.known[label] != outcome.label:
                    rival = unit_length(unit[rows.given == label].mean(axis=0))
                    chosen = chosen[unit[chosen] @ centre > unit[chosen] @ rival]
        free[chosen] = False
        # A label on one frame speaks for its whole burst.
        bursts = chosen if rows.bursts is None else rows.bursts[chosen]
        distinct = np.unique(bursts)
        half = chosen[np.isin(bursts, distinct[::2])] if len(distinct) >= 10 else chosen
        if len(half) or group in rows.pinned:
            anchors[group] = np.union1d(half, rows.pinned.get(group, half))
    return anchors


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
    fresh = itertools.filterfalse(used.__contains__, map(group_id, itertools.count(1)))
    return [inherited.get(row) or next(fresh) for row in range(len(found))]
