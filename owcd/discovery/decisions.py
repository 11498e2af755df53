"""What the user has decided about the new groups, and the labels that follow from it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.sheets import name_key


class Decision(NamedTuple):
    """A group's name, or the group that it joins; or else it is discarded. Empty: undecided."""

    name: str = ""
    merge_into: str = ""
    discard: bool = False


UNDECIDED = Decision()
Decisions = Mapping[str, Decision]


class Outcome(NamedTuple):
    """What the photos of a class or group are called. A discarded group has no label."""

    label: str
    kind: str  # "known" or "new"
    group: str  # the new group's id, or "" for a known class


def final_group(group: str, decisions: Decisions) -> str:
    """Follow merges to the group whose decision counts."""
    trail = [group]
    while (decision := decisions.get(trail[-1], UNDECIDED)).merge_into and not decision.discard:
        if decision.merge_into in trail:
            circle = " into ".join([*trail, decision.merge_into])
            raise OwcdError(f"The merges go in a circle: {circle}. Clear one merge_into cell.")
        trail.append(decision.merge_into)
    return trail[-1]


def settled_groups(decisions: Decisions) -> list[str]:
    """Return the groups that a later run must keep: decided ones, and those that they join."""
    decided = {group for group, decision in decisions.items() if decision != UNDECIDED}
    return sorted(decided | {decisions[group].merge_into for group in decided} - {""})


def outcomes(known: Sequence[str], groups: Sequence[str], decisions: Decisions) -> list[Outcome]:
    """Return the outcome of each known class and then of each group. Equal names are one class."""
    spelling = {name_key(name): name for name in known}
    result = [Outcome(name, "known", "") for name in known]
    for group in groups:
        final = final_group(group, decisions)
        decision = decisions.get(final, UNDECIDED)
        label = "" if decision.discard else decision.name or final
        if label not in known:
            label = spelling.setdefault(name_key(label), label)
        result.append(Outcome(label, "known" if label in known else "new", group))
    return result
