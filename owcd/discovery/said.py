"""Replay the log: all that the user has said, as it stands now."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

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

    answers: list[Label]
    decisions_before: dict[str, Decision]
    audit: Audit | None  # that was under way


class Said:
    """A function of the log's entries alone. It knows no file and no model."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.identity = ""
        self.sheet_labels: dict[PhotoKey, Given] = {}  # the latest last
        self.history: list[dict[str, Decision]] = [{}]  # groups.csv names its place in this list
        self.members: dict[str, list[str]] = {}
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

    def apply(self, entry: Entry) -> None:
        decisions, answers, is_action = dict(self.decisions), [], False
        for edit in entry:
            match edit:
                case Identify(identity):
                    self.identity = identity
                case Members(group, photos):
                    self.members[group] = list(photos)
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
                case Undo() if self._actions:
                    decisions = dict(self._actions.pop().decisions_before)
            is_action |= isinstance(edit, Name | Merge | Discard)
        if answers or is_action:
            self._actions.append(_Action(answers, self.decisions, self.audit))
        decisions = {group: each for group, each in decisions.items() if each != UNDECIDED}
        if decisions != self.decisions:
            self.history.append(decisions)

    def labels(self, photos: Sequence[PhotoKey], keep_case: bool = False) -> dict[str, Given]:
        """Return the label of each of ``photos`` that has one, by path. Answers win over sheets.

        A label follows a photo that has moved. It does not pass to another photo at the old path.
        """
        present, paths_of = set(photos), defaultdict(list)
        for path, photo in photos:
            paths_of[photo].append(path)
        found = {}
        for (path, photo), given in (*self.sheet_labels.items(), *self._answers()):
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

    def _answers(self) -> Iterator[tuple[PhotoKey, Given]]:
        for action in self._actions:
            for edit in action.answers:
                given = Given(edit.name, edit.group)
                yield from (((path, photo), given) for path, photo in edit.photos)

    def _note_sheet(self, edit: Label) -> None:
        given = Given(edit.name, edit.group, edit.sheet)
        for path, photo in edit.photos:
            self.sheet_labels.pop((path, photo), None)
            if given.text:
                self.sheet_labels[path, photo] = given


def _in_one_spelling(labels: dict[str, Given]) -> dict[str, Given]:
    """Give names that differ in case or spacing alone their commonest spelling."""
    commonest: dict[str, str] = {}
    counts = Counter(given.name for given in labels.values())
    spelling = {
        name: commonest.setdefault(name_key(name), name) for name, _ in counts.most_common()
    }
    return {path: given._replace(name=spelling[given.name]) for path, given in labels.items()}
