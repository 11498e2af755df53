"""The computed side of a discovery folder: its features, its model and its results.

It writes none of the folder's state. What needs torch is imported when it is first used, so that
a program which only browses and edits starts at once and stays small.
"""

import hashlib
import json
import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from owcd.discovery.audit import AuditState, audit_figures
from owcd.discovery.catalogue import Photo, Reporter, features_of
from owcd.discovery.check import MAX_PHOTOS
from owcd.discovery.edits import Given
from owcd.discovery.memory import Memory
from owcd.discovery.rows import Rows, arrange, is_outdated, taught_by
from owcd.discovery.said import Said
from owcd.discovery.settings import Settings
from owcd.discovery.standing import Sorting, Standing
from owcd.encoders.text import text_encoder_file
from owcd.errors import OwcdError
from owcd.fileio.problems import Problem
from owcd.photos.boxes import BOX_PROBLEMS, count_boxes
from owcd.photos.labels import PhotoSet, read_photo_set
from owcd.photos.survey import SURVEY_PROBLEMS

if TYPE_CHECKING:
    from owcd.discovery.fitting import Fitter
    from owcd.discovery.results import Results


class Workbench:
    def __init__(
        self,
        folder: Path,
        memory: Memory,
        said: Said,
        say: Callable[[str], None],
        progress: Reporter,
    ) -> None:
        self.folder, self.memory, self.said = folder, memory, said
        self.images: Path | None = None  # these two, if they are not where the folder says
        self.encoder: str | None = None
        self.sorting: Sorting | None = None
        self.num_embedded, self.refitted = 0, False
        self._say, self._progress = say, progress
        self._features: tuple[list[Photo], np.ndarray] | None = None
        self._loading = threading.Lock()

    def given(self) -> dict[str, Given]:
        return self.said.labels(self.memory.photo_keys, self.memory.keep_case)

    def find_images(self) -> Path:
        return self.images or self.memory.find_images(self.folder)

    def features(self, files: list[Photo]) -> np.ndarray:
        """Return ``[N,D]`` in the order of the ids. Those of the last call are kept."""
        with self._loading:
            kept, features = self._features or (None, None)
            if features is None or (kept is not files and kept != files):
                encoder = self.memory.encoder_choice(self.encoder)
                by_id = sorted(files, key=lambda photo: photo.id)
                features = features_of(by_id, self.find_images, encoder, self._say)
            self._features = files, features
            return features

    def rows(self) -> Rows:
        memory = self.memory
        rows = arrange(memory.files, self.features(memory.files), self.given())
        memory.labelled_groups = list(rows.pinned)
        return rows

    def has_model(self) -> bool:
        memory = self.memory
        if self.sorting and self.sorting.is_of(memory):
            return True
        return bool(memory.model) and memory.photos == sorted(photo.id for photo in memory.files)

    def standing(self) -> Standing:
        """Return the labels as they stand. There must be a model of today's photos."""
        if not (self.sorting and self.sorting.is_of(self.memory)):
            self.sorting = Sorting(self.memory, self.given())
        said = self.said.snapshot()
        memory = replace(self.memory, members=dict(self.memory.members), history=said.history)
        return Standing(self.sorting, memory, said, lambda: self.features(memory.files))

    def lags_behind(self, rows: Rows) -> bool:
        """Tell whether there is something to learn, other than the answers to the latest audit.

        Learning those would change the very predictions that they have just measured.
        """
        if is_outdated(rows, self.memory):
            return True
        unseen = {photo for photo, _ in set(taught_by(rows)) - set(self.memory.taught)}
        if self.said.audit is not None:
            unseen -= AuditState(self.said, self.memory).blind_labels().keys()
        return bool(unseen)

    def fit(self, rows: Rows) -> bool:
        """Fit if anything has changed since the last fit, and return whether it had."""
        has_fitted = self._fitter.update_model(rows, self.memory)
        self.refitted |= has_fitted
        return has_fitted

    def take_photos(self, photos: PhotoSet, settings: Settings) -> list[Problem]:
        """Embed and catalogue ``photos``. A refusal changes nothing."""
        from owcd.discovery.intake import remember, settle_encoder, take_in

        memory = self.memory
        if settings.names:
            text_encoder_file()  # a failed download is told before the long step
        answers = {
            path: each.name for path, each in self.given().items() if each.name and not each.sheet
        }
        labels = {**photos.labels, **answers}
        settings, selection = settle_encoder(photos, settings, memory, labels, self._progress)
        if selection and selection is not memory.selection:
            self._say(selection["reason"])
        intake = take_in(photos, settings, memory, self._progress)
        remember(intake, photos, settings, memory, self.folder)
        memory.selection = selection
        self.images, self.encoder = photos.root, settings.encoder
        by_id = np.argsort([photo.id for photo in intake.photos], kind="stable")
        self._features = self.memory.files, intake.features[by_id]
        self.num_embedded = intake.num_embedded
        return intake.problems

    def look_again(self) -> None:
        """Take in the folder of photos as it is now, with the last run's choices and no sheet."""
        memory = self.memory
        self._say("Looking for new photos")
        boxes = memory.box_options(self.folder)
        found = read_photo_set(self.find_images(), limit=MAX_PHOTOS, with_labels=False, boxes=boxes)
        settings = Settings(
            encoder=self.encoder or memory.encoder,
            image_size=memory.image_size,
            method=memory.method,
            classes=memory.classes,
            seed=memory.seed,
            trust_checks=memory.trust_checks,
            command=memory.command,
            max_classes=memory.max_classes,
            find_bursts=memory.find_bursts,
        )
        photos = replace(found, source=memory.labels_from, keep_case=memory.keep_case)
        problems = [asdict(problem) for problem in self.take_photos(photos, settings)]
        # What was found in the sheets still holds.
        renewed = {
            "unreadable",
            *BOX_PROBLEMS,
            *SURVEY_PROBLEMS,
            *(problem["kind"] for problem in problems),
        }
        memory.problems = [each for each in memory.problems if each["kind"] not in renewed]
        memory.problems += problems

    def check(self, rows: Rows) -> None:
        """Draw the map and run the checks, which only the report and the summary need."""
        from owcd.discovery.fitting import update_map_and_trust

        update_map_and_trust(rows, self.memory, self._say)
        try:
            self.guess(rows)
        except OwcdError as error:  # the tables are worth more than the guesses
            self._say(f"Warning: no names can be guessed. {error}")
            self.memory.guesses = None

    def guess(self, rows: Rows) -> None:
        """Bring the guesses at the groups' names up to date."""
        from owcd.discovery.guesses import guess_names

        memory = self.memory
        stamp = hashlib.sha256(json.dumps([memory.fingerprint, memory.names]).encode()).hexdigest()
        if not memory.names:
            memory.guesses = None
        elif not memory.guesses or memory.guesses["stamp"] != stamp:
            guesses = guess_names(rows, memory, self.find_images(), self._progress)
            memory.guesses = {**guesses, "stamp": stamp}

    def results(self, rows: Rows) -> "Results":
        from owcd.discovery.results import gather_results

        return gather_results(rows, self.memory)

    def write_results(self, results: "Results") -> dict[str, Any]:
        """Write the predictions, the summary and the report, and return the summary."""
        from owcd.discovery.outputs import write_results
        from owcd.discovery.results import summarise_results

        memory, root = self.memory, self.find_images()
        facts = {
            "folder": str(root),
            "labels_from": memory.labels_from,
            "encoder": self.encoder or memory.encoder,
            "image_size": memory.image_size,
            "precision": memory.precision,
            "frame": memory.frame,
            "encoder_choice": memory.selection,
            "boxes": memory.boxes
            and count_boxes([each.path for each in memory.files], memory.aside),
            "name_guesses": memory.guesses,
            "method": memory.method,
            "seed": memory.seed,
            "count_given": memory.classes is not None,
            "embedded": self.num_embedded,
            "refitted": self.refitted,
            "unreadable": len(memory.unreadable),
        }
        problems = [Problem(**problem) for problem in memory.problems]
        summary = summarise_results(results, memory, problems, facts)
        summary["audit"] = audit_figures(self.standing()) if self.said.audit else None
        write_results(self.folder, results, memory, summary, root)
        return summary

    @cached_property
    def _fitter(self) -> "Fitter":
        from owcd.discovery.fitting import Fitter

        return Fitter(self._say)
