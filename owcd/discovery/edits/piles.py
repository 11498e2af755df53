"""Rename, merge, discard, restore, split and move, each as one entry of the log."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from owcd.discovery.edits import (
    CHOSEN,
    SINGLED_OUT,
    DiscardClass,
    Dissolve,
    Edit,
    Given,
    Members,
    PhotoKey,
    Rename,
    decision_edits,
    label_edits,
)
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
    groups, decisions = _deciding_groups(table, key), dict(table.ledger.decisions)
    if key in table.discarded or any(decisions.get(each, UNDECIDED).discard for each in groups):
        raise OwcdError(f"{key} has been discarded. Restore it first.")
    if _reads_otherwise(target.name):
        raise OwcdError(f"'{target.name}' would not be read back as a name. Choose another.")
    if target.text == key or table.outcome_of(target).pile.key == key:
        return []
    for group in table.groups_in(key):  # a merged group may repeat the name of the one it joins
        decisions[group] = decisions.get(group, UNDECIDED)._replace(name="")
    decisions |= dict.fromkeys(groups, Decision(name=target.name, merge_into=target.group))
    edits = _entry(table, decisions, {})
    if key in table.names or key not in table.members:
        edits += [Members(target.group, table.members[target.group])] if target.group else []
        edits += [Rename(_spellings(table, key), target.name, target.group)]
    return edits


def discard_edits(table: Table, key: str, discard: bool) -> list[Edit]:
    """Discard a pile, or restore it to what it was."""
    groups, decisions = _deciding_groups(table, key), dict(table.ledger.decisions)
    if key in table.names or key in table.discarded:
        spellings = [] if discard == (key in table.discarded) else _spellings(table, key)
        return [DiscardClass(name, discard) for name in spellings]
    for group in groups:
        decisions[group] = decisions.get(group, UNDECIDED)._replace(discard=discard)
    edits = _entry(table, decisions, {})
    if edits and not discard and _began_as_discarded_photos(table, key):
        edits.append(Dissolve(key))
    return edits


def split_edits(table: Table, photos: Sequence[PhotoKey], discard: bool) -> list[Edit]:
    """Make the `fresh_group` of these photos."""
    group = fresh_group(table)
    decisions = {**table.ledger.decisions, group: Decision(discard=discard)}
    return _entry(table, decisions, taken_out(table, photos, Given(group=group, basis=CHOSEN)))


def taken_out(table: Table, photos: Sequence[PhotoKey], given: Given) -> Labels:
    """Label photos that leave their pile. A frame whose stack stays behind is `SINGLED_OUT`."""
    if not (table.has_model and given.text):
        return dict.fromkeys(photos, given)
    stacks = 2 * table.stacks + table.is_given  # as the page shows them
    stack_of = {key: stacks[table.catalogue.row_of[key[0]]] for key in photos}
    leaving, alone = Counter(stack_of.values()), given._replace(basis=SINGLED_OUT)
    present = Counter(stacks[np.isin(stacks, list(leaving))])
    return {key: alone if leaving[at] < present[at] else given for key, at in stack_of.items()}


def fresh_group(table: Table) -> str:
    return next(unused_group_ids({*table.members, *map(name_key, table.ledger.names_used)}))


def _reads_otherwise(name: str) -> bool:
    """Tell whether groups.csv would take this name for a group's id, or for a failed formula."""
    return bool(as_group(name)) or is_error_cell(name)


def _spellings(table: Table, name: str) -> list[str]:
    used = {name, *table.ledger.names_used}
    return sorted(each for each in used if table.spelling_key(each) == table.spelling_key(name))


def _deciding_groups(table: Table, key: str) -> list[str]:
    """Return the groups whose decisions make a pile."""
    groups = {final_group(group, table.ledger.decisions) for group in table.groups_in(key)}
    if not groups and key not in table.names:
        raise OwcdError(f"There is no class or group '{key}'. It may have been renamed or merged.")
    return sorted(groups)


def _began_as_discarded_photos(table: Table, group: str) -> bool:
    return any(
        action.changes.get(group) == (UNDECIDED, Decision(discard=True))
        and any(label.group == group for label in action.answers)
        for action in table.ledger.actions
    )


def _entry(table: Table, decisions: Decisions, labels: Labels) -> list[Edit]:
    """A group that is new consists of the photos that get its id as their label."""
    own = {photo for (_, photo), given in labels.items() if given.basis != SINGLED_OUT}
    members, before = {fresh_group(table): sorted(own), **table.members}, table.ledger.decisions
    return [*label_edits(labels, members), *decision_edits(before, decisions, members)]
