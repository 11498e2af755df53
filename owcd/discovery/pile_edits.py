"""Rename, merge, discard and split the photos of one label, each as one entry of the log."""

from collections.abc import Mapping, Sequence

from owcd.discovery.decisions import UNDECIDED, Decision, final_group
from owcd.discovery.edits import CHOSEN, Edit, Given, PhotoKey, decision_edits, label_edits
from owcd.discovery.groups_file import reads_otherwise, unused_group_ids
from owcd.discovery.standing import Standing
from owcd.errors import OwcdError
from owcd.fileio.sheets import name_key


def rename_edits(standing: Standing, key: str, target: Given) -> list[Edit]:
    """Give a pile another label. Where that is in use already, the two become one."""
    groups, labels = _parts(standing, key)
    decisions = dict(standing.said.decisions)
    if any(decisions.get(group, UNDECIDED).discard for group in groups):
        raise OwcdError(f"{key} has been discarded. Restore it first.")
    if target.name and reads_otherwise(target.name):
        raise OwcdError(f"'{target.name}' would not be read back as a name. Choose another.")
    if target.text == key or standing.pile_of(target).key == key:
        return []
    for group, pile in standing.pile_of_group.items():
        if pile.key == key:  # a merged group may repeat the name of the one that it joins
            decisions[group] = decisions.get(group, UNDECIDED)._replace(name="")
    decisions |= dict.fromkeys(groups, Decision(name=target.name, merge_into=target.group))
    labels = {photo: target._replace(basis=given.basis) for photo, given in labels.items()}
    return _entry(standing, decisions, labels, standing.memory.members)


def discard_edits(standing: Standing, key: str, discard: bool) -> list[Edit]:
    """Discard a pile, or restore it. Only a group can be discarded, so a class becomes one."""
    groups, labels = _parts(standing, key)
    decisions, members = dict(standing.said.decisions), dict(standing.memory.members)
    if not discard:
        labels = {}
    elif labels:
        group, name = fresh_group(standing), "" if reads_otherwise(key) else key
        members[group], decisions[group] = _ids(list(labels)), Decision(name=name)
        labels = {photo: Given(group=group, basis=each.basis) for photo, each in labels.items()}
        groups.append(group)
    for group in groups:
        decisions[group] = decisions.get(group, UNDECIDED)._replace(discard=discard)
    return _entry(standing, decisions, labels, members)


def split_edits(
    standing: Standing, photos: Sequence[PhotoKey], group: str, discard: bool
) -> list[Edit]:
    """Make a new ``group`` of these photos."""
    decisions = {**standing.said.decisions, group: Decision(discard=discard)}
    labels = dict.fromkeys(photos, Given(group=group, basis=CHOSEN))
    return _entry(standing, decisions, labels, {**standing.memory.members, group: _ids(photos)})


def fresh_group(standing: Standing) -> str:
    used = {*standing.memory.members, *map(name_key, standing.said.names_used)}
    return next(unused_group_ids(used))


def _parts(standing: Standing, key: str) -> tuple[list[str], dict[PhotoKey, Given]]:
    """Return the groups whose decisions make a pile, and the labels that give its name."""
    sorting, decisions = standing.sorting, standing.said.decisions
    own = [group for group, pile in standing.pile_of_group.items() if pile.key == key]
    labels = {
        (path, sorting.ids[sorting.row_of[path]]): given
        for path, given in standing.given.items()
        if given.name == key
    }
    if not own and not labels:
        raise OwcdError(f"There is no class or group '{key}'. It may have been renamed or merged.")
    return sorted({final_group(group, decisions) for group in own}), labels


def _ids(photos: Sequence[PhotoKey]) -> list[str]:
    return sorted({photo for _, photo in photos})


def _entry(
    standing: Standing,
    decisions: Mapping[str, Decision],
    labels: Mapping[PhotoKey, Given],
    members: Mapping[str, Sequence[str]],
) -> list[Edit]:
    before = standing.said.decisions
    return [*label_edits(labels, members), *decision_edits(before, decisions, members)]
