"""A discovery folder, open for writing."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from owcd.apis.estimator import require_count
from owcd.apis.methods import admit_method
from owcd.discovery import storage
from owcd.discovery.audit import AuditState, draw_audit, require_size
from owcd.discovery.catalogue import Reporter, features_of
from owcd.discovery.check import MAX_CLASSES
from owcd.discovery.decisions import Decision, Decisions
from owcd.discovery.edits import (
    Entry,
    ExtendAudit,
    Given,
    Identify,
    Undo,
    decision_edits,
    label_edits,
)
from owcd.discovery.fitting import (
    Fitter,
    arrange,
    fingerprint,
    is_outdated,
    update_map_and_trust,
)
from owcd.discovery.folders import claim_folder, lock_folder
from owcd.discovery.grouping import Rows
from owcd.discovery.groups_file import GROUPS_FILE, apply_edits, decide, own_file
from owcd.discovery.intake import remember, take_in
from owcd.discovery.outputs import OUTPUT_FILES, write_groups, write_results
from owcd.discovery.results import gather_results, labels_of, next_questions, summarise_results
from owcd.discovery.settings import Settings, check_settings
from owcd.discovery.sheet_edits import describe_labels, sheet_edits
from owcd.errors import OwcdError
from owcd.fileio.problems import Problem
from owcd.fileio.sheets import tidy
from owcd.photos.labels import PhotoSet

PathLike = str | os.PathLike[str]


class Project:
    """The photos of a discovery folder, what the user has said of them, and the model.

    Each edit is on the disk when its call returns. Photos are named by their paths relative to the
    folder of photos. Only one `Project` can have a folder open at a time::

        with Project.open("results") as project:
            project.label(["site1/IMG_0001.JPG"], "fox")
            project.refit()
        # predictions.csv and the report are now up to date
    """

    def __init__(
        self,
        folder: PathLike,
        say: Callable[[str], None] = lambda text: None,
        progress: Reporter = lambda description: nullcontext(),
    ) -> None:
        """Take a new or an earlier folder, for `update` to fill. Otherwise use `open`."""
        self.folder = Path(folder)
        self._say, self._progress = say, progress
        self._lock = lock_folder(self.folder)
        try:
            self._memory, self._said, self._is_finished = storage.open_for_writing(self.folder)
        except BaseException:
            self._lock.release()
            raise
        self._ids = dict(self._memory.photo_keys)
        self._images: Path | None = None
        self._encoder: str | None = None
        self._features: np.ndarray | None = None  # [N,D], in the order of the catalogue
        self._groups_as_read: bytes | None = None
        self._num_embedded, self._refitted = 0, False
        self._fitter = Fitter(say)

    @classmethod
    def open(
        cls,
        folder: PathLike,
        images: PathLike | None = None,
        encoder: str | None = None,
        method: PathLike | None = None,
    ) -> Self:
        """Open a folder that `owcd discover` wrote, and take up any edits in its groups.csv.

        ``images`` and ``encoder`` say where the photos and the weights are, if they have moved.
        ``method`` is the config with which the folder was made, if it was one of your own.
        """
        if method is not None:
            admit_method(method)
        if not storage.holds_project(Path(folder)):
            raise storage.not_finished(Path(folder))
        project = cls(folder)
        try:
            if not project._ids:
                raise storage.not_finished(project.folder)
            project._images, project._encoder = Path(images) if images else None, encoder
            project._read_groups()
        except BaseException:
            project.close(publish=False)
            raise
        return project

    def update(self, photos: PhotoSet, settings: Settings) -> None:
        """Take in the photos as they are now, their sheets and groups.csv, and fit if need be."""
        memory = self._memory
        check_settings(settings, photos)
        memory.encoding = photos.encoding
        claim_folder(self.folder, photos.root, "discover")
        notes = self._read_groups(settings.groups_file, more_names=photos.classes)
        was_finished = self._is_finished
        self._begin_change()
        try:
            intake = take_in(photos, settings, memory, self._progress)
        except OwcdError:
            if was_finished:  # a refusal, after which the earlier results stand
                self._end_change()
            raise
        remember(intake, photos, settings, memory, self.folder)
        self._ids = dict(memory.photo_keys)
        self._images, self._encoder = photos.root, settings.encoder
        self._features, self._num_embedded = intake.features, intake.num_embedded

        keys, forget = memory.photo_keys, settings.forget_sheets
        self._record(sheet_edits(photos, keys, self._said, memory.members, self.folder, forget))
        if not memory.identity:
            self._record([Identify(f"run-{fingerprint(self._rows(), memory)[:6]}")])
        problems = [*intake.problems, *describe_labels(photos, self._given(), self.folder), *notes]
        memory.problems = [asdict(problem) for problem in problems]
        self._read_groups()  # the user may have gone on editing during the long step
        self.refit()

    def suggest(self, n: int) -> list[str]:
        """Return ``n`` photos without a label, the most useful to label first.

        The order is that of the last fit. Each burst is asked about once before any is again.
        """
        rows = self._served_rows()
        require_count(n)
        # A question shows the likeliest names, and an audit's photos must be answered blind.
        audited = set(self._audit().paths()) if self._said.audit else set()
        paths = (rows.paths[row] for row in next_questions(rows, self._memory, n + len(audited)))
        return [path for path in paths if path not in audited][:n]

    def label(self, paths: PathLike | Iterable[PathLike], name: str | None) -> None:
        """Give photos a label that wins over any sheet's. None leaves them without one.

        The id of a group, such as "new-02", puts them in that group.
        """
        if name is not None and not (isinstance(name, str) and tidy(name)):
            raise OwcdError(f"A label is some text, or None for no label, not {name!r}.")
        given = Given.parse(tidy(name or ""), self._memory.members)
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        labels = dict.fromkeys(map(self._key, listed), given)
        is_new = given.name and given.name not in self._memory.known
        if is_new and len({given.name, *self._class_names()}) > MAX_CLASSES:
            raise OwcdError(f"There are {MAX_CLASSES:,} classes already, which is the limit.")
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

    def undo(self) -> bool:
        """Take back the latest label, name, merge or discard, and return whether there was one.

        It reaches back to earlier openings too. A sheet's labels are changed in the sheet.
        """
        can_undo = self._said.can_undo
        self._record([Undo()] if can_undo else [])
        return can_undo

    def refit(self) -> None:
        """Let the model learn from the labels that it has not seen yet."""
        self._fit(self._rows())

    def labels(self) -> dict[str, str]:
        """Return each photo's label by path. It is empty for a discarded or unreadable photo.

        A label that was given shows at once on its own photo, and on others after `refit`.
        """
        rows = self._served_rows()
        found = dict(zip(rows.paths, labels_of(rows, self._memory), strict=True))
        return dict(sorted({**dict.fromkeys(self._memory.unreadable, ""), **found}.items()))

    def start_audit(self, n: int, seed: int = 0) -> list[str]:
        """Return ``n`` random photos among those that the model has labelled, to check it by.

        Answer them with `label`, in their order, and without looking at the predictions.
        """
        self._record([draw_audit(self._served_rows(), self._memory, require_size(n), seed)])
        return self._audit().paths()

    def extend_audit(self, n: int) -> list[str]:
        """Return ``n`` more photos for the audit under way, or as many as are left."""
        total, before = self._audit().total, self._said.audit_size
        self._record([ExtendAudit(min(before + require_size(n), total))])
        return self._audit().paths(first=before)

    def quality(self) -> dict[str, Any]:
        """Return the audit's ``accuracy`` in percent, and the ``counts`` of photos by class.

        Each is (estimate, low, high), with a 95% interval. ``outdated`` is None, or says what has
        changed since the audit began.
        """
        return self._audit().quality(self._served_rows())

    def answers_needed(self, width: float) -> int:
        """Return about how many more answers narrow the accuracy's interval to ``width`` points."""
        return self._audit().answers_needed(width)

    def publish(self) -> dict[str, Any]:
        """Write the tables and the report anew, and return the summary."""
        memory, root = self._memory, self._find_images()
        self._begin_change()
        update_map_and_trust(self._served_rows(), memory, self._say)
        self._say("Writing the report")
        try:
            self._read_groups()
        except OwcdError as error:
            self._say(f"Warning: {error}")
        results = gather_results(self._served_rows(), memory)
        storage.save_computed(memory, self.folder)
        if self._groups_content() in (None, self._groups_as_read):
            write_groups(self.folder, results, memory, self._say)
            self._groups_as_read = self._groups_content()
        else:
            self._say(f"{self.folder / GROUPS_FILE} has edits that the next run will take up.")
        problems = [Problem(**problem) for problem in memory.problems]
        summary = summarise_results(results, memory, problems, self._facts(root))
        write_results(self.folder, results, memory, summary, root)
        self._end_change()
        return summary

    def close(self, publish: bool = True) -> None:
        """Bring the tables and the report up to date, and let others open the folder."""
        if not self._lock.is_locked:
            return
        try:
            is_whole = all((self.folder / name).exists() for name in OUTPUT_FILES)
            if publish and self._ids and not (self._is_finished and is_whole):
                self.publish()
        finally:
            self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close(publish=error is None)

    def _record(self, entry: Entry) -> None:
        """The one way by which anything that the user says gets in."""
        if entry:
            self._begin_change()
            storage.record(entry, self._said, self.folder)
            self._memory.identity, self._memory.history = self._said.identity, self._said.history

    def _audit(self) -> AuditState:
        return AuditState(self._said, self._memory)

    def _begin_change(self) -> None:
        if not self._lock.is_locked:
            raise OwcdError(f"The project {self.folder} is closed. Open it again.")
        storage.mark_unfinished(self.folder)
        self._is_finished = False

    def _end_change(self) -> None:
        storage.mark_finished(self.folder)
        self._is_finished = True

    def _decide(self, group: str, decision: Decision) -> None:
        self._record_decisions(decide(group, decision, self._memory, self._class_names()))

    def _record_decisions(self, decisions: Decisions) -> None:
        self._record(decision_edits(self._said.decisions, decisions, self._memory.members))

    def _read_groups(
        self, further: Path | None = None, more_names: Iterable[str] = ()
    ) -> list[Problem]:
        """Log the edits in our groups.csv, if it has changed, and in a ``further`` one."""
        content = self._groups_content()
        files = own_file(self.folder) if content != self._groups_as_read else []
        files += [further] if further else []
        if not files:
            return []
        names = [*self._class_names(), *more_names]
        decisions, notes = apply_edits(files, self._memory, names, self._memory.encoding)
        self._record_decisions(decisions)
        self._groups_as_read = content
        return notes

    def _groups_content(self) -> bytes | None:
        return next((path.read_bytes() for path in own_file(self.folder)), None)

    def _key(self, path: PathLike) -> tuple[str, str]:
        for spelling in (os.fspath(path), Path(path).as_posix()):
            if spelling in self._ids:
                return spelling, self._ids[spelling]
        if cause := self._memory.unreadable.get(os.fspath(path)):
            raise OwcdError(f"{path} cannot be labelled: {cause}.")
        raise OwcdError(
            f"There is no photo '{path}' in this project. Paths start from the folder of photos, "
            "as in predictions.csv, and `owcd discover` adds new photos."
        )

    def _given(self) -> dict[str, Given]:
        return self._said.labels(self._memory.photo_keys, self._memory.keep_case)

    def _class_names(self) -> list[str]:
        return self._said.class_names(self._memory.photo_keys, self._memory.keep_case)

    def _find_images(self) -> Path:
        return self._images or self._memory.find_images(self.folder)

    def _rows(self) -> Rows:
        memory = self._memory
        if self._features is None:
            encoder = memory.encoder_choice(self._encoder)
            self._features = features_of(memory.files, self._find_images, encoder)
        rows = arrange(memory.files, self._features, self._given())
        memory.labelled_groups = list(rows.pinned)
        return rows

    def _served_rows(self) -> Rows:
        """Return the rows, once the model can answer for them."""
        rows = self._rows()
        if is_outdated(rows, self._memory):
            self._fit(rows)
        return rows

    def _fit(self, rows: Rows) -> None:
        if self._fitter.update_model(rows, self._memory):
            self._refitted = True
            self._begin_change()
            storage.save_computed(self._memory, self.folder)

    def _facts(self, root: Path) -> dict[str, Any]:
        memory = self._memory
        return {
            "folder": str(root),
            "labels_from": memory.labels_from,
            "encoder": self._encoder or memory.encoder,
            "image_size": memory.image_size,
            "method": memory.method,
            "seed": memory.seed,
            "count_given": memory.classes is not None,
            "embedded": self._num_embedded,
            "refitted": self._refitted,
            "unreadable": len(memory.unreadable),
        }
