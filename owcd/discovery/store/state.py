"""What a discovery folder stores beside its log. Each step replaces one of these values.

Rows are in the order of the photos' ids, so that their names and places do not matter.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from owcd.discovery.edits import PhotoKey
from owcd.discovery.settings import Settings
from owcd.encoders.choice import Selection
from owcd.errors import OwcdError
from owcd.estimator.stored import FORMAT as ESTIMATOR_FORMAT
from owcd.fileio.problems import Problem
from owcd.photos.boxes import Aside, BoxOptions
from owcd.photos.images import UnreadableImage
from owcd.photos.moved_rows import SheetRow
from owcd.photos.occasions import Occasions, Placing
from owcd.photos.origins import Origins, join_origins
from owcd.photos.photo_table import SheetOptions
from owcd.photos.regions import Box, file_of
from owcd.photos.scan import is_video

DIGITS = 16  # of a file's SHA-256 that are kept


class Place(NamedTuple):
    """A file or folder of the user's, which may move with the discovery folder or stay behind."""

    link: str  # the way to it from the discovery folder
    absolute: str

    @classmethod
    def of(cls, target: Path, folder: Path) -> "Place":
        try:
            link = Path(os.path.relpath(target.resolve(), folder.resolve()))
        except ValueError:  # on another drive
            link = target.resolve()
        return cls(link.as_posix(), str(target.resolve()))

    @property
    def address(self) -> str:
        """The link as a page in the discovery folder must spell it."""
        link = Path(self.link)
        return link.as_uri().rstrip("/") if link.is_absolute() else quote(os.fsencode(self.link))

    def find(self, folder: Path) -> Path:
        return folder / self.link if (folder / self.link).exists() else Path(self.absolute)


class Photo(NamedTuple):
    path: str
    id: str  # the hash of the file as it was first seen
    content: str  # the hash of the file as it was last seen
    pixels: str  # its `pixel_digest`, if that is known


class Detections(NamedTuple):
    file: Place
    confidence: float  # these two as in `BoxOptions`
    orientation: str | None
    aside: dict[str, Aside]  # the rows of the table that are not sorted, by path
    confidences: dict[str, float]  # of the boxes that are, by path

    def options(self, folder: Path, file: Path | None = None) -> BoxOptions:
        """Return how the discovery ``folder`` got its boxes, or gets those of another ``file``."""
        if not (file := file or self.file.find(folder).resolve()).exists():
            raise OwcdError(
                f"There is no file {file} with the boxes for {folder}. Run `owcd discover` with "
                "--boxes FILE, or with --no-boxes for whole photos."
            )
        return BoxOptions(file, self.confidence, self.orientation, sorted_before=self.confidences)


class Sheet(NamedTuple):
    file: Place
    format: str
    options: SheetOptions
    origins: Origins  # by photo id, and for what was set aside by file


class Batch(NamedTuple):
    """Photos that came after the first run."""

    date: str
    ids: list[str]


