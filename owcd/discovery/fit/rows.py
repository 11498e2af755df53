"""The photos with their features and labels, as a fit takes them. This needs no torch."""

import hashlib
import json
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from owcd.discovery.table import Table

REPORT_SHEETS = "more-labels-*.csv"  # as the report saves the answers to its questions


class Rows(NamedTuple):
    features: np.ndarray  # [N,D], as the encoder gave them
    known: list[str]
    given: np.ndarray  # [N], an index into `known`, or -1
    bursts: np.ndarray  # [N]


def given_classes(table: Table) -> np.ndarray:
    """Return each row's place ``[N]`` among the known classes, or -1 if its label names none."""
    index = {name: at for at, name in enumerate(table.known)}
    classes = np.full(len(table.catalogue.photos), -1)
    labels = table.teaching_rows
    classes[list(labels)] = [index.get(each.name, -1) for each in labels.values()]
    return classes


def pinned_rows(table: Table) -> dict[str, list[int]]:
    """Return, by group, the rows whose label is that group's id."""
    pinned: dict[str, list[int]] = {}
    for row, given in table.teaching_rows.items():
        pinned.setdefault(given.group, []).append(row)
    return {group: rows for group, rows in sorted(pinned.items()) if group}


def chosen_rows(table: Table) -> list[int]:
    """Return the rows whose label answers a question, and so is no random one."""
    return [
        row
        for row, given in table.given_rows.items()
        if not given.sheet or PurePath(given.sheet).match(REPORT_SHEETS)
    ]


def stamp_of(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def fingerprint(table: Table) -> str:
    """Return a hash of all that a fit depends on. Names, merges and discards move no photo.

    An input joins in only where it is used, so that upgrading owcd moves no photo either.
    """
    settings, ids = table.settings, table.catalogue.ids
    inputs: list[Any] = ["0.1.0", settings.encoder.id]
    inputs += [(settings.method, settings.classes, settings.seed)]
    inputs += [ids, table.known, given_classes(table).tolist()]
    inputs += [pinned] if (pinned := pinned_rows(table)) else []
    inputs += [level] if (level := table.catalogue.placing.site_level) is not None else []
    *origins, times = (
        [each.get(photo, "") for photo in ids] for each in table.catalogue.origins[:3]
    )
    if settings.max_classes or not settings.find_bursts or any(map(any, origins)):
        inputs += [settings.max_classes, settings.find_bursts, origins]
    return stamp_of(*inputs, times) if any(times) else stamp_of(*inputs)


def is_fitted(table: Table) -> bool:
    """Tell whether the model has learned all that there is. A rename teaches it nothing."""
    if table.has_model and table.learned == table.taught:
        unrenamed = Table(table.state, table.ledger.without_renames(table.model.revision))
        if fingerprint(unrenamed) == table.state.grouping.fingerprint:
            return True
    return fingerprint(table) == table.state.grouping.fingerprint


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def class_sums(features: np.ndarray, assigned: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of each class's unit features: ``[N,D], [N] -> [count,D]``."""
    sums = np.zeros((count, features.shape[1]), features.dtype)
    np.add.at(sums, assigned, unit_length(features))
    return sums
