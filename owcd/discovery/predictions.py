"""The rows of predictions.csv."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from owcd.discovery.decisions import Outcome
from owcd.fileio.tables import write_csv

SURE_CONFIDENCE = 0.7
LEAST_TYPICALITY = 0.02
FITS_NO_CLASS = "fits no class"


class Prediction(NamedTuple):
    path: str
    label: str
    kind: str  # given, known, new or unreadable
    confidence: float
    unsure: bool
    group: str = ""
    note: str = ""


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
        outcome, doubt = outcomes[best], ""
        if typical < LEAST_TYPICALITY:
            doubt = FITS_NO_CLASS
        elif shares[best] < SURE_CONFIDENCE:
            rival = labels[np.where(labels == outcome.label, -1, shares).argmax()]
            doubt = f"could be {rival or 'in a discarded group'}"
        note = "; ".join(filter(None, ["" if outcome.label else "discarded", doubt]))
        confidence = round(float(shares[best]), 3)
        rows.append(
            Prediction(
                path, outcome.label, outcome.kind, confidence, bool(doubt), outcome.group, note
            )
        )
    return rows


def unreadable_rows(causes: Mapping[str, str]) -> list[Prediction]:
    return [Prediction(path, "", "unreadable", 0, True, "", note) for path, note in causes.items()]


def write_predictions(path: Path, rows: Iterable[Prediction]) -> None:
    cells = ((*row[:4], str(row.unsure).lower(), *row[5:]) for row in sorted(rows))
    write_csv(path, Prediction._fields, cells)