@dataclass(frozen=True)
class Catalogue:
    """The photos as the last run found them. With boxes, each box that is sorted is a photo."""

    images: Place = Place("", "")
    photos: Sequence[Photo] = ()  # the readable ones
    away: Sequence[Photo] = ()  # those that have gone, and may come back
    unreadable: dict[str, str] = field(default_factory=dict)  # path to cause
    boxes: Detections | None = None
    batches: Sequence[Batch] = ()
    times: dict[str, float | None] = field(default_factory=dict)  # by the camera's clock, by id
    sheets: Sequence[Sheet] = ()
    sheet_rows: dict[str, list[SheetRow]] = field(default_factory=dict)  # by the sheet's link
    labels_from: str = ""
    problems: Sequence[Problem] = ()
    encoder_choice: Selection | None = None  # unless the user has named the encoder
    placing: Placing = Placing()
    empties: dict[str, Aside] = field(default_factory=dict)  # by path, where there are no boxes
    subjects: dict[str, Box] = field(default_factory=dict)  # the part that the encoder saw, by id

    @cached_property
    def paths(self) -> list[str]:
        return [photo.path for photo in self.photos]

    @cached_property
    def ids(self) -> list[str]:
        return [photo.id for photo in self.photos]

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {path: row for row, path in enumerate(self.paths)}

    @cached_property
    def rows_of_id(self) -> dict[str, list[int]]:
        """Copies of one file share their id."""
        rows: dict[str, list[int]] = {}
        for row, photo in enumerate(self.ids):
            rows.setdefault(photo, []).append(row)
        return rows

    @property
    def aside(self) -> dict[str, Aside]:
        return self.boxes.aside if self.boxes else self.empties

    @property
    def has_parts(self) -> bool:
        """Whether some photo is a part of its file: a box, a subject, or a video's frame."""
        return bool(self.boxes or self.subjects) or any(map(is_video, self.paths))

    @cached_property
    def origins(self) -> Origins:
        return join_origins(sheet.origins for sheet in self.sheets)

    @cached_property
    def keys_of_files(self) -> dict[str, str]:
        """What each readable file goes by in `times` and `origins`."""
        aside = {file: file for file in map(file_of, self.aside)}
        return aside | {file_of(photo.path): photo.id for photo in self.photos}

    @cached_property
    def occasions(self) -> Occasions:
        times = {file: self.times.get(key) for file, key in self.keys_of_files.items()}
        return Occasions(times, self.origins.renamed(self.keys_of_files.items()), self.placing)

    def row_of_id(self, photo: str) -> int:
        if photo not in self.rows_of_id:
            raise UnreadableImage(photo, "this project has no such photo")
        return self.rows_of_id[photo][0]

    def rows_of(self, key: PhotoKey) -> list[int]:
        """Find a photo of the log. It may have moved, and another may now have its path."""
        rows = self.rows_of_id.get(key[1], [])
        return [row for row in rows if self.paths[row] == key[0]] or rows

    def key_of(self, path: str | os.PathLike[str]) -> PhotoKey:
        """Find a photo by the path that a user has given, or say why it cannot take a label."""
        for spelling in (os.fspath(path), Path(path).as_posix()):
            if spelling in self.row_of:
                return spelling, self.ids[self.row_of[spelling]]
        if cause := self.unreadable.get(spelling):
            raise OwcdError(f"{path} cannot be labelled: {cause}.")
        if spelling in self.empties:
            raise OwcdError(
                f"{path} was set aside as empty. Type its label into predictions.csv or a sheet, "
                "and run `owcd discover` again."
            )
        if aside := self.aside.get(spelling):
            raise OwcdError(
                f"By the boxes, {path} is '{aside.kind}'. Type its label into predictions.csv."
            )
        if len(boxes := [each for each in self.paths if file_of(each) == spelling]) == 1:
            return self.key_of(boxes[0])
        if boxes:
            raise OwcdError(f"{path} has several boxes. Label each, such as '{min(boxes)}'.")
        raise OwcdError(
            f"There is no photo '{path}' in this project. Paths start from the folder of photos, "
            "as in predictions.csv, and `owcd discover` adds new photos."
        )


class Start(NamedTuple):
    """What a fit started from."""

    earlier: Sequence[int] = ()  # [N], as the estimator takes it
    kept: Mapping[str, int] = {}  # the settled groups that it had to keep, and their numbers there
    options: Sequence[Any] = ()
    unseen: Sequence[str] = ()  # the ids of the photos whose labels were new to it


@dataclass(frozen=True)
class Grouping:
    """The groups of the last fit, and what else it takes to make that fit again."""

    fingerprint: str = ""  # of all that went into it
    groups: Sequence[str] = ()
    members: dict[str, list[str]] = field(default_factory=dict)  # of every group there ever was
    start: Start = Start()
    count: int | None = None  # these two as the estimator got them
    most: int | None = None
    bursts: dict[str, Any] | None = None  # what was found, for the summary


class Marks(NamedTuple):
    """What the model holds against its own rows. Only it and the features can tell."""

    fits_no_class: np.ndarray  # [N]
    rival: np.ndarray  # [N]: the column that other labels speak for against a row's own, or -1


@dataclass(frozen=True)
class Model:
    """Its columns are the ``known`` classes, and then the groups of the `Grouping`."""

    known: list[str]
    ids: list[str]  # of its rows
    taught: list[tuple[str, str]]  # each labelled photo's id, and its label
    arrays: dict[str, np.ndarray]  # the estimator's
    marks: Marks | None = None  # until they have been computed
    revision: int = 0  # of the log at the fit. Its names are those of that time

    @cached_property
    def fitted(self) -> Mapping[str, np.ndarray]:
        return ESTIMATOR_FORMAT.upgrade(self.arrays, self.arrays["version"], "The folder's model")

    @cached_property
    def columns(self) -> np.ndarray:
        """Each row's likeliest column: ``[N]``."""
        return self.fitted["membership"].argmax(axis=1)

    @cached_property
    def sureness(self) -> np.ndarray:
        """The probability of that column: ``[N]``."""
        return self.fitted["membership"].max(axis=1)


@dataclass(frozen=True)
class Checks:
    """What only the report needs. ``stamps`` tells for each what it was computed from."""

    positions: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # [N,2], on the map
    trust: dict[str, Any] | None = None
    guesses: dict[str, Any] | None = None
    stamps: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    settings: Settings = Settings()
    catalogue: Catalogue = Catalogue()
    grouping: Grouping = Grouping()
    model: Model | None = None
    checks: Checks = Checks()
