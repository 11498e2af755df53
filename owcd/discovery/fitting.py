"""Keep the model in step with the photos and the labels, and fit only when that takes a fit."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.grouping import fit_again, fit_groups
from owcd.discovery.layout import map_positions
from owcd.discovery.memory import Memory
from owcd.discovery.occasions import BurstFinder, find_sites
from owcd.discovery.rows import Rows, find_anchors, is_outdated, taught_by
from owcd.discovery.trust import check_trust
from owcd.estimator.methods import stored_method

# Part of every fingerprint. It is fixed, so that upgrading owcd moves no photo by itself.
_FINGERPRINT_TAG = "0.1.0"
LONG_FIT = 5000  # photos, from which on each step of a fit is shown


def fingerprint(rows: Rows, memory: Memory) -> str:
    """Return a hash of all that a fit depends on. Names, merges and discards move no photo."""
    choices = memory.method, memory.classes, memory.seed
    inputs: list[Any] = [_FINGERPRINT_TAG, memory.encoder_id, choices]
    inputs += [rows.hashes, rows.known, rows.given.tolist()]
    # What a release did not have joins in only where it is used, so that older folders match.
    inputs += [rows.pinned] if rows.pinned else []
    origins = [memory.from_sheets(kind, rows.hashes) for kind in ("sequences", "sites")]
    if memory.max_classes or not memory.find_bursts or any(map(any, origins)):
        inputs += [memory.max_classes, memory.find_bursts, origins]
    if any(times := memory.from_sheets("times", rows.hashes)):
        inputs += [times]
    return _hash(inputs)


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
        memory.taught = taught_by(rows)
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


def _hash(inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
