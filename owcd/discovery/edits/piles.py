"""Rename, merge, discard and split the photos of one label, each as one entry of the log."""

from collections.abc import Mapping, Sequence

from owcd.discovery.edits import CHOSEN, Edit, Given, PhotoKey, decision_edits, label_edits
from owcd.discovery.edits.decisions import (
    UNDECIDED,
    Decision,
    Decisions,
    as_group,
    final_group,
    unused_group_ids,
)
from owcd.discovery.table import Table
from owcd.errors import OwcdError
from owcd.fileio.cells import is_error_cell, name_key

Labels = Mapping[PhotoKey, Given]


def rename_edits(table: Table, key: str, target: Given) -> list[Edit]:
    """Give a pile another label. Where that is in use already, the two become one."""
    groups, labels = _parts(table, key)
    decisions = dict(table.ledger.decisions)
    if any(decisions.get(group, UNDECIDED).discard for group in groups):
        raise OwcdError(f"{key} has been discarded. Restore it first.")
    if _reads_otherwise(target.name):
        raise OwcdError(f"'{target.name}' would not be read back as a name. Choose another.")
    if target.text == key or table.outcome_of(target).pile.key == key:
        return []
    for group in table.groups_in(key):  # a merged group may repeat the name of the one it joins
        decisions[group] = decisions.get(group, UNDECIDED)._replace(name="")
    decisions |= dict.fromkeys(groups, Decision(name=target.name, merge_into=target.group))
    labels = {photo: target._replace(basis=given.basis) for photo, given in labels.items()}
    return _entry(table, decisions, labels)


def discard_edits(table: Table, key: str, discard: bool) -> list[Edit]:
    """Discard a pile, or restore it. Only a group can be discarded, so a class becomes one."""
    groups, labels = _parts(table, key)
    decisions = dict(table.ledger.decisions)
    for group in groups:
        decisions[group] = decisions.get(group, UNDECIDED)._replace(discard=discard)
    if not (discard and labels):
        return _entry(table, decisions, {})
    group = fresh_group(table)
    decisions[group] = Decision(name="" if _reads_otherwise(key) else key, discard=True)
    labels = {photo: Given(group=group, basis=each.basis) for photo, each in labels.items()}
    return _entry(table, decisions, labels)


def split_edits(table: Table, photos: Sequence[PhotoKey], discard: bool) -> list[Edit]:
    """Make the `fresh_group` of these photos."""
    group = fresh_group(table)
    decisions = {**table.ledger.decisions, group: Decision(discard=discard)}
    return _entry(table, decisions, dict.fromkeys(photos, Given(group=group, basis=CHOSEN)))


def fresh_group(table: Table) -> str:
    return next(unused_group_ids({*table.members, *map(name_key, table.ledger.names_used)}))


def _reads_otherwise(name: str) -> bool:
    """Tell whether groups.csv would take this name for a group's id, or for a failed formula."""
    return bool(as_group(name)) or is_error_cell(name)


def _parts(table: Table, key: str) -> tuple[list[str], Labels]:
    """Return the groups whose decisions make a pile, and the labels that give its name."""
    groups = {final_group(group, table.ledger.decisions) for group in table.groups_in(key)}
    labels = {
        table.catalogue.key_of(path): given
        for path, given in table.given.items()
        if given.name == key
    }
    if not groups and not labels:
        raise OwcdError(f"There is no class or group '{key}'. It may have been renamed or merged.")
    return sorted(groups), labels


def _entry(table: Table, decisions: Decisions, labels: Labels) -> list[Edit]:
    """A group that is new consists of the photos that get its id as their label."""
    members = {fresh_group(table): sorted({photo for _, photo in labels}), **table.members}
    before = table.ledger.decisions
    return [*label_edits(labels, members), *decision_edits(before, decisions, members)]
