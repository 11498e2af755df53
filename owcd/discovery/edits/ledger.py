"""What the log adds up to: all that the user has said, as it stands now."""

import copy
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Self

from owcd.discovery.edits import (
    Audit,
    Discard,
    Entry,
    ExtendAudit,
    Given,
    Identify,
    Label,
    Members,
    Merge,
    Name,
    PhotoKey,
    Undo,
)
from owcd.discovery.edits.decisions import UNDECIDED, Decision


class _Action(NamedTuple):
    """An entry that can be undone."""

    entry: int  # its number from 1
    answers: list[Label]
    changes: dict[str, tuple[Decision, Decision]]  # each group's decision before and after
    audit: Audit | None  # that was under way


class Ledger:
    """A function of the log's entries alone. It knows no file and no model."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.revision = 0  # the number of entries
        self.identity = ""
        self.names_used: set[str] = set()  # in any label, whether or not it still stands
        self.sheet_labels: dict[PhotoKey, Given] = {}  # the latest last
        self.history: list[dict[str, Decision]] = [{}]  # groups.csv names its place in this list
        self.members: dict[str, list[str]] = {}
        self.last_mention: dict[str, int] = {}  # of each group, as an entry's number
        self.audit: Audit | None = None
        self.audit_size = 0
        self._actions: list[_Action] = []
        for entry in entries:
            self._apply(entry)

    @property
    def decisions(self) -> dict[str, Decision]:
        return self.history[-1]

    @property
    def run(self) -> str:
        """The stamp in each row of groups.csv."""
        return f"{self.identity}-{len(self.history) - 1}"

    def after(self, entry: Entry) -> Self:
        """Return the ledger with one more entry. This one stays as it is."""
        other = copy.copy(self)
        vars(other).update(
            (name, value.copy())
            for name, value in vars(self).items()
            if isinstance(value, list | dict | set)
        )
        other._apply(entry)
        return other

    def can_undo(self, entry: int | None) -> bool:
        """Tell whether the entry of this number stands, or with None, whether any does."""
        return any(entry in (None, action.entry) for action in self._actions)

    def labels(self) -> list[tuple[PhotoKey, Given]]:
        """Return the labels that stand. A later one wins, and answers come after all sheets."""
        return [*self.sheet_labels.items(), *_labels_in(self._actions)]

    def labels_since_audit(self) -> list[list[Label]]:
        """Return the direct labels that stand since the audit began, entry by entry."""
        return [action.answers for action in self._actions if action.audit is self.audit]

    def answers_since(
        self, revision: int, other_than: Collection[int] = ()
    ) -> Iterator[tuple[PhotoKey, Given]]:
        """Yield the direct labels that stand from later entries, "can't tell" included."""
        later = (each for each in self._actions if each.entry > revision)
        return _labels_in(each for each in later if each.entry not in other_than)

    def _apply(self, entry: Entry) -> None:
        self.revision += 1
        decisions, answers, is_action = dict(self.decisions), [], False
        for edit in entry:
            if isinstance(edit, Label):
                self.names_used.add(edit.name)
            match edit:
                case Identify(identity):
                    self.identity = identity
                case Members(group, photos):
                    self.members[group] = list(photos)
                    self.last_mention[group] = self.revision
                case Label(sheet=""):
                    answers.append(edit)
                case Label():
                    self._note_sheet(edit)
                case Name(group, name):
                    decisions[group] = decisions.get(group, UNDECIDED)._replace(name=name)
                case Merge(group, into):
                    decisions[group] = decisions.get(group, UNDECIDED)._replace(merge_into=into)
                case Discard(group, discard):
                    decisions[group] = decisions.get(group, UNDECIDED)._replace(discard=discard)
                case Audit():
                    self.audit, self.audit_size = edit, edit.size
                case ExtendAudit(size):
                    self.audit_size = size
                case Undo(number):
                    self._take_back(number, decisions)
            is_action |= isinstance(edit, Name | Merge | Discard)
        if answers or is_action:
            changes = {
                group: (before, after)
                for group, after in decisions.items()
                if (before := self.decisions.get(group, UNDECIDED)) != after
            }
            self._actions.append(_Action(self.revision, answers, changes, self.audit))
        decisions = {group: each for group, each in decisions.items() if each != UNDECIDED}
        if decisions != self.decisions:
            self.history.append(decisions)

    def _take_back(self, entry: int | None, decisions: dict[str, Decision]) -> None:
        """Drop an action, and put back into ``decisions`` those that nothing has changed since."""
        places = [at for at, action in enumerate(self._actions) if entry in (None, action.entry)]
        if not places:
            return
        for group, (before, after) in self._actions.pop(places[-1]).changes.items():
            if decisions.get(group, UNDECIDED) == after:
                decisions[group] = before

    def _note_sheet(self, edit: Label) -> None:
        given = Given(edit.name, edit.group, edit.sheet)
        for path, photo in edit.photos:
            self.sheet_labels.pop((path, photo), None)
            if given.text:
                self.sheet_labels[path, photo] = given


def _labels_in(actions: Iterable[_Action]) -> Iterator[tuple[PhotoKey, Given]]:
    for action in actions:
        for edit in action.answers:
            given = Given(edit.name, edit.group, basis=edit.basis)
            yield from (((path, photo), given) for path, photo in edit.photos)
