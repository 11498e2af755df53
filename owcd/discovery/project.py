"""A discovery folder, open for writing."""

import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from owcd.discovery.audit import Sample, draw_audit
from owcd.discovery.browse import Screens
from owcd.discovery.edits import (
    BASES,
    MOVED,
    Count,
    ExtendAudit,
    Given,
    PhotoKey,
    Undo,
    label_edits,
    piles,
)
from owcd.discovery.edits.decisions import check_decisions
from owcd.discovery.jobs import Steps
from owcd.discovery.labels.groups_file import decide
from owcd.discovery.labels.own_files import take_edits
from owcd.discovery.review_support import ReviewSupport
from owcd.discovery.runs import publish
from owcd.discovery.store.claims import OUTPUT_FILES
from owcd.discovery.store.folder import Folder, holds_project, not_finished
from owcd.discovery.table import Table
from owcd.errors import OwcdError
from owcd.estimator.methods import admit_method
from owcd.photos.name_lists import tidy_names

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


class Project:
    """The photos of a discovery folder, what the user has said of them, and the model.

    Each edit is on the disk when its call returns. Photos are named by their paths relative to the
    folder of photos, and boxes as in `owcd.photos.regions`. Only one `Project` can have a folder
    open at a time::

        with Project.open("results") as project:
            project.label(["site1/IMG_0001.JPG"], "fox")
            project.refit()
        # predictions.csv and the report are now up to date
    """

    def __init__(self, steps: Steps) -> None:
        self.folder, self._folder, self._steps = steps.folder.path, steps.folder, steps
        self.review = ReviewSupport(steps)

    @classmethod
    def open(
        cls,
        folder: PathLike,
        images: PathLike | None = None,
        encoder: str | None = None,
        method: PathLike | None = None,
        say: Callable[[str], None] = lambda text: None,
    ) -> Self:
        """Open a folder that `owcd discover` wrote, and take up any edits in its two tables.

        ``images`` and ``encoder`` say where the photos and the weights are, if they have moved.
        ``method`` is the config with which the folder was made, if it was one of your own.
        """
        if method is not None:
            admit_method(method)
        if not holds_project(path := Path(folder)):
            raise not_finished(path)
        stored = Folder(path, Path(images) if images else None, weights=encoder, lock=True)
        try:
            if not stored.table.catalogue.photos:
                raise not_finished(path)
            for problem in take_edits(stored, stored.table.settings.encoding):
                say(f"Warning: {problem.message}")
        except BaseException:
            stored.close()
            raise
        return cls(Steps(stored, say))

    def label(self, paths: Paths, name: str | None, basis: str = "") -> None:
        """Give photos a label that wins over any sheet's. None leaves them without one.

        The id of a group, such as "new-02", puts them in that group. If the prediction was in
        sight, ``basis`` says whether it was "confirmed", or the label was "chosen" or "kept".
        A photo that was "moved" out of a group as a stray does not give that group its name,
        and a frame that was moved out of its burst does not take the other frames along.
        """
        if basis not in ("", *BASES):
            raise OwcdError(f"A label's basis is one of {', '.join(BASES)}, not {basis!r}.")
        given = Given() if name is None else self.table.parse(name)
        table, keys, given = self.table, self._keys(paths), given._replace(basis=basis)
        labels = (
            piles.taken_out(table, keys, given) if basis == MOVED else dict.fromkeys(keys, given)
        )
        self._folder.record(label_edits(labels, table.members))

    def count(
        self, path: PathLike, individuals: int = 0, others: Mapping[str, int] | None = None
    ) -> None:
        """Say how many of its own class a photo shows, and of which ``others``. 0 is no count."""
        [key], further = self._keys(path), (others or {}).items()
        own = _whole("A count", individuals, least=0)
        counts = {
            self.table.parse(name).text: _whole("A count", each, least=1) for name, each in further
        }
        self._folder.record([Count(key, own, counts)])

    def name(self, group: str, name: str) -> None:
        """Name a new group. An empty name takes its name, merge or discard back."""
        self._folder.record(decide(self.table, group, name=name))

    def merge(self, group: str, into: str) -> None:
        """Let a new group take the label of another group, or of a class."""
        self._folder.record(decide(self.table, group, into=into))

    def discard(self, group: str) -> None:
        """Leave a new group's photos without a label, and out of exports."""
        self._folder.record(decide(self.table, group, discard="yes"))

    def rename(self, label: str, name: str) -> None:
        """Give all photos with a label another, your own labels too. A name in use merges them."""
        self._folder.record(piles.rename_edits(self.table, label, self.table.parse(name)))

    def discard_all(self, label: str, discard: bool = True) -> None:
        """Discard all photos with a label. With False, restore that class or that group's id."""
        self._folder.record(piles.discard_edits(self.table, label, discard))

    def split(self, paths: Paths, discard: bool = False) -> str:
        """Make a new group of these photos, and return its id. The next fit adds their like."""
        if not (keys := self._keys(paths)):
            raise OwcdError("A new group needs at least one photo.")
        table = self.table
        self._folder.record(piles.split_edits(table, keys, discard))
        return piles.fresh_group(table)

    @property
    def revision(self) -> int:
        """The number of the latest edit, counted from the folder's first."""
        return self.table.ledger.revision

    def undo(self, revision: int | None = None) -> bool:
        """Take back the latest label, name, merge or discard, and return whether there was one.

        It reaches back to earlier openings too. A sheet's labels are changed in the sheet. With a
        ``revision``, that edit is taken back and later ones stay. It may be the start of an audit,
        and the audit before it then counts again.
        """
        if can_undo := self.table.ledger.can_undo(revision):
            check_decisions("Cannot undo that", self.table.ledger.after([Undo(revision)]).decisions)
            self._folder.record([Undo(revision)])
        return can_undo

    def refit(self) -> None:
        """Let the model learn from the labels that it has not seen yet."""
        self._steps.fit()
        self._folder.save()

    def add_photos(self) -> None:
        """Take in the photos that have been put into the folder of photos since, and fit."""
        self._steps.look_again()
        self.refit()

    def labels(self) -> dict[str, str]:
        """Return each photo's label by path. It is empty for a discarded or unreadable photo.

        A label that was given shows at once on its own photo, and on others after `refit`.
        """
        return {row.path: row.label for row in self._served().rows}

    def suggest(self, n: int) -> list[str]:
        """Return ``n`` photos without a label, the most useful to label first.

        The order is that of the last fit. Each burst is asked about once before any is again, and
        photos that were answered with None come last.
        """
        n = _whole("The number of photos to suggest", n, least=0)
        paths = self._served().catalogue.paths
        unasked, passed_over = self.screens().open_rows()
        return [paths[row] for row in [*unasked[:n], *passed_over][:n]]

    def guess_names(self, names: Iterable[str]) -> dict[str, list[tuple[str, float]]]:
        """Return the likeliest of ``names`` for each new group, with their shares. None is applied.

        The result is empty if the guesses fail on the known classes. The report then says so.
        """
        names = tidy_names(names)
        self._served()
        self._steps.guess(names)
        self._folder.save()
        return (self.table.state.checks.guesses or {})["groups"]

    def start_audit(self, n: int, seed: int = 0, batch: int | None = None) -> list[str]:
        """Return ``n`` random photos among those that the model has labelled, to check it by.

        Answer them with `label`, in their order, and without looking at the predictions. With a
        ``batch``, counted from 0, the audit is of the photos that were added at that time alone.
        """
        n, seed = _whole("An audit's size", n, least=1), _whole("A seed", seed, least=0)
        self._folder.record([draw_audit(self._served(), n, seed, batch)])
        return Sample(self.table).paths()

    def extend_audit(self, n: int) -> list[str]:
        """Return ``n`` more photos for the audit under way, or as many as are left."""
        before, n = Sample(self.table), _whole("An audit's size", n, least=1)
        self._folder.record([ExtendAudit(min(before.size + n, before.total))])
        return Sample(self.table).paths(first=before.size)

    def end_audit(self) -> None:
        """Shorten the audit under way to the photos that have been answered."""
        self._folder.record([ExtendAudit(len(Sample(self.table).answers))])

    def quality(self) -> dict[str, Any]:
        """Return the audit's ``accuracy`` in percent, and the ``counts`` of photos by class.

        Each is (estimate, low, high), with a 95% interval. ``outdated`` is None, or says what has
        changed since the audit began. So is ``provisional``, while photos wait for their answer.
        """
        return Sample(self._served()).quality()

    def answers_needed(self, width: float) -> int:
        """Return about how many more answers narrow the accuracy's interval to ``width`` points."""
        return Sample(self.table).answers_needed(width)

    @property
    def images(self) -> Path:
        """The folder of photos."""
        return self._folder.find_images()

    @property
    def is_published(self) -> bool:
        """Whether the tables and the report show all that is stored."""
        return self._folder.is_finished and all(
            (self.folder / each).exists() for each in OUTPUT_FILES
        )

    def publish(self) -> dict[str, Any]:
        """Write the tables and the report anew, and return the summary."""
        return publish(self._steps)

    def close(self, publish: bool = True) -> None:
        """Bring the tables and the report up to date, and let others open the folder."""
        try:
            if publish and self._folder.is_locked and not self.is_published:
                self.publish()
        finally:
            self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self.close(publish=kind is None)

    # These two are no part of the manual, and may change with any release.

    @property
    def table(self) -> Table:
        return self._folder.table

    def screens(self) -> Screens:
        table = self.table
        return Screens(table, lambda: self._steps.features(table.state))

    def _served(self) -> Table:
        """Return the table, once the model can answer for it."""
        self._steps.mend()
        self._folder.save()
        return self.table

    def _keys(self, paths: Paths) -> list[PhotoKey]:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return [self.table.catalogue.key_of(path) for path in listed]


def _whole(what: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OwcdError(f"{what} is a whole number from {least} up, not {value!r}.")
    return int(value)
