"""The long steps. Each takes a table, and returns a state for the project to store.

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
from owcd.discovery.fit.identity import features_of
from owcd.discovery.fit.intake import Reporter, settle_encoder, take_in
from owcd.discovery.fit.rows import find_anchors
from owcd.discovery.settings import Encoder, Settings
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
    from owcd.discovery.report import Report

Say = Callable[[str], None]


class Places(NamedTuple):
    folder: Path
    images: Path | None = None  # these two, if they are not where the folder says
    encoder: str | None = None

    def find_images(self, state: State) -> Path:
        images = self.images or state.catalogue.images.find(self.folder)
        if not images.is_dir():
            raise OwcdError(f"There is no folder {images}. Say with --images where the photos are.")
        return images

    def find_encoder(self, state: State) -> Encoder:
        return state.settings.encoder._replace(name=self.encoder or state.settings.encoder.name)


class Steps:
    """Keeps the features, and what makes a further fit quick."""

    def __init__(self, places: Places, say: Say, progress: Reporter) -> None:
        self.places, self._say, self._progress = places, say, progress
        self._num_embedded, self._has_fitted = 0, False
        self._features: tuple[str, list[str], np.ndarray] = "", [], np.zeros(0)
        self._loading = threading.Lock()
        self._fitter: Fitter | None = None

    def features(self, state: State) -> np.ndarray:
        """Return ``[N,D]``."""
        encoder, catalogue = self.places.find_encoder(state), state.catalogue
        with self._loading:
            if self._features[:2] != (encoder.id, catalogue.ids):
                features = features_of(
                    catalogue.photos, lambda: self.places.find_images(state), encoder, self._say
                )
                self._features = encoder.id, catalogue.ids, features
            return self._features[2]

    def take_in(self, table: Table, photos: PhotoSet, settings: Settings) -> State:
        """Embed and catalogue ``photos``."""
        if settings.names:
            text_encoder_file()  # a failed download is told before the long step
        earlier, folder = table.state, self.places.folder
        answers = {
            path: each.name for path, each in table.given.items() if each.name and not each.sheet
        }
        labels = photos.labels | answers
        encoder, choice = settle_encoder(photos, settings.encoder, earlier, labels, self._progress)
        if choice and choice is not earlier.catalogue.encoder_choice:
            self._say(choice["reason"])
        intake = take_in(photos, encoder, earlier, folder, self._progress)
        self.places, self._num_embedded = (
            Places(folder, photos.root, encoder.name),
            intake.num_embedded,
        )
        self._features = intake.encoder.id, intake.catalogue.ids, intake.features
        return replace(
            earlier,
            settings=replace(settings, encoder=intake.encoder),
            catalogue=replace(intake.catalogue, encoder_choice=choice),
        )

    def look_again(self, table: Table) -> State:
        """Take in the folder of photos as it is now, with the folder's options and no sheet."""
        self._say("Looking for new photos")
        places, before = self.places, table.catalogue
        boxes = before.boxes and before.boxes.options(places.folder)
        photos = read_photo_set(
            places.find_images(table.state), limit=MAX_PHOTOS, with_labels=False, boxes=boxes
        )
        settings = replace(table.settings, encoder=places.find_encoder(table.state))
        state = self.take_in(table, photos, settings)
        # What was found in the sheets still holds.
        found = state.catalogue.problems
        renewed = {"unreadable", *BOX_PROBLEMS, *SURVEY_PROBLEMS, *(each.kind for each in found)}
        problems = [*(each for each in before.problems if each.kind not in renewed), *found]
        return replace(state, catalogue=replace(state.catalogue, problems=problems))

    def fit(self, table: Table) -> State:
        """Fit if anything has changed since the last fit."""
        from owcd.discovery.fit.fitting import fingerprint

        is_unchanged = fingerprint(table) == table.state.grouping.fingerprint
        return self.mend(table) if is_unchanged else self._fit(table)

    def mend(self, table: Table) -> State:
        """Fit only if the model cannot serve as it is. One that merely lacks further labels can."""
        if not table.has_model or not set(table.model.taught) <= set(table.taught):
            return self._fit(table)
        # An undo, or an older groups.csv, may settle a group that has been dissolved since.
        if dissolved := set(table.settled) - set(table.state.grouping.groups):
            anchors = find_anchors(table, self.features(table.state), table.bursts)
            if dissolved & anchors.keys():
                return self._fit(table)
        if table.model.marks is None:
            from owcd.discovery.fit.fitting import marked

            return replace(table.state, model=marked(table.model, self.features(table.state)))
        return table.state

    def catch_up(self, table: Table) -> State:
        """Learn from new labels, but not from an audit's alone: that would outdate it at once."""
        taught = table.model.taught if table.has_model else []
        unseen = {photo for photo, _ in set(table.taught).difference(taught)}
        unseen -= Sample(table).blind_labels.keys() if table.ledger.audit else set()
        return self._fit(table) if unseen else self.mend(table)

    def guess(self, table: Table, names: Sequence[str]) -> State:
        """Bring the guesses at the groups' names up to date."""
        from owcd.discovery.fit.checks import with_guesses

        state = replace(table.state, settings=replace(table.settings, names=names))
        images = self.places.find_images(state)
        return replace(
            state, checks=with_guesses(Table(state, table.ledger), images, self._progress)
        )

    def check(self, table: Table) -> State:
        """Draw the map and run the checks, which only the report and the summary need."""
        from owcd.discovery.fit.checks import with_map_and_trust

        checks = with_map_and_trust(table, self.features(table.state), self._say)
        state = replace(table.state, checks=checks)
        try:
            return self.guess(Table(state, table.ledger), table.settings.names)
        except OwcdError as error:  # the tables are worth more than the guesses
            self._say(f"Warning: no names can be guessed. {error}")
            stamps = checks.stamps | {"guesses": ""}
            return replace(state, checks=replace(checks, guesses=None, stamps=stamps))

    def report(self, table: Table) -> "Report":
        from owcd.discovery.report import Report

        self._say("Writing the report")
        return Report(table, self.features(table.state))

    def write(self, report: "Report", state: State) -> dict[str, Any]:
        images = self.places.find_images(state)
        facts = {
            "folder": str(images),
            "encoder": self.places.find_encoder(state).name,
            "embedded": self._num_embedded,
            "refitted": self._has_fitted,
        }
        return report.write(self.places.folder, images, facts)

    def _fit(self, table: Table) -> State:
        from owcd.discovery.fit.fitting import Fitter

        features = self.features(table.state)
        if self._fitter is None or self._fitter.features is not features:
            self._fitter = Fitter(features, self._say)
        self._has_fitted = True
        return self._fitter.fit(table)


