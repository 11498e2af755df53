"""Keep the model in step with the photos and the labels, and fit only when that takes a fit."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from owcd.apis.estimator import CategoryDiscovery
from owcd.apis.methods import stored_method
from owcd.discovery.catalogue import Photo
from owcd.discovery.edits import Given
from owcd.discovery.grouping import Rows, find_anchors, fit_again, fit_groups
from owcd.discovery.layout import map_positions
from owcd.discovery.memory import Memory
from owcd.discovery.occasions import BurstFinder, find_sites, from_sheets
from owcd.discovery.trust import check_trust

# Part of every fingerprint. It is fixed, so that upgrading owcd moves no photo by itself.
_FINGERPRINT_TAG = "0.1.0"
LONG_FIT = 5000  # photos, from which on each step of a fit is shown
REPORT_SHEETS = "more-labels-*.csv"  # as the report saves the answers to its questions


def arrange(photos: Sequence[Photo], features: np.ndarray, labels: Mapping[str, Given]) -> Rows:
    """Join ``photos``, their ``features [N,D]`` and their ``labels`` by path, in order of ids."""
    given = [labels.get(photo.path, Given()) for photo in photos]
    order = sorted(range(len(photos)), key=lambda row: (photos[row].id, given[row].text))
    known = sorted({each.name for each in given} - {""})
    index = {name: at for at, name in enumerate(known)}
    pinned = defaultdict(list)
    for place, row in enumerate(order):
        if given[row].group:
            pinned[given[row].group].append(place)
    return Rows(
        paths=[photos[row].path for row in order],
        hashes=[photos[row].id for row in order],
        features=features[order],
        known=known,
        given=np.array([index.get(given[row].name, -1) for row in order]),
        pinned=dict(sorted(pinned.items())),
        chosen=[place for place, row in enumerate(order) if _is_answer(given[row])],
    )


def fingerprint(rows: Rows, memory: Memory) -> str:
    """Return a hash of all that a fit depends on. Names, merges and discards move no photo."""
    choices = memory.method, memory.classes, memory.seed
    inputs: list[Any] = [_FINGERPRINT_TAG, memory.encoder_id, choices]
    inputs += [rows.hashes, rows.known, rows.given.tolist()]
    # What a release did not have joins in only where it is used, so that older folders match.
    inputs += [rows.pinned] if rows.pinned else []
    origins = [from_sheets(memory, kind, rows.hashes) for kind in ("sequences", "sites")]
    if memory.max_classes or not memory.find_bursts or any(map(any, origins)):
        inputs += [memory.max_classes, memory.find_bursts, origins]
    return _hash(inputs)


def is_outdated(rows: Rows, memory: Memory) -> bool:
    """Tell whether the model cannot serve as it is. One that merely lacks further labels can."""
    if not memory.model or memory.photos != rows.hashes:
        return True
    rests_on_withdrawn_labels = not set(memory.taught) <= set(_taught(rows))
    if rests_on_withdrawn_labels or not set(memory.known) <= set(rows.known):
        return True
    # An undo, or an older groups.csv, may settle a group that has been dissolved since.
    dissolved = set(memory.settled) - set(memory.groups)
    return bool(dissolved) and not dissolved.isdisjoint(find_anchors(rows, memory))


class Fitter:
    """Keeps what was learned of the photos without labels, so that a further fit is quick."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._model = CategoryDiscovery(warm_start=True)
        self._finder: BurstFinder | None = None

    def update_model(self, rows: Rows, memory: Memory) -> bool:
        """Fit if anything has changed since the last fit, and return whether it had."""
        now = fingerprint(rows, memory)
        is_unchanged = now == memory.fingerprint
        if is_unchanged and not is_outdated(rows, memory):
            return False
        stored_method(memory.method)
        self._say("Finding the classes")
        self._model.verbose = len(rows.paths) >= LONG_FIT and (lambda step: self._say(f"  {step}"))
        rows = rows._replace(bursts=self._find_bursts(rows, memory))
        if is_unchanged and not memory.model:
            fit_again(rows, memory, self._model)
        if not is_unchanged or is_outdated(rows, memory):
            choices = memory.method, memory.classes, memory.seed
            fit_groups(rows, find_anchors(rows, memory), memory, *choices, self._model)
        if not is_unchanged:
            memory.fingerprint, memory.trust = now, None
        memory.taught = _taught(rows)
        return True

    def _find_bursts(self, rows: Rows, memory: Memory) -> np.ndarray:
        if not memory.find_bursts:
            memory.bursts = None
            return np.arange(len(rows.paths))
        if self._finder is None or not np.array_equal(self._finder.features, rows.features):
            self._finder = BurstFinder(rows.features)
        bursts, memory.bursts = self._finder.find(rows, memory)
        return bursts


def update_map_and_trust(rows: Rows, memory: Memory, say: Callable[[str], None]) -> None:
    """Compute what only the report needs, unless it is at hand."""
    drawn_from = _hash([memory.encoder_id, memory.seed, rows.hashes])
    if memory.map_fingerprint != drawn_from:
        say("Drawing the map")
        memory.positions = map_positions(rows.features, memory.seed)
        memory.map_fingerprint = drawn_from
    if memory.trust_checks and memory.trust is None and rows.known:
        stored_method(memory.method)
        say("Checking how far to trust the result")
        memory.trust = check_trust(
            rows._replace(bursts=CategoryDiscovery.from_arrays(memory.model).groups_),
            method=memory.method,
            classes=memory.classes,
            seed=memory.seed,
            max_classes=memory.max_classes,
            sites=find_sites(rows, memory, wanted=rows.given >= 0),
        )


def _is_answer(given: Given) -> bool:
    return bool(given.name) and (not given.sheet or PurePath(given.sheet).match(REPORT_SHEETS))


def _taught(rows: Rows) -> list[tuple[str, str]]:
    labelled = np.flatnonzero(rows.given >= 0)
    return [
        *((rows.hashes[row], rows.known[rows.given[row]]) for row in labelled),
        *((rows.hashes[row], group) for group, pinned in rows.pinned.items() for row in pinned),
    ]


def _hash(inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
