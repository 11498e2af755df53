"""What is known about a discovery folder, as the steps of discovery hand it to each other."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from owcd.discovery.catalogue import EncoderChoice, Photo
from owcd.discovery.decisions import Decision, settled_groups
from owcd.discovery.edits import PhotoKey
from owcd.discovery.version_1 import upgrade_version_1
from owcd.errors import OwcdError
from owcd.estimator.stored import FORMAT as MODEL_FORMAT
from owcd.fileio.formats import Format
from owcd.photos.boxes import Aside, BoxOptions
from owcd.photos.capture import seconds_of

# An upgrade gets the `Stored` content of the whole folder.
FORMAT = Format("discovery folder", upgrades=(upgrade_version_1,))
FORMAT_VERSION = FORMAT.version
MEMORY_FILE = "model.npz"


@dataclass
class Memory:
    """Each field comes from one of three files, and `owcd.discovery.storage` says from which.

    ``identity``, ``history`` and ``labelled_groups`` are a copy of what the log says. A field that
    a stored folder lacks keeps its default.
    """

    identity: str = ""  # tells this folder's groups.csv from another's
    members: dict[str, list[str]] = field(default_factory=dict)  # of every group there ever was
    history: list[dict[str, Decision]] = field(default_factory=lambda: [{}])

    encoder: str = ""
    image_size: int = 0
    encoder_id: str = ""
    images: list[str] = field(default_factory=list)  # the folder: relative to ours, and absolute

    fingerprint: str = ""  # of all that went into the last fit
    known: list[str] = field(default_factory=list)  # the model's classes: these, and then
    groups: list[str] = field(default_factory=list)  # these
    photos: list[str] = field(default_factory=list)  # the model's rows
    trust: dict[str, Any] | None = None
    model: dict[str, np.ndarray] = field(default_factory=dict)  # empty if it has to be rebuilt
    positions: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # on the map
    map_fingerprint: str = ""

    # The rest of what decides the features.
    precision: str = "float32"
    frame: str = "centre"
    selection: dict[str, Any] | None = None  # how "auto" came to choose the encoder

    # The rest of what the last fit was given, so that it can be made again.
    taught: list[tuple[str, str]] = field(default_factory=list)  # a photo's id, and its label
    anchors: dict[str, list[int]] = field(default_factory=dict)
    fitted_count: int | None = None
    fitted_most: int | None = None
    bursts: dict[str, Any] | None = None  # what was found, for the summary

    files: list[Photo] = field(default_factory=list)  # the readable photos
    away: list[Photo] = field(default_factory=list)  # those that have gone, and may come back
    unreadable: dict[str, str] = field(default_factory=dict)  # path to cause
    # With boxes, ``files`` are those that were sorted, and these are the rest of the table's rows.
    aside: dict[str, Aside] = field(default_factory=dict)
    boxes: dict[str, Any] | None = None  # as `BoxOptions`, with "file" in the form of ``images``
    box_confidences: dict[str, float] = field(default_factory=dict)  # of ``files``, by path
    labelled_groups: list[str] = field(default_factory=list)  # whose id is some photo's label
    times: dict[str, float | None] = field(default_factory=dict)  # of capture, by photo id
    # For each sheet, its "sequences", its "sites" and its "times" by photo id.
    origins: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    # For each sheet, its absolute "file", its "format" and the "options" that it was read with.
    sheets: dict[str, dict[str, Any]] = field(default_factory=dict)

    # The photos that came after the first run: for each batch its "date" and its "photos", by id.
    batches: list[dict[str, Any]] = field(default_factory=list)

    names: list[str] = field(default_factory=list)  # from which the groups' names are guessed
    guesses: dict[str, Any] | None = None

    # The last run's choices and findings.
    method: str = "auto"
    classes: int | None = None
    max_classes: int | None = None
    find_bursts: bool = True
    seed: int = 0
    trust_checks: bool = True
    keep_case: bool = False
    encoding: str | None = None
    command: str = ""
    labels_from: str = ""
    problems: list[dict[str, Any]] = field(default_factory=list)

    @property
    def decisions(self) -> dict[str, Decision]:
        return self.history[-1]

    @property
    def settled(self) -> list[str]:
        """The groups that a later fit must keep, since the user has spoken of them."""
        return sorted({*settled_groups(self.decisions), *self.labelled_groups})

    @property
    def run(self) -> str:
        """The stamp in each row of groups.csv."""
        return f"{self.identity}-{len(self.history) - 1}"

    @property
    def photo_keys(self) -> list[PhotoKey]:
        return [(photo.path, photo.id) for photo in self.files]

    @property
    def fitted(self) -> Mapping[str, np.ndarray]:
        """The model's arrays, as today's version of the estimator has them."""
        return MODEL_FORMAT.upgrade(self.model, self.model["version"], MEMORY_FILE)

    def from_sheets(self, kind: str, ids: Iterable[str]) -> list[str]:
        """Return the "sequences", "sites" or "times" of these photos. Each may be empty."""
        values: dict[str, str] = {}
        for sheet in self.origins.values():
            values |= sheet.get(kind, {})
        return [values.get(photo, "") for photo in ids]

    def capture_times(self, ids: Sequence[str]) -> list[float | None]:
        """A sheet's time wins, since that is where a camera's wrong clock gets corrected."""
        return [
            seconds_of(time) if time else self.times.get(photo)
            for photo, time in zip(ids, self.from_sheets("times", ids), strict=True)
        ]

    def encoder_choice(self, name: str | None = None) -> EncoderChoice:
        """Return the folder's encoder. ``name`` says where its weights are now, if they moved."""
        return EncoderChoice(
            name or self.encoder, self.image_size, self.encoder_id, self.precision, self.frame
        )

    def box_options(self, folder: Path) -> BoxOptions | None:
        """Return how the discovery ``folder`` got its boxes, if it has any."""
        if self.boxes is None:
            return None
        for link in self.boxes["file"]:
            if (folder / link).is_file():
                return BoxOptions(**{**self.boxes, "file": (folder / link).resolve()})
        raise OwcdError(
            f"The boxes of {folder} are no longer in {self.boxes['file'][-1]}. Run `owcd discover` "
            "with --boxes FILE, or with --no-boxes for whole photos."
        )

    def find_images(self, folder: Path) -> Path:
        """Return the folder of photos that belongs to the discovery ``folder``."""
        for link in self.images:
            if (folder / link).is_dir():
                return folder / link
        raise OwcdError(f"The photos are no longer in {self.images[-1]}. Give --images.")

    def decide(self, decisions: dict[str, Decision]) -> None:
        if decisions != self.decisions:
            self.history.append(decisions)

    def save(self, folder: Path) -> None:
        """Store this in ``folder``, decisions included. `Project` is the usual way to do so."""
        from owcd.discovery.storage import save_with_decisions

        save_with_decisions(self, folder)

    @classmethod
    def load(cls, folder: Path) -> "Memory":
        """Read a folder that has a model, without locking or changing it."""
        from owcd.discovery.storage import read_finished

        return read_finished(folder)


def link_to(target: Path, folder: Path) -> str:
    """Return the way from ``folder`` to ``target``, which holds if the two are moved together."""
    try:
        return Path(os.path.relpath(target.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return target.resolve().as_posix()
