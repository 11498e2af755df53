"""The part of `Project` that holds a folder's lock, and checks and logs the user's edits."""

import os
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext
from pathlib import Path

from owcd.discovery import pile_edits, storage
from owcd.discovery.catalogue import Reporter
from owcd.discovery.check import MAX_CLASSES
from owcd.discovery.decisions import Decision, Decisions
from owcd.discovery.edits import (
    BASES,
    Entry,
    Given,
    PhotoKey,
    Undo,
    decision_edits,
    label_edits,
)
from owcd.discovery.folders import lock_folder
from owcd.discovery.groups_file import check_decisions, decide
from owcd.discovery.memory import Memory
from owcd.discovery.rows import Rows
from owcd.discovery.standing import Standing
from owcd.discovery.workbench import Workbench
from owcd.errors import OwcdError
from owcd.fileio.sheets import tidy
from owcd.photos.regions import file_of

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


class Editor:
    """Each edit is on the disk when its call returns, and shows in `standing` at once."""

    def __init__(
        self,
        folder: PathLike,
        say: Callable[[str], None] = lambda text: None,
        progress: Reporter = lambda description: nullcontext(),
    ) -> None:
        """Take a new or an earlier folder, for `update` to fill. Otherwise use `open`."""
        self.folder = Path(folder)
        self._say = say
        self._lock = lock_folder(self.folder)
        try:
            memory, self._said, self._is_finished = storage.open_for_writing(self.folder)
        except BaseException:
            self._lock.release()
            raise
        self._bench = Workbench(self.folder, memory, self._said, say, progress)
        self._ids = dict(memory.photo_keys)
        self._groups_as_read: bytes | None = None
        self._standing: Standing | None = None
        # `standing` and `work_apart` may be called from other threads than the edits.
        self._changing = threading.RLock()

    def label(self, paths: Paths, name: str | None, basis: str = "") -> None:
        """Give photos a label that wins over any sheet's. None leaves them without one.

        The id of a group, such as "new-02", puts them in that group. If the prediction was in
        sight, ``basis`` says whether it was "confirmed", or the label was "chosen" or "kept".
        """
        if basis not in ("", *BASES):
            raise OwcdError(f"A label's basis is one of {', '.join(BASES)}, not {basis!r}.")
        given = Given() if name is None else self._parse(name)
        labels = dict.fromkeys(self._keys(paths), given._replace(basis=basis))
        self._record(label_edits(labels, self._memory.members))

    def name(self, group: str, name: str) -> None:
        """Name a new group. An empty name takes its name, merge or discard back."""
        self._decide(group, Decision(name=name))

    def merge(self, group: str, into: str) -> None:
        """Let a new group take the label of another group, or of a class."""
        self._decide(group, Decision(merge_into=into))

    def discard(self, group: str) -> None:
        """Leave a new group's photos without a label, and out of exports."""
        self._decide(group, Decision(discard=True))

    def rename(self, label: str, name: str) -> None:
        """Give all photos with a label another, your own labels too. A name in use merges them."""
        self._record(pile_edits.rename_edits(self.standing(), label, self._parse(name)))

    def discard_all(self, label: str, discard: bool = True) -> None:
        """Discard all photos with a label. With False and their group's id, restore them."""
        self._record(pile_edits.discard_edits(self.standing(), label, discard))

    def split(self, paths: Paths, discard: bool = False) -> str:
        """Make a new group of these photos, and return its id. The next fit adds their like."""
        if not (keys := self._keys(paths)):
            raise OwcdError("A new group needs at least one photo.")
        standing = self.standing()
        group = pile_edits.fresh_group(standing)
        self._record(pile_edits.split_edits(standing, keys, group, discard))
        return group

    @property
    def revision(self) -> int:
        """The number of the latest edit, counted from the folder's first."""
        return self._said.revision

    def undo(self, revision: int | None = None) -> bool:
        """Take back the latest label, name, merge or discard, and return whether there was one.

        It reaches back to earlier openings too. A sheet's labels are changed in the sheet. With a
        ``revision``, that edit is taken back and later ones stay.
        """
        if not (self._said.can_undo if revision is None else self._said.stands(revision)):
            return False
        trial = self._said.snapshot()
        trial.apply([Undo(revision)])
        check_decisions("Cannot undo that", trial.decisions)
        self._record([Undo(revision)])
        return True

    def answers_since(self, revision: int, other_than: Collection[int] = ()) -> dict[str, str]:
        """Return by path the labels that later edits gave, except for those of some revisions."""
        later = self._said.answers_since(revision, other_than)
        return {path: given.text for path, given in later.items()}

    def refit(self) -> None:
        """Let the model learn from the labels that it has not seen yet."""
        self._fit(self._bench.rows())

    def standing(self) -> Standing:
        """Return the labels as they stand, for browsing. It fits only if there is no model."""
        with self._changing:
            if not self._bench.has_model():
                self.refit()
            if self._standing is None:
                self._standing = self._bench.standing()
            return self._standing

    @property
    def _memory(self) -> Memory:
        return self._bench.memory

    def _record(self, entry: Entry) -> None:
        """The one way by which anything that the user says gets in."""
        if entry:
            with self._changing:
                self._begin_change()
                storage.record(entry, self._said, self.folder)
                storage.follow_log(self._memory, self._said)

    def _begin_change(self) -> None:
        if not self._lock.is_locked:
            raise OwcdError(f"The project {self.folder} is closed. Open it again.")
        storage.mark_unfinished(self.folder)
        self._is_finished, self._standing = False, None

    def _end_change(self) -> None:
        storage.mark_finished(self.folder)
        self._is_finished = True

    def _decide(self, group: str, decision: Decision) -> None:
        self._record_decisions(decide(group, decision, self._memory, self._class_names()))

    def _record_decisions(self, decisions: Decisions) -> None:
        self._record(decision_edits(self._said.decisions, decisions, self._memory.members))

    def _parse(self, name: str) -> Given:
        if not (isinstance(name, str) and tidy(name)):
            raise OwcdError(f"A label is some text, or None for no label, not {name!r}.")
        given = Given.parse(tidy(name), self._memory.members)
        is_new = given.name and given.name not in self._memory.known
        may_be_full = is_new and len(self._said.names_used) >= MAX_CLASSES
        if may_be_full and len({given.name, *self._class_names()}) > MAX_CLASSES:
            raise OwcdError(f"There are {MAX_CLASSES:,} classes already, which is the limit.")
        return given

    def _keys(self, paths: Paths) -> list[PhotoKey]:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return [self._key(path) for path in listed]

    def _key(self, path: PathLike) -> PhotoKey:
        spelling = os.fspath(path)
        if spelling in self._ids or (spelling := Path(path).as_posix()) in self._ids:
            return spelling, self._ids[spelling]
        if cause := self._memory.unreadable.get(os.fspath(path)):
            raise OwcdError(f"{path} cannot be labelled: {cause}.")
        if aside := self._memory.aside.get(spelling):
            raise OwcdError(f"{path} cannot be labelled: by the boxes, it is '{aside.kind}'.")
        if boxes := [each for each in self._ids if file_of(each) == spelling]:
            if len(boxes) == 1:
                return boxes[0], self._ids[boxes[0]]
            raise OwcdError(f"{path} has several boxes. Label each, such as '{boxes[0]}'.")
        raise OwcdError(
            f"There is no photo '{path}' in this project. Paths start from the folder of photos, "
            "as in predictions.csv, and `owcd discover` adds new photos."
        )

    def _class_names(self) -> list[str]:
        return self._said.class_names(self._memory.photo_keys, self._memory.keep_case)

    def _fit(self, rows: Rows) -> None:
        if self._bench.fit(rows):
            self._begin_change()
            storage.save_computed(self._memory, self.folder)
