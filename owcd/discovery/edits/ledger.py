"""What the log adds up to: all that the user has said, as it stands now."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, Self, TypeVar

from owcd.discovery.edits import (
    Audit,
    Count,
    Discard,
    DiscardClass,
    Dissolve,
    Edit,
    Entry,
    ExtendAudit,
    Given,
    Identify,
    Label,
    Members,
    Merge,
    Name,
    PhotoKey,
    Rename,
    Undo,
)
from owcd.discovery.edits.decisions import UNDECIDED, Decision

Kind = TypeVar("Kind")
Labels = Iterator[tuple[PhotoKey, Given]]


class Action(NamedTuple):
    """An entry that can be undone."""

    entry: int  # its number from 1
    edits: list[Edit]  # but for those of sheets
    changes: dict[str, tuple[Decision, Decision]]  # each group's decision before and after
    audit: int  # the `AuditRecord.entry` of the one that was under way, or 0

    @property
    def answers(self) -> list[Label]:
        return [edit for edit in self.edits if isinstance(edit, Label)]


class AuditRecord(NamedTuple):
    entry: int  # that began it
    audit: Audit
    size: int  # as it has been extended or shortened since


class Ledger:
    """A function of the log's entries alone. It knows no file and no model."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.revision = 0  # the number of entries
        self.identity = ""
        self.names_used: set[str] = set()  # in any label, whether or not it still stands
        self.sheet_labels: dict[PhotoKey, Given] = {}  # as the sheets have them, the latest last
        self.history: list[dict[str, Decision]] = [{}]  # groups.csv names its place in this list
        self.members: dict[str, list[str]] = {}
        self.last_mention: dict[str, int] = {}  # of each group, as an entry's number
        self.actions: list[Action] = []  # that stand
        self.audits: list[AuditRecord] = []  # that stand; the last is the one that counts
        # The entry in which a sheet first gave a photo a label. Moving either changes nothing.
        self._first_listed: dict[tuple[str, str], int] = {}
        self._of_classes: list[tuple[int, Edit]] = []  # the few edits that act on earlier labels
        for entry in entries:
            self._apply(entry)

    @property
    def decisions(self) -> dict[str, Decision]:
        return self.history[-1]

    @property
    def run(self) -> str:
        """The stamp in each row of groups.csv."""
        return f"{self.identity}-{len(self.history) - 1}"

    @property
    def audit(self) -> AuditRecord | None:
        return self.audits[-1] if self.audits else None

    @property
    def discarded_classes(self) -> set[str]:
        latest = {edit.name: edit.discard for _, edit in self._standing(DiscardClass)}
        return {name for name, is_discarded in latest.items() if is_discarded}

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

    def without_renames(self, since: int) -> Self:
        """Return a view in which the classes have the names that they had at that revision."""
        other = copy.copy(self)
        other._of_classes = [
            (at, edit) for at, edit in self._of_classes if at <= since or type(edit) is not Rename
        ]
        return other

    def of_sheets(self) -> "Ledger":
        """Return the sheets' labels alone. Classes that have been merged share their first name."""
        now, first = {key: given.text for key, given in self._sheet_labels()}, self.sheet_names()
        other = Ledger()
        other.sheet_labels = {
            key: given._replace(name=given.name and first[now[key]])
            for key, given in self.sheet_labels.items()
        }
        return other

    def sheet_names(self) -> dict[str, str]:
        """Return, by what each class of the sheets is called now, its first name there."""
        pairs = {(self.sheet_labels[key].name, now.text) for key, now in self._sheet_labels()}
        return {now: name for name, now in sorted(pairs, reverse=True) if name}

    def can_undo(self, entry: int | None) -> bool:
        """Tell whether the entry of this number stands, or with None, whether any action does."""
        is_audit = any(entry == audit.entry for audit in self.audits)
        return is_audit or any(entry in (None, action.entry) for action in self.actions)

    def renamed(self, given: Given, since: int) -> Given:
        """Return what a label of the revision ``since`` is called now."""
        for entry, edit in self._standing(Rename):
            if entry > since and given.name in edit.spellings:
                given = given._replace(name=edit.name, group=edit.group)
        return given

    def labels(self) -> list[tuple[PhotoKey, Given]]:
        """Return the labels that stand. A later one wins, and answers come after all sheets."""
        return [*self._sheet_labels(), *self._answers(lambda action: True)]

    def counts(self) -> Iterator[tuple[int, Count]]:
        """Yield those that stand, the latest last, each with the number of its entry."""
        for action in self.actions:
            yield from ((action.entry, edit) for edit in action.edits if isinstance(edit, Count))

    def answers_since(self, revision: int, other_than: Collection[int] = ()) -> Labels:
        """Yield the direct labels that stand from later entries, "can't tell" included."""
        return self._answers(lambda each: each.entry > revision and each.entry not in other_than)

    def _standing(self, kind: type[Kind]) -> list[tuple[int, Kind]]:
        return [(entry, edit) for entry, edit in self._of_classes if isinstance(edit, kind)]

    def _sheet_labels(self) -> Labels:
        now: dict[tuple[Given, int], Given] = {}
        for key, given in self.sheet_labels.items():
            listed = given, self._first_listed.get((key[1], given.text), 0)
            if listed not in now:
                now[listed] = self.renamed(*listed)
            yield key, now[listed]

    def _answers(self, is_wanted: Callable[[Action], bool]) -> Labels:
        dissolved = {edit.group: entry for entry, edit in self._standing(Dissolve)}
        for action in filter(is_wanted, self.actions):
            for edit in action.answers:
                given = self.renamed(Given(edit.name, edit.group, basis=edit.basis), action.entry)
                if dissolved.get(given.group, 0) < action.entry:
                    yield from (((path, photo), given) for path, photo in edit.photos)

    def _apply(self, entry: Entry) -> None:
        self.revision += 1
        decisions, said = dict(self.decisions), list[Edit]()
        for edit in entry:
            if isinstance(edit, Label | Rename):
                self.names_used.add(edit.name)
            self.names_used.update(edit.others if isinstance(edit, Count) else ())
            match edit:
                case Identify(identity):
                    self.identity = identity
                case Members(group, photos):
                    self.members[group] = list(photos)
                    self.last_mention[group] = self.revision
                case Label(sheet="") | Count():
                    said.append(edit)
                case Label():
                    self._note_sheet(edit)
                case Rename() | DiscardClass() | Dissolve():
                    self._of_classes.append((self.revision, edit))
                    said.append(edit)
                case Name(group, name):
                    decisions[group] = decisions.get(group, UNDECIDED)._replace(name=name)
                    said.append(edit)
                case Merge(group, into):
                    decisions[group] = decisions.get(group, UNDECIDED)._replace(merge_into=into)
                    said.append(edit)
                case Discard(group, discard):
                    decisions[group] = decisions.get(group, UNDECIDED)._replace(discard=discard)
                    said.append(edit)
                case Audit():
                    self.audits.append(AuditRecord(self.revision, edit, edit.size))
                case ExtendAudit(size) if self.audits:
                    self.audits[-1] = self.audits[-1]._replace(size=size)
                case Undo(number):
                    self._take_back(number, decisions)
        if said:
            changes = {
                group: (before, after)
                for group, after in decisions.items()
                if (before := self.decisions.get(group, UNDECIDED)) != after
            }
            audit = self.audit.entry if self.audit else 0
            self.actions.append(Action(self.revision, said, changes, audit))
        decisions = {group: each for group, each in decisions.items() if each != UNDECIDED}
        if decisions != self.decisions:
            self.history.append(decisions)

    def _take_back(self, entry: int | None, decisions: dict[str, Decision]) -> None:
        """Drop an action, and put back into ``decisions`` those that nothing has changed since."""
        self.audits = [audit for audit in self.audits if audit.entry != entry]
        places = [at for at, action in enumerate(self.actions) if entry in (None, action.entry)]
        if not places:
            return
        action = self.actions.pop(places[-1])
        self._of_classes = [each for each in self._of_classes if each[0] != action.entry]
        for group, (before, after) in action.changes.items():
            if decisions.get(group, UNDECIDED) == after:
                decisions[group] = before

    def _note_sheet(self, edit: Label) -> None:
        given = Given(edit.name, edit.group, edit.sheet)
        for path, photo in edit.photos:
            self.sheet_labels.pop((path, photo), None)
            if given.text:
                self.sheet_labels[path, photo] = given
                self._first_listed.setdefault((photo, given.text), self.revision)
