"""The rows and cells of a sheet, and what their texts have in common."""

import re
import unicodedata
from typing import NamedTuple

#: Stands in the cell of a formula for which the workbook holds no result.
UNCOMPUTED = "#UNCOMPUTED!"
SAVE_AGAIN = "Save it as .xlsx or as CSV UTF-8."
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u2013\u2014", "''--")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC|UNCOMPUTED)!|NAME\?)")
_JSON = re.compile(r"""\s*(\[\s*[\[{"'].*\]|\{\s*["'].*\}|\[\]|\{\})\s*""", re.DOTALL)


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor shows it
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def with_cell(self, column: int, text: str) -> "Row":
        if text == self.cell(column):
            return self
        before = [self.cell(at) for at in range(column)]
        return Row(self.number, [*before, text, *self.cells[column + 1 :]])


class Sheet(NamedTuple):
    name: str  # the worksheet's; empty for a text file
    rows: list[Row]  # without the empty ones
    encoding: str = ""


def tidy(cell: str) -> str:
    """Return a cell's text with composed accents, single spaces and no invisible characters."""
    if cell.isascii() and cell.isprintable():  # most are, and large sheets have millions
        return " ".join(cell.split())
    visible = re.sub("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]", "", cell)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """Return what two spellings share if they differ in case, spacing or typography alone."""
    if name.isascii():
        return tidy(name).lower()
    return unicodedata.normalize("NFC", tidy(name).casefold()).translate(_TYPOGRAPHY)


def header_words(cell: str) -> list[str]:
    """Split a column name such as "commonName_2" into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tidy(cell)).casefold())


def is_error_cell(cell: str) -> bool:
    """Tell whether a cell holds what a failed formula leaves, such as #N/A."""
    return bool(_SPREADSHEET_ERROR.fullmatch(cell.strip()))


def is_json_cell(cell: str) -> bool:
    """Tell whether a cell holds a list or a record, as JSON or Python writes it."""
    return bool(_JSON.fullmatch(cell))
