"""The long steps. Each changes a folder's state in memory, and leaves it to the caller to save.

What needs torch is imported when it is first used, so that a program which only browses and edits
starts at once and stays small.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from owcd.discovery.audit import Sample
from owcd.discovery.check import MAX_PHOTOS
from owcd.discovery.fit.checks import with_guesses, with_map_and_trust
from owcd.discovery.fit.empties import can_have_empties, spoken_of, without_empties
from owcd.discovery.fit.identity import features_of
from owcd.discovery.fit.intake import Reporter, Say, settle_encoder, settle_frame, take_in
from owcd.discovery.fit.rows import is_fitted, pinned_rows
from owcd.discovery.fit.start import kept_rows
from owcd.discovery.settings import Settings
from owcd.discovery.store.folder import Folder, pack
from owcd.discovery.store.state import State
from owcd.discovery.table import Table
from owcd.encoders.text import text_encoder_file
from owcd.errors import OwcdError
from owcd.photos.boxes import BOX_PROBLEMS
from owcd.photos.labels import PhotoSet, read_photo_set
from owcd.photos.survey import SURVEY_PROBLEMS

if TYPE_CHECKING:
    from owcd.discovery.fit.fitting import Fitter


class Steps:
    """Keeps the features, and what makes a further fit quick."""

    def __init__(self, folder: Folder, say: Say, progress: Reporter | None = None) -> None:
        self.folder, self.say, self._progress = folder, say, progress or self._say_progress
        self.facts = {"embedded": 0, "refitted": False}  # for the summary
        self._features: tuple[str, list[str], np.ndarray] = "", [], np.zeros(0)
        self._loading = threading.Lock()
        self._fitter: Fitter | None = None

    def features(self, state: State | None = None) -> np.ndarray:
        """Return ``[N,D]``, by default of the folder's photos as they are now."""
        folder, catalogue = self.folder, (state or self.folder.table.state).catalogue
        with self._loading:
            if self._features[:2] != (folder.encoder.id, catalogue.ids):
                found = features_of(catalogue.photos, folder.find_images, folder.encoder, self.say)
                self._features = folder.encoder.id, catalogue.ids, found
            return self._features[2]

    def take_in(self, photos: PhotoSet, settings: Settings) -> None:
        """Embed and catalogue ``photos``. A refusal changes nothing."""
        if settings.names:
            text_encoder_file()  # a failed download is told before the long step
        table = self.folder.table
        encoder = settle_frame(photos, settings.encoder, table, self.say)
        if settings.find_empties and can_have_empties(photos, encoder.frame):
            with self._progress("Comparing the frames") as on_progress:
                sifted = without_empties(photos, spoken_of(table), on_progress)
            # A card with nothing on it leaves nothing to sort, and is better shown than refused.
            photos = sifted if len(sifted.paths) >= 2 else photos
        encoder, choice = settle_encoder(photos, encoder, table, self.say, self._progress)
        intake = take_in(photos, encoder, table.state, self.folder.path, self._progress)
        self._features = intake.encoder.id, intake.catalogue.ids, intake.features
        self.facts["embedded"] = intake.num_embedded
        self.folder.change(
            settings=replace(settings, encoder=intake.encoder),
            catalogue=replace(intake.catalogue, encoder_choice=choice),
        )

    def look_again(self) -> None:
        """Take in the folder of photos as it is now, with the folder's options and no sheet."""
        self.say("Looking for new photos")
        folder, before = self.folder, self.folder.table.catalogue
        boxes = before.boxes and before.boxes.options(folder.path)
        found = read_photo_set(
            folder.find_images(), limit=MAX_PHOTOS, with_labels=False, boxes=boxes
        )
        # What was found in the sheets still holds.
        renewed = {"unreadable", "damaged_cache", *BOX_PROBLEMS, *SURVEY_PROBLEMS}
        renewed |= {problem.kind for problem in found.problems}
        found.problems[:0] = [each for each in before.problems if each.kind not in renewed]
        self.take_in(found, replace(folder.table.settings, encoder=folder.encoder))
        folder.change(
            catalogue=replace(folder.table.catalogue, encoder_choice=before.encoder_choice)
        )

    def fit(self) -> None:
        """Fit if anything has changed since the last fit."""
        if not is_fitted(self.folder.table):
            self._fit()
        self.mend()

    def mend(self) -> None:
        """Fit only if the model cannot serve as it is. One that merely lacks further labels can."""
        table = self.folder.table
        # An undo, or an older groups.csv, may settle a group that has been dissolved since.
        dissolved = set(table.settled) - set(table.state.grouping.groups)
        if (
            not table.has_model
            or not set(table.learned) <= set(table.taught)
            or (dissolved and dissolved & {*kept_rows(table), *pinned_rows(table)})
        ):
            self._fit()
        elif table.model.marks is None:
            from owcd.discovery.fit.fitting import marked

            self.folder.change(model=marked(table.model, self.features()))

    def catch_up(self) -> None:
        """Learn from new labels, but not from an audit's alone: that would outdate it at once."""
        table = self.folder.table
        if not table.has_model or count_unlearned(table):
            self._fit()
        self.mend()

    def guess(self, names: Sequence[str]) -> None:
        """Bring the guesses at the groups' names up to date."""
        folder = self.folder
        checks = with_guesses(folder.table, names, folder.find_images(), self._progress)
        folder.change(settings=replace(folder.table.settings, names=names), checks=checks)

    def check(self) -> None:
        """Draw the map and run the checks, which only the report and the summary need."""
        folder = self.folder
        folder.change(checks=with_map_and_trust(folder.table, self.features(), self.say))
        try:
            self.guess(folder.table.settings.names)
        except OwcdError as error:  # the tables are worth more than the guesses
            self.say(f"Warning: no names can be guessed. {error}")
            folder.change(checks=replace(folder.table.state.checks, guesses=None))

    def _fit(self) -> None:
        from owcd.discovery.fit.fitting import Fitter

        if self._fitter is None or self._fitter.features is not self.features():
            self._fitter = Fitter(self.features(), self.say)
        grouping, model = self._fitter.fit(self.folder.table)
        model = replace(model, revision=self.folder.table.ledger.revision)
        self.folder.change(grouping=grouping, model=model)
        self.facts["refitted"] = True

    @contextmanager
    def _say_progress(self, description: str) -> Iterator[Callable[[int, int], None]]:
        yield lambda done, total: self.say(f"{description}: {done:,} of {total:,}")


