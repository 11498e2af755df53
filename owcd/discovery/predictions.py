"""The rows of predictions.csv."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from owcd.discovery.decisions import Outcome
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes
from owcd.fileio.sheets import header_words, read_sheets
from owcd.fileio.tables import encode_csv
from owcd.photos.boxes import ASIDE_KINDS, Aside
from owcd.photos.label_columns import looks_like_photo
from owcd.photos.regions import split_box

SURE_CONFIDENCE = 0.7
LEAST_TYPICALITY = 0.02
FITS_NO_CLASS = "fits no class"


class Note(str):
    """The words of a note, together with the facts behind them. Logic reads only the facts."""

    fits_no_class = False
    rival: str | None = None  # the label that comes a close second; empty if that is discarded

    @classmethod
    def of(cls, is_discarded: bool, fits_no_class: bool, rival: str | None) -> "Note":
        parts = ["discarded"] if is_discarded else []
        if fits_no_class:
            parts.append(FITS_NO_CLASS)
        elif rival is not None:
            parts.append(f"could be {rival or 'in a discarded group'}")
        note = cls("; ".join(parts))
        note.fits_no_class, note.rival = fits_no_class, rival
        return note


class Prediction(NamedTuple):
    path: str
    label: str
    kind: str  # given, known, new or unreadable; with boxes also one of `ASIDE_KINDS`
    confidence: float
    unsure: bool
    group: str = ""
    note: str = ""

    @property
    def fits_no_class(self) -> bool:
        return isinstance(self.note, Note) and self.note.fits_no_class

    @property
    def rival(self) -> str | None:
        return self.note.rival if isinstance(self.note, Note) else None


_COLUMNS = (*Prediction._fields, "box")


def label_shares(membership: np.ndarray, outcomes: Sequence[Outcome]) -> np.ndarray:
    """Pool the probabilities ``[N,K]`` of classes and groups that share a label: ``[N,K]``."""
    labels = np.array([outcome.label for outcome in outcomes], dtype=object)
    return np.minimum(membership @ (labels[:, None] == labels).astype(membership.dtype), 1)


def predict_rows(
    paths: Sequence[str],
    membership: np.ndarray,
    typicality: np.ndarray,
    outcomes: Sequence[Outcome],
) -> list[Prediction]:
    """Turn ``membership [N,K]`` and ``typicality [N]`` into rows; a doubtful one says why."""
    labels = np.array([outcome.label for outcome in outcomes], dtype=object)
    rows = []
    for path, own, shares, typical in zip(
        paths, membership, label_shares(membership, outcomes), typicality, strict=True
    ):
        best = int(own.argmax())
        outcome, fits_no_class, rival = outcomes[best], bool(typical < LEAST_TYPICALITY), None
        if not fits_no_class and shares[best] < SURE_CONFIDENCE:
            rival = labels[np.where(labels == outcome.label, -1, shares).argmax()]
        rows.append(
            Prediction(
                path=path,
                label=outcome.label,
                kind=outcome.kind,
                confidence=round(float(shares[best]), 3),
                unsure=fits_no_class or rival is not None,
                group=outcome.group,
                note=Note.of(not outcome.label, fits_no_class, rival),
            )
        )
    return rows


def unreadable_rows(causes: Mapping[str, str]) -> list[Prediction]:
    return [Prediction(path, "", "unreadable", 0, True, "", note) for path, note in causes.items()]


def aside_rows(aside: Mapping[str, Aside]) -> list[Prediction]:
    return [
        Prediction(path, each.label, each.kind, each.confidence, not each.label, "", each.note)
        for path, each in aside.items()
    ]


def write_predictions(path: Path, rows: Iterable[Prediction]) -> None:
    write_bytes(path, encode_predictions(rows))


def encode_predictions(rows: Iterable[Prediction]) -> bytes:
    """Only a table of boxes has the column ``box``."""
    table, has_boxes = [], False
    for row in sorted(rows):
        file, box = split_box(row.path)
        table.append((file, *row[1:4], str(row.unsure).lower(), *row[5:], str(box or "")))
        has_boxes |= bool(box) or row.kind in ASIDE_KINDS
    header = _COLUMNS if has_boxes else Prediction._fields
    return encode_csv(header, (cells[: len(header)] for cells in table))


def read_predictions(
    path: Path, is_photo: Callable[[str], bool] = looks_like_photo, encoding: str | None = None
) -> list[dict[str, str]]:
    """Return each row's cells by column. The user may have corrected it in a spreadsheet."""
    for sheet in read_sheets(path, is_photo, encoding):
        header = ["_".join(header_words(cell)) for row in sheet.rows[:1] for cell in row.cells]
        if "path" in header and "label" in header:
            places = {name: header.index(name) for name in header}
            names = _COLUMNS if "box" in places else Prediction._fields
            return [{name: row.cell(places.get(name)) for name in names} for row in sheet.rows[1:]]
    raise OwcdError(f"{path} does not begin with the columns 'path' and 'label'.")
