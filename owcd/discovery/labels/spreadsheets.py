"""Read one of our own tables after a spreadsheet has had it."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.cells import header_words, tidy
from owcd.fileio.sheets import read_sheets
from owcd.photos.photo_table import looks_like_photo
from owcd.photos.regions import join_box

# Excel translates TRUE and FALSE into the user's language.
YES = {"yes", "y", "x", "1", "true", "discard", "ja", "oui", "si", "sí", "wahr", "vrai"}
NO = {"", "no", "n", "0", "false", "keep", "nein", "non", "falsch", "faux", "-"}
_SHORT_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}|[A-Za-z]{3,9}[- ]?\d{1,4}|\d{4}-\d\d-\d\d")
_SAVED_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d\d?\.?[- ][^\W\d]{3}\.?|[^\W\d]{3}\.?-\d\d")

Line = dict[str, str]  # a row's cells by column


class Edited(NamedTuple):
    lines: list[tuple[int, Line]]  # with each row's number
    encoding: str
    is_encoding_assumed: bool

    def losses(self, columns: Collection[str], typed: str) -> list[str]:
        """Say what writing the file anew with our ``columns`` would lose, beside the ``typed``."""
        losses = []
        if any(line[name].strip() for _, line in self.lines for name in line.keys() - columns):
            losses.append("it has columns of your own")
        if self.is_encoding_assumed and not typed.isascii():
            losses.append(
                "it was read as Windows-1252. If its names come out garbled, put it back and run "
                "again with --encoding and a name such as cp1251 or gbk"
            )
        return losses


def read_edited(
    path: Path, needed: Sequence[str], is_key: Callable[[str], bool], encoding: str | None
) -> Edited:
    """Read the rows below the header, which is the first that has the ``needed`` columns."""
    for sheet in read_sheets(path, lambda cell: cell.lower() in needed or is_key(cell), encoding):
        for at, row in enumerate(sheet.rows):
            header = ["_".join(header_words(cell)) for cell in row.cells]
            if set(needed) <= set(header):
                rows = sheet.rows[at + 1 :]
                header += [""] * (max(len(each.cells) for each in [row, *rows]) - len(header))
                # A column without a name, or with that of an earlier one, is the user's own.
                names = [
                    name if name and name not in header[:column] else f"column {column + 1}"
                    for column, name in enumerate(header)
                ]
                lines = [
                    (each.number, {name: each.cell(column) for column, name in enumerate(names)})
                    for each in rows
                ]
                is_assumed = sheet.encoding == "cp1252" and not encoding
                return Edited(lines, sheet.encoding or "utf-8", is_assumed)
    raise OwcdError(
        f"{path} has no header with the columns '{needed[0]}' and '{needed[1]}'. Put it back, or "
        "delete the file: what you said earlier is remembered."
    )


def read_predictions(path: Path, encoding: str | None = None) -> Edited:
    return read_edited(path, ("path", "label"), looks_like_photo, encoding)


def path_in(line: Line) -> str:
    """Return the photo or the box that a line of predictions is about."""
    return join_box(line["path"], tidy(line.get("box", "")))


def as_number(cell: str) -> float | None:
    is_number = re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?", cell.strip())
    return float(cell.replace(",", ".")) if is_number else None


def as_saved(text: str, encoding: str | None) -> set[str]:
    """Return what saving can make of ``text``: letters that the encoding lacks turn into ?."""
    encodings = "utf-8", "cp1252", encoding or "utf-8"
    return {text.encode(each, "replace").decode(each) for each in encodings}


def undo_spreadsheet(name: str, written: str, encoding: str | None) -> str:
    """Return the ``written`` name if saving alone turned it into ``name``, as 007 into 7."""
    is_same_number = as_number(name) is not None and as_number(name) == as_number(written)
    became_date = _SHORT_DATE.fullmatch(written) and _SAVED_DATE.fullmatch(name)
    return written if name in as_saved(written, encoding) or is_same_number or became_date else name
