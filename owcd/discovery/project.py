"""A discovery folder, open for writing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from owcd.discovery import browsing, storage
from owcd.discovery.audit import AuditState, draw_audit, require_size
from owcd.discovery.editor import Editor, PathLike
from owcd.discovery.edits import CHOSEN, ExtendAudit, Given, Identify, label_edits
from owcd.discovery.folders import OUTPUT_FILES, claim_folder
from owcd.discovery.groups_file import GROUPS_FILE, apply_edits, own_file
from owcd.discovery.jobs import Computed, Job, Task
from owcd.discovery.predictions_file import read_typed
from owcd.discovery.rows import Rows, is_outdated
from owcd.discovery.settings import Settings, check_settings
from owcd.discovery.sheet_edits import describe_labels, sheet_edits
from owcd.discovery.standing import Standing
from owcd.discovery.written_tables import Version
from owcd.errors import OwcdError
from owcd.estimator.methods import admit_method, stored_method
from owcd.fileio.atomic import require_closed
from owcd.fileio.problems import Problem
from owcd.photos.labels import PhotoSet
from owcd.photos.name_lists import tidy_names


class Project(Editor):
    """The photos of a discovery folder, what the user has said of them, and the model.

    Each edit is on the disk when its call returns. Photos are named by their paths relative to the
    folder of photos, and boxes as in `owcd.photos.regions`. Only one `Project` can have a folder
    open at a time::

        with Project.open("results") as project:
            project.label(["site1/IMG_0001.JPG"], "fox")
            project.refit()
        # predictions.csv and the report are now up to date
    """

    @classmethod
    def open(
        cls,
        folder: PathLike,
        images: PathLike | None = None,
        encoder: str | None = None,
        method: PathLike | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> Self:
        """Open a folder that `owcd discover` wrote, and take up any edits in its groups.csv.

        ``images`` and ``encoder`` say where the photos and the weights are, if they have moved.
        ``method`` is the config with which the folder was made, if it was one of your own.
        """
        if method is not None:
            admit_method(method)
        if not storage.holds_project(Path(folder)):
            raise storage.not_finished(Path(folder))
        project = cls(folder, say)
        try:
            if not project._ids:
                raise storage.not_finished(project.folder)
            project._bench.images = Path(images) if images else None
            project._bench.encoder = encoder
            for problem in project._read_typed():
                say(f"Warning: {problem.message}")
            project._read_groups()
        except BaseException:
            project.close(publish=False)
            raise
        return project

    def update(self, photos: PhotoSet, settings: Settings) -> None:
        """Take in the photos as they are now, their sheets and groups.csv, and fit if need be."""
        from owcd.discovery.fitting import fingerprint

        memory = self._memory
        check_settings(settings, photos)
        memory.encoding = photos.encoding
        claim_folder(self.folder, photos.root, "discover")
        require_closed(self.folder / name for name in OUTPUT_FILES)
        notes = self._read_typed()
        notes += self._read_groups(settings.groups_file, more_names=photos.classes)
        was_finished = self._is_finished
        self._begin_change()
        try:
            problems = self._bench.take_photos(photos, settings)
        except OwcdError:
            if was_finished:  # a refusal, after which the earlier results stand
                self._end_change()
            raise
        self._ids = dict(memory.photo_keys)

        keys, forget = memory.photo_keys, settings.forget_sheets
        self._record(sheet_edits(photos, keys, self._said, memory.members, self.folder, forget))
        if not memory.identity:
            self._record([Identify(f"run-{fingerprint(self._bench.rows(), memory)[:6]}")])
        problems += [*describe_labels(photos, self._bench.given(), self.folder), *notes]
        memory.problems = [asdict(problem) for problem in problems]
        self._read_groups()  # the user may have gone on editing during the long step
        self.refit()

    def add_photos(self) -> None:
        """Take in the photos that have been put into the folder of photos since, and fit."""
        self._begin_change()
        self._bench.look_again()
        self._ids = dict(self._memory.photo_keys)
        storage.save_computed(self._memory, self.folder)
        self.refit()

    def suggest(self, n: int) -> list[str]:
        """Return ``n`` photos without a label, the most useful to label first.

        The order is that of the last fit. Each burst is asked about once before any is again, and
        photos that were answered with None come last.
        """
        from owcd.apis.estimator import require_count

        require_count(n)
        standing = self._served_standing()
        passed = np.flatnonzero(browsing.passed_over(standing) & browsing.visible(standing))
        rows = np.concatenate([browsing.questions(standing), passed])[:n]
        return [standing.sorting.paths[row] for row in rows]

    def work_apart(
        self, task: Task, run: Callable[[Job], Computed | None], names: Sequence[str] = ()
    ) -> None:
        """Have ``run`` do a long step on a copy, and store the result. Edits may go on meanwhile.

        If one of them speaks of a group that the fit was free to dissolve, the step is done again.
        """
        while computed := run(
            Job(task, self.folder, self._bench.images, self._bench.encoder, names)
        ):
            mentions = self._said.last_mention.copy()
            recent = {group for group, revision in mentions.items() if revision > computed.revision}
            if recent <= set(computed.settled):
                return self._adopt(computed)

    def prepare(self) -> None:
        """Refuse now what would stop a later fit, and see that there is a model to browse."""
        if not self.images.is_dir():
            raise OwcdError(f"There is no folder {self.images}.")
        stored_method(self._memory.method)
        self.standing()

    def load_features(self) -> None:
        """Read the features now, and not when they are first needed."""
        self._bench.features(self._memory.files)

    @property
    def images(self) -> Path:
        """The folder of photos."""
        return self._bench.find_images()

    def labels(self) -> dict[str, str]:
        """Return each photo's label by path. It is empty for a discarded or unreadable photo.

        A label that was given shows at once on its own photo, and on others after `refit`.
        """
        from owcd.discovery.results import labels_of

        rows = self._served_rows()
        found = dict(zip(rows.paths, labels_of(rows, self._memory), strict=True))
        found |= {path: each.label for path, each in self._memory.aside.items()}
        return dict(sorted({**dict.fromkeys(self._memory.unreadable, ""), **found}.items()))

    def guess_names(self, names: Iterable[str]) -> dict[str, list[tuple[str, float]]]:
        """Return the likeliest of ``names`` for each new group, with their shares. None is applied.

        The result is empty if the guesses fail on the known classes. The report then says so.
        """
        names, rows = tidy_names(names), self._served_rows()
        self._begin_change()
        self._memory.names = names
        self._bench.guess(rows)
        return (self._memory.guesses or {})["groups"]

    def start_audit(self, n: int, seed: int = 0, batch: int | None = None) -> list[str]:
        """Return ``n`` random photos among those that the model has labelled, to check it by.

        Answer them with `label`, in their order, and without looking at the predictions. With a
        ``batch``, counted from 0, the audit is of the photos that were added at that time alone.
        """
        self._record([draw_audit(self._served_standing(), require_size(n), seed, batch)])
        return self._audit().paths()

    def extend_audit(self, n: int) -> list[str]:
        """Return ``n`` more photos for the audit under way, or as many as are left."""
        total, before = self._audit().total, self._said.audit_size
        self._record([ExtendAudit(min(before + require_size(n), total))])
        return self._audit().paths(first=before)

    def end_audit(self) -> None:
        """Shorten the audit under way to the photos that have been answered."""
        self._record([ExtendAudit(len(self._audit().answers()))])

    def quality(self) -> dict[str, Any]:
        """Return the audit's ``accuracy`` in percent, and the ``counts`` of photos by class.

        Each is (estimate, low, high), with a 95% interval. ``outdated`` is None, or says what has
        changed since the audit began.
        """
        return self._audit().quality(self._served_standing())

    def answers_needed(self, width: float) -> int:
        """Return about how many more answers narrow the accuracy's interval to ``width`` points."""
        return self._audit().answers_needed(width)

    def publish(self) -> dict[str, Any]:
        """Write the tables and the report anew, and return the summary."""
        from owcd.discovery.outputs import write_groups

        memory = self._memory
        self._bench.find_images()  # refuses before the long steps
        self._begin_change()
        self._bench.check(self._served_rows())
        self._say("Writing the report")
        for problem in self._read_typed():
            self._say(f"Warning: {problem.message}")
        try:
            self._read_groups()
        except OwcdError as error:
            self._say(f"Warning: {error}")
        results = self._bench.results(self._served_rows())
        storage.save_computed(memory, self.folder)
        if self._groups_content() in (None, self._groups_as_read):
            write_groups(self.folder, results, memory, self._say)
            self._groups_as_read = self._groups_content()
        else:
            self._say(f"{self.folder / GROUPS_FILE} has edits that the next run will take up.")
        summary = self._bench.write_results(results)
        self._end_change()
        return summary

    @property
    def is_published(self) -> bool:
        """Whether the tables and the report show all that is stored."""
        return self._is_finished and all((self.folder / name).exists() for name in OUTPUT_FILES)

    def close(self, publish: bool = True) -> None:
        """Bring the tables and the report up to date, and let others open the folder."""
        if not self._lock.is_locked:
            return
        try:
            if publish and self._ids and not self.is_published:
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

    def _adopt(self, computed: Computed) -> None:
        with self._changing:
            self._begin_change()
        storage.save_files(computed.files, self.folder)
        ids = {photo.path: photo.id for photo in computed.memory.files}
        with self._changing:
            storage.follow_log(computed.memory, self._said)
            self._bench.memory, self._bench.sorting = computed.memory, computed.sorting
            self._bench.refitted, self._ids, self._standing = True, ids, None

    def _audit(self) -> AuditState:
        return AuditState(self._said, self._memory)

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

    def _read_typed(self) -> list[Problem]:
        """Log the labels that have been typed into predictions.csv."""
        memory = self._memory
        typed = read_typed(self.folder, memory.encoding, memory.keep_case, self._published)
        if typed is None:
            return []
        labels = {
            key: (self._parse(text) if text else Given())._replace(basis=CHOSEN)
            for key, text in typed.labels.items()
        }
        self._record(label_edits(labels, memory.members))
        typed.note_as_taken(self.folder)
        return typed.problems

    def _published(self) -> Version:
        from owcd.discovery.outputs import version_of

        if not (self._is_finished and self._bench.has_model()):
            return {}
        return version_of(self._bench.results(self._bench.rows()), self._memory)

    def _groups_content(self) -> bytes | None:
        return next((path.read_bytes() for path in own_file(self.folder)), None)

    def _served_rows(self) -> Rows:
        """Return the rows, once the model can answer for them."""
        rows = self._bench.rows()
        if is_outdated(rows, self._memory):
            self._fit(rows)
        return rows

    def _served_standing(self) -> Standing:
        self._served_rows()
        return self.standing()
