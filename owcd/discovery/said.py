"""Replay the log: all that the user has said, as it stands now."""

import copy
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from owcd.discovery.decisions import UNDECIDED, Decision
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
from owcd.fileio.sheets import name_key


class _Action(NamedTuple):
    """An entry that can be undone."""

    entry: int  # its number from 1
    answers: list[Label]
    changes: dict[str, tuple[Decision, Decision]]  # each group's decision before and after
    audit: Audit | None  # that was under way


class Said:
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
            self.apply(entry)

    @property
    def decisions(self) -> dict[str, Decision]:
        return self.history[-1]

    @property
    def can_undo(self) -> bool:
        return bool(self._actions)

    def snapshot(self) -> Self:
        """Return a copy that later entries leave as it is."""
        other = copy.copy(self)
        vars(other).update(
            (name, value.copy())
            for name, value in vars(self).items()
            if isinstance(value, list | dict | set)
        )
        return other

    def stands(self, entry: int) -> bool:
        """Tell whether the entry of this number can be undone."""
        return any(action.entry == entry for action in self._actions)

    def apply(self, entry: Entry) -> None:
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

    def labels(self, photos: Collection[PhotoKey], keep_case: bool = False) -> dict[str, Given]:
        """Return the label of each of ``photos`` that has one, by path. Answers win over sheets.

        A label follows a photo that has moved. It does not pass to another photo at the old path.
        """
        present = photos if isinstance(photos, set) else set(photos)
        paths_of = defaultdict(list)
        said = [*self.sheet_labels.items(), *_labels_in(self._actions)]
        if moved := {photo for (path, photo), _ in said if (path, photo) not in present}:
            for path, photo in photos:
                if photo in moved:
                    paths_of[photo].append(path)
        found = {}
        for (path, photo), given in said:
            for target in [path] if (path, photo) in present else paths_of.get(photo, ()):
                found[target] = given
        found = {path: given for path, given in found.items() if given.text}
        return found if keep_case else _in_one_spelling(found)

    def class_names(self, photos: Sequence[PhotoKey], keep_case: bool = False) -> list[str]:
        """Return the classes that the labels of ``photos`` name."""
        return sorted({given.name for given in self.labels(photos, keep_case).values()} - {""})

    def labels_since_audit(self) -> list[list[Label]]:
        """Return the direct labels that stand since the audit began, entry by entry."""
        return [action.answers for action in self._actions if action.audit is self.audit]

    def answers_since(self, revision: int, other_than: Collection[int] = ()) -> dict[str, Given]:
        """Return by path the direct labels that stand from later entries, "can't tell" included."""
        later = (each for each in self._actions if each.entry > revision)
        labels = _labels_in(each for each in later if each.entry not in other_than)
        return {path: given for (path, _), given in labels}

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


def _in_one_spelling(labels: dict[str, Given]) -> dict[str, Given]:
    """Give names that differ in case or spacing alone their commonest spelling."""
    commonest: dict[str, str] = {}
    counts = Counter(given.name for given in labels.values())
    spelling = {
        name: commonest.setdefault(name_key(name), name) for name, _ in counts.most_common()
    }
    respelt = {given: given._replace(name=spelling[given.name]) for given in set(labels.values())}
    return {path: respelt[given] for path, given in labels.items()}
