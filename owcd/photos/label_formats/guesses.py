"""Tell a model's rows from a person's, in a table of no known program."""

import re
from collections.abc import Callable

from owcd.fileio.cells import Row
from owcd.photos.label_formats.dialects import is_yes
from owcd.photos.photo_table import Table

_VERIFIED = ("humanverified", "manuallychecked", "manuallyverified", "humanvalidated")
# Beside a score these say the same. Without one, they may be about a second person's look.
_CHECKED = ("verified", "isverified", "validated", "reviewed", "checked", "confirmed")
_AUTHORS = ("identifiedby", "classifiedby", "labelledby", "labeledby", "classificationmethod")
_MACHINE = re.compile(
    r"\s*(computer vision|machine|model|ai|auto(matic)?|(megadetector|speciesnet|deepfaune).*)\s*",
    re.IGNORECASE,
)
_SCORES = (
    *("score", "scores", "confidence", "conf", "probability", "prob", "predictionscore"),
    *("classificationconfidence", "classificationprobability", "classconfidence"),
)
_SHARE = re.compile(r"0?[.,]\d+")
_ROUND_SHARE = re.compile(r"0?[.,]\d5?0*")


def find_guesses(table: Table) -> Callable[[Row], bool]:
    """Return the test of whether a row's label is a model's."""
    author, score = table.find(*_AUTHORS), _score_column(table)
    verified = table.find(*_VERIFIED, *(_CHECKED if score is not None else ()))

    def is_guess(row: Row) -> bool:
        if verified is not None:
            return not is_yes(row.cell(verified))
        if name := row.cell(author).strip():
            return bool(_MACHINE.fullmatch(name))
        # Programs give a corrected label the score 1, or none.
        return bool(_SHARE.fullmatch(row.cell(score).strip()))

    return is_guess


def _score_column(table: Table) -> int | None:
    """People note how sure they are too, but in round numbers, and not beside boxes."""
    if (column := table.find(*_SCORES)) is None:
        return None
    shares = list(filter(_SHARE.fullmatch, table.values(column)))
    has_boxes = table.find("xmin", "x1", "bbox", "bboxx", "bboxleft", "geometry") is not None
    return (
        column if shares and (has_boxes or not all(map(_ROUND_SHARE.fullmatch, shares))) else None
    )
