"""The things that a user can say about a collection. Each is a plain record, ready for the log."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from owcd.discovery.edits.decisions import UNDECIDED, Decisions, MembersOf
from owcd.fileio.cells import name_key

#: A photo's path when the edit was made, and its id. The path tells copies of one photo apart.
PhotoKey = tuple[str, str]
#: How a label came about while a prediction was in sight: the user agreed with the prediction, or
#: chose the label himself, moved a stray, or kept a label that was doubted. No such label answers
#: an audit.
CONFIRMED, CHOSEN, MOVED, KEPT = BASES = "confirmed", "chosen", "moved", "kept"
#: The basis of a frame that was taken out of its burst. The model does not learn from it, since
#: nothing looks more like that frame than those which the user has left where they were.
SINGLED_OUT = "singled out"


class Given(NamedTuple):
    """A photo's label: a class's name, or the id of the group that it belongs to, or neither."""

    name: str = ""
    group: str = ""
    sheet: str = ""  # where it stands; empty for an answer that was given directly
    basis: str = ""  # one of BASES, SINGLED_OUT, or empty

    @classmethod
    def parse(cls, text: str, groups: Iterable[str], sheet: str = "") -> "Given":
        """Read a label as it was typed. The id of one of ``groups`` means that group."""
        key = name_key(text)
        return cls(group=key, sheet=sheet) if key in groups else cls(name=text, sheet=sheet)

    @property
    def text(self) -> str:
        return self.name or self.group


@dataclass(frozen=True)
class Label:
    """These photos have this label. See `Given`."""

    photos: Sequence[PhotoKey]
    name: str = ""
    group: str = ""
    sheet: str = ""
    basis: str = ""


@dataclass(frozen=True)
class Count:
    """How many animals a photo shows. It takes the place of any earlier count of that photo."""

    photo: PhotoKey
    individuals: int  # of the photo's own class, whichever that is; 0 if they were not counted
    others: Mapping[str, int]  # of further classes, by name


@dataclass(frozen=True)
class Name:
    group: str
    name: str  # empty to take the name away


@dataclass(frozen=True)
class Merge:
    group: str
    into: str  # empty to part them again


@dataclass(frozen=True)
class Discard:
    group: str
    discard: bool


@dataclass(frozen=True)
class Rename:
    """Labels that were given before this stand for another class or group from now on."""

    spellings: Sequence[str]  # of the old name
    name: str = ""
    group: str = ""


@dataclass(frozen=True)
class DiscardClass:
    name: str
    discard: bool


@dataclass(frozen=True)
class Dissolve:
    """The labels that put photos in this group count no more, so each is back where it was."""

    group: str


@dataclass(frozen=True)
class Members:
    """The photos that a group held when the user spoke of it, so that the log can stand alone."""

    group: str
    photos: Sequence[str]


@dataclass(frozen=True)
class Undo:
    """Takes back an entry, other than one from a sheet of labels."""

    entry: int | None = None  # its number from 1; by default the latest that still stands


@dataclass(frozen=True)
class Identify:
    """Gives the folder the name by which its groups.csv is told from another folder's."""

    identity: str


@dataclass(frozen=True)
class Audit:
    """Begins an audit of these predictions. It hides any earlier one, until it is undone."""

    predicted: Mapping[str, Sequence[Sequence[PhotoKey]]]  # each label's bursts
    given: Mapping[str, int]  # how many further photos the user had given each label
    start: int  # the sample's first place among the predicted photos
    size: int
    batch: int | None = None  # of added photos, if the audit is of those alone


@dataclass(frozen=True)
class ExtendAudit:
    size: int  # of the whole sample from now on


_OfGroups = Name | Merge | Discard | Dissolve | Members
Edit = Label | Count | Rename | DiscardClass | _OfGroups | Undo | Identify | Audit | ExtendAudit
#: Edits that are made, stored and undone together.
Entry = Sequence[Edit]


def label_edits(labels: Mapping[PhotoKey, Given], members: MembersOf) -> list[Edit]:
    """Return the edits that give these labels."""
    photos: dict[Given, list[PhotoKey]] = defaultdict(list)
    for key, given in labels.items():
        photos[given].append(key)
    groups = sorted({given.group for given in photos} - {""})
    return [
        *(Members(group, members[group]) for group in groups),
        *(Label(keys, **given._asdict()) for given, keys in photos.items()),
    ]


def decision_edits(before: Decisions, after: Decisions, members: MembersOf) -> list[Edit]:
    """Return the edits that turn the decisions ``before`` into those ``after``."""
    edits: list[Edit] = []
    groups = set()
    for group in sorted({*before, *after}):
        old, new = before.get(group, UNDECIDED), after.get(group, UNDECIDED)
        if new.name != old.name:
            edits.append(Name(group, new.name))
        if new.merge_into != old.merge_into:
            edits.append(Merge(group, new.merge_into))
        if new.discard != old.discard:
            edits.append(Discard(group, new.discard))
        if new not in (old, UNDECIDED):
            groups |= {group, new.merge_into} - {""}
    return [*(Members(group, members.get(group, [])) for group in sorted(groups)), *edits]
