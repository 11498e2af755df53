"""What the user has decided about the new groups, and the labels that follow from it."""

import itertools
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.cells import name_key, tidy

_GROUP = re.compile(r"new[-_ ]?0*(\d+)", re.IGNORECASE)


class Decision(NamedTuple):
    """A group's name, or the group that it joins; or else it is discarded. Empty: undecided."""

    name: str = ""
    merge_into: str = ""
    discard: bool = False


UNDECIDED = Decision()
Decisions = Mapping[str, Decision]
MembersOf = Mapping[str, Sequence[str]]  # the ids of each group's photos


class Pile(NamedTuple):
    """All photos with one label, whether they came to it by a class or by several groups."""

    key: str  # the label; for a discarded class its name, and for a discarded group its id
    name: str  # empty while it has none
    is_discarded: bool = False

    @property
    def label(self) -> str:
        return "" if self.is_discarded else self.key


class Outcome(NamedTuple):
    """What has become of a known class or a group."""

    pile: Pile
    kind: str = "known"  # or "new"
    group: str = ""  # the new group's id


def group_id(number: int) -> str:
    """Return an id that no spreadsheet mistakes for a number or a date."""
    return f"new-{number:02d}"


def unused_group_ids(used: Container[str]) -> Iterator[str]:
    return (group for group in map(group_id, itertools.count(1)) if group not in used)


def as_group(text: str) -> str:
    """Return the id that ``text`` spells, or ""."""
    found = _GROUP.fullmatch(tidy(text))
    return group_id(int(found[1][:9])) if found else ""


def final_group(group: str, decisions: Decisions) -> str:
    """Follow merges to the group whose decision counts."""
    trail = [group]
    while (decision := decisions.get(trail[-1], UNDECIDED)).merge_into and not decision.discard:
        if decision.merge_into in trail:
            circle = " into ".join([*trail, decision.merge_into])
            raise OwcdError(f"The merges go in a circle: {circle}. Clear one merge_into cell.")
        trail.append(decision.merge_into)
    return trail[-1]


def check_decisions(where: object, decisions: Decisions) -> None:
    """Refuse merges that go in a circle, and a merged group with a name of its own."""
    for group, decision in decisions.items():
        try:
            final = final_group(group, decisions)
        except OwcdError as error:
            raise OwcdError(f"{where}: {error}") from error
        theirs = decisions.get(final, UNDECIDED).name
        if decision.name and name_key(decision.name) != name_key(theirs):
            raise OwcdError(
                f"{where}: {group} is named '{decision.name}' but also merged into {final}. "
                f"Clear one of the two cells; a merged group takes the name of {final}."
            )


def outcomes(
    known: Sequence[str],
    groups: Sequence[str],
    decisions: Decisions,
    discarded: Container[str] = (),
) -> list[Outcome]:
    """Return the outcome of each known class and then of each group. Equal names are one class.

    ``discarded`` holds the names of classes.
    """
    spelling = {name_key(name): name for name in known}
    result = [Outcome(Pile(name, name)) for name in known]
    for group in groups:
        final = final_group(group, decisions)
        name, _, is_discarded = decisions.get(final, UNDECIDED)
        label = name or final
        if is_discarded:
            pile = Pile(final, name, is_discarded=True)
        else:
            label = label if label in known else spelling.setdefault(name_key(label), label)
            pile = Pile(label, name=label if name or label in known else "")
        result.append(Outcome(pile, "known" if pile.label in known else "new", group))
    return [
        Outcome(pile._replace(is_discarded=True), "new", group)
        if pile.key in discarded
        else Outcome(pile, kind, group)
        for pile, kind, group in result
    ]