def count_unlearned(table: Table) -> int:
    """Count the labels that the model has yet to learn, other than the answers to an audit."""
    blind = Sample(table).blind_labels if table.ledger.audit else {}
    return sum(photo not in blind for photo, _ in set(table.taught).difference(table.learned))


class Computed(NamedTuple):
    revision: int  # of the log, as the job read it
    settled: list[str]  # the groups that the fit was told to keep
    state: State
    files: dict[str, bytes]


class Job(NamedTuple):
    """A task for another process, which reads the folder while the project stays open."""

    task: str  # refit, add_photos, guess_names, check or write_report; each begins with a refit
    names: Sequence[str]  # to guess from
    path: Path  # these three as a `Folder` takes them
    images: Path | None
    weights: str | None

    def __call__(self, kept: dict[Any, Steps], say: Say) -> Computed | None:
        """``kept`` is for the next job. The result is None if what is stored still holds."""
        from owcd.discovery.report import Report

        folder = Folder(self.path, self.images, self.weights)
        stored, steps = folder.table, kept.setdefault(self.path, Steps(folder, say))
        steps.folder = folder
        if self.task == "add_photos":
            steps.look_again()
        steps.catch_up()
        if self.task == "guess_names":
            steps.guess(self.names)
        if self.task in ("check", "write_report"):
            steps.check()
        if self.task == "write_report":
            Report(folder, steps.features()).write(steps.facts)
        if (state := folder.table.state) is stored.state:
            return None
        return Computed(stored.ledger.revision, stored.settled, state, pack(state))