class Computed(NamedTuple):
    revision: int  # of the log, as the job read it
    settled: list[str]  # the groups that the fit was told to keep
    state: State
    files: dict[str, bytes]


class Job(NamedTuple):
    """A task for another process, which reads the folder while the project stays open.

    Each first lets the model learn from new labels, other than an audit's answers.
    """

    task: str  # refit, add_photos, guess_names, check or write_report
    places: Places
    names: Sequence[str] = ()  # to guess from

    def __call__(self, kept: dict[Places, Steps], say: Say) -> Computed | None:
        """``kept`` is for the next job. The result is None if what is stored still holds."""

        @contextmanager
        def progress(description: str) -> Iterator[Callable[[int, int], None]]:
            yield lambda done, total: say(f"{description}: {done:,} of {total:,}")

        steps = kept.setdefault(self.places, Steps(self.places, say, progress))
        stored = Folder(self.places.folder).table
        state, ledger = (
            steps.look_again(stored) if self.task == "add_photos" else stored.state,
            stored.ledger,
        )
        state = steps.catch_up(Table(state, ledger))
        if self.task == "guess_names":
            state = steps.guess(Table(state, ledger), self.names)
        if self.task in ("check", "write_report"):
            state = steps.check(Table(state, ledger))
        if self.task == "write_report":
            steps.write(steps.report(Table(state, ledger)), state)
        if state is stored.state:
            return None
        return Computed(ledger.revision, stored.settled, state, pack(state))
