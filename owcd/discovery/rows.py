"""The photos with their features and labels, as a fit takes them. This needs no torch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from owcd.discovery.catalogue import Photo
from owcd.discovery.decisions import outcomes
from owcd.discovery.edits import CONFIRMED, Given
from owcd.discovery.memory import Memory

REPORT_SHEETS = "more-labels-*.csv"  # as the report saves the answers to its questions
ENOUGH_CONFIRMED = 8  # photos of a group, from which on they alone speak for it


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
    confirmed: Sequence[int] = ()  # the rows whose prediction the user has seen and agreed with


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def order_by_id(photos: Sequence[Photo], labels: Mapping[str, Given]) -> list[int]:
    """Return the place in ``photos`` of each row. Copies of one photo go by their labels."""
    texts = {path: given.text for path, given in labels.items()}
    keys = [f"{photo.id} {texts.get(photo.path, '')}" for photo in photos]
    return sorted(range(len(photos)), key=keys.__getitem__)


def arrange(photos: Sequence[Photo], features: np.ndarray, labels: Mapping[str, Given]) -> Rows:
    """Join ``photos`` and their ``labels`` by path with ``features [N,D]``, in order of ids.

    The features are in that order already, so that no copy of them is made.
    """
    given = [labels.get(photo.path, Given()) for photo in photos]
    order = order_by_id(photos, labels)
    known = sorted({each.name for each in given} - {""})
    index = {name: at for at, name in enumerate(known)}
    pinned = defaultdict(list)
    for place, row in enumerate(order):
        if given[row].group:
            pinned[given[row].group].append(place)
    return Rows(
        paths=[photos[row].path for row in order],
        hashes=[photos[row].id for row in order],
        features=features,
        known=known,
        given=np.array([index.get(given[row].name, -1) for row in order]),
        pinned=dict(sorted(pinned.items())),
        chosen=[place for place, row in enumerate(order) if _is_answer(given[row])],
        confirmed=[place for place, row in enumerate(order) if given[row].basis == CONFIRMED],
    )


def find_anchors(rows: Rows, memory: Memory) -> dict[str, np.ndarray]:
    """Return the rows that stand in as labels for each settled group.

    They are a random half of its photos. The typical half would make the group look tighter than
    it is, and all of them would leave no mistake open to correction. Once the user has gone through
    a group and confirmed photos, those that he left are the doubtful ones, and none stands in.
    """
    # A group that lives on has the first claim on photos that an earlier one held too.
    groups = sorted(memory.settled, key=lambda group: group not in memory.groups)
    if not groups:
        return {}
    classes = outcomes(rows.known, groups, memory.decisions)
    hashes, unit = np.array(rows.hashes), unit_length(rows.features)
    own_label = rows.given.copy()  # an index into `classes`, or -1
    for index, group in enumerate(groups, len(rows.known)):
        own_label[rows.pinned.get(group, [])] = index
    free = own_label < 0
    anchors = {}
    for group, outcome in zip(groups, classes[len(rows.known) :], strict=True):
        inside = np.isin(hashes, memory.members[group])
        chosen = np.flatnonzero(inside & free)
        confirmed = inside[list(rows.confirmed)].sum()
        if confirmed and confirmed >= min(ENOUGH_CONFIRMED, inside.sum() / 2):
            chosen = chosen[:0]
        if len(chosen):
            centre = unit_length(unit[chosen].mean(axis=0))
            # Where the user has since labelled some of them otherwise, their like goes free.
            for label in set(own_label[inside].tolist()) - {-1}:
                if classes[label].label != outcome.label:
                    rival = unit_length(unit[own_label == label].mean(axis=0))
                    chosen = chosen[unit[chosen] @ centre > unit[chosen] @ rival]
        free[chosen] = False
        # A label on one frame speaks for its whole burst.
        bursts = chosen if rows.bursts is None else rows.bursts[chosen]
        distinct = np.unique(bursts)
        half = chosen[np.isin(bursts, distinct[::2])] if len(distinct) >= 10 else chosen
        if len(half) or group in rows.pinned:
            anchors[group] = np.union1d(half, rows.pinned.get(group, half))
    return anchors


def is_outdated(rows: Rows, memory: Memory) -> bool:
    """Tell whether the model cannot serve as it is. One that merely lacks further labels can."""
    if not memory.model or memory.photos != rows.hashes:
        return True
    rests_on_withdrawn_labels = not set(memory.taught) <= set(taught_by(rows))
    if rests_on_withdrawn_labels or not set(memory.known) <= set(rows.known):
        return True
    # An undo, or an older groups.csv, may settle a group that has been dissolved since.
    dissolved = set(memory.settled) - set(memory.groups)
    return bool(dissolved) and not dissolved.isdisjoint(find_anchors(rows, memory))


def _is_answer(given: Given) -> bool:
    return bool(given.name) and (not given.sheet or PurePath(given.sheet).match(REPORT_SHEETS))


def taught_by(rows: Rows) -> list[tuple[str, str]]:
    """Return each labelled photo's id, and its label."""
    labelled = np.flatnonzero(rows.given >= 0)
    return [
        *((rows.hashes[row], rows.known[rows.given[row]]) for row in labelled),
        *((rows.hashes[row], group) for group, pinned in rows.pinned.items() for row in pinned),
    ]
