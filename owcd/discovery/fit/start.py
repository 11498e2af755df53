"""Choose the groups that a fit starts from: those that the user sees. It needs no torch."""

from collections.abc import Container

import numpy as np

from owcd.discovery.edits import MOVED
from owcd.discovery.fit.rows import pinned_rows
from owcd.discovery.store.state import Start
from owcd.discovery.table import Table


def options_of(table: Table) -> list[object]:
    """Return what a fit must share with the last one in order to start from it."""
    settings = table.settings
    counts = settings.classes, settings.max_classes
    return [settings.encoder.id, settings.method, *counts, settings.seed, settings.find_bursts]


def kept_rows(table: Table) -> dict[str, np.ndarray]:
    """Return the photos without a label ``[N]`` of each settled group that has any."""
    ids, free, kept = np.array(table.catalogue.ids), ~table.is_given, {}
    # A group that lives on has the first claim on photos that an earlier one held too.
    for group in sorted(table.settled, key=lambda group: group not in table.state.grouping.groups):
        if (rows := np.isin(ids, table.members[group]) & free).any():
            kept[group], free = rows, free & ~rows
    return kept


def find_start(table: Table) -> Start:
    earlier, pinned, kept = _last_classes(table), pinned_rows(table), kept_rows(table)
    numbers = {group: len(earlier) + at for at, group in enumerate({**kept, **pinned})}
    for group, is_member in (*_former_classes(table, pinned), *kept.items()):
        earlier[is_member] = numbers[group]
    for group, rows in pinned.items():
        earlier[rows] = numbers[group]
    before = set(table.state.model.taught if table.state.model else ())
    unseen = [photo for photo, label in table.taught if (photo, label) not in before]
    # A stray that has just been moved says nothing of the group that it was found in.
    for row in np.flatnonzero(np.isin(table.catalogue.ids, unseen)).tolist():
        if (given := table.given_rows.get(row)) and given.basis == MOVED and given.name:
            earlier[row] = -1
    # A group whose id is some photo's label is a class with labels, and needs no keeping.
    to_keep = {group: numbers[group] for group in kept if group not in pinned}
    return Start(earlier.tolist(), to_keep, options_of(table), unseen)


def _former_classes(table: Table, groups: Container[str]) -> list[tuple[str, np.ndarray]]:
    """Return the rows ``[N]`` of each known class that has since become one of the ``groups``."""
    if (model := table.state.model) is None:
        return []
    ids = np.array(model.ids)
    return [
        (outcome.group, np.isin(table.catalogue.ids, ids[model.columns == column]))
        for column, outcome in enumerate(table.columns[: len(model.known)])
        if outcome.group in groups
    ]


def _last_classes(table: Table) -> np.ndarray:
    """Return each row's class ``[N]`` in the last fit, or -1 where that has nothing to say."""
    model, last, ids = table.state.model, table.state.grouping.start, table.catalogue.ids
    afresh = np.full(len(ids), -1)
    if model is None or last.options != options_of(table):
        return afresh
    taught, from_sheets = dict(model.taught), [each.sheet for each in table.given.values()]
    # A sheet or a card that brings more than there was says more than the last fit can.
    if len(list(filter(None, from_sheets))) > 2 * len(taught) or len(ids) > 2 * len(model.ids):
        return afresh
    # A label that was taken back must leave no trace. Most often the last fit alone had learned it.
    withdrawn = taught.keys() & set(ids) - dict(table.taught).keys()
    if not withdrawn <= set(last.unseen):
        return afresh
    classes = dict(zip(model.ids, last.earlier if withdrawn else model.columns, strict=True))
    return np.array([-1 if photo in withdrawn else classes.get(photo, -1) for photo in ids])
