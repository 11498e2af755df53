"""Read CSV, TSV, delimited text and xlsx files as rows of text, with nothing converted."""

import codecs
import csv
import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.tables import unescape_cell

MAX_SHEET_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 100_000_000
# Ties go to the earlier one: commas and spaces also occur inside cells.
_SEPARATORS = "\t;|, "
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u2013\u2014", "''--")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAVE_AGAIN = "Save it as .xlsx or as CSV UTF-8."
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC)!|NAME\?)")


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor shows it
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Sheet(NamedTuple):
    name: str  # the worksheet's; empty for a text file
    rows: list[Row]  # without the empty ones
    encoding: str = ""


def read_sheets(
    path: str | Path, is_key: Callable[[str], bool], encoding: str | None = None
) -> list[Sheet]:
    """Return a workbook's visible worksheets, or a text file as one sheet.

    ``is_key`` recognises the cells that the caller looks for, such as file names. The separator is
    the one that lays bare most of them, which a title or a comma in a name cannot mislead.
    """
    path = Path(path)
    if not path.is_file():
        raise OwcdError(f"The sheet {path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise OwcdError(f"{path} is over the limit of {MAX_SHEET_BYTES // 10**6} MB for a sheet.")
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(content, path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise OwcdError(f"{path} is an old (.xls) or password-protected workbook. {_SAVE_AGAIN}")
    text, encoding = _decode(content, path, encoding)
    return [Sheet("", _split_text(text, path, is_key), encoding)]


def tidy(cell: str) -> str:
    """Return a cell's text with composed accents, single spaces and no invisible characters."""
    visible = re.sub("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]", "", cell)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """Return what two spellings share if they differ in case, spacing or typography alone."""
    return unicodedata.normalize("NFC", tidy(name).casefold()).translate(_TYPOGRAPHY)


def header_words(cell: str) -> list[str]:
    """Split a column name such as "commonName_2" into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tidy(cell)).casefold())


def is_error_cell(cell: str) -> bool:
    """Tell whether a cell holds what a failed formula leaves, such as #N/A."""
    return bool(_SPREADSHEET_ERROR.fullmatch(cell.strip()))


def _decode(content: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    from bs4.dammit import UnicodeDammit

    if encoding and not content.startswith(_BYTE_ORDER_MARKS):
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, UnicodeError) as error:
            raise OwcdError(f"Cannot read {path} as {encoding}: {error}.") from error
    if not content:
        return "", "utf-8"
    usual = ["utf-16-le"] if content[1:2] == b"\0" else ["utf-8", "cp1252"]
    decoded = UnicodeDammit(content, user_encodings=usual)
    found = decoded.original_encoding or ""
    text = decoded.unicode_markup or ""
    expected = found.startswith(("utf", "cp1252")) and not decoded.contains_replacement_characters
    if not expected or text.count("\0") > len(text) / 10:
        raise OwcdError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {_SAVE_AGAIN} "
            "Or name its encoding with --encoding."
        )
    return text, found


def _split_text(text: str, path: Path, is_key: Callable[[str], bool]) -> list[Row]:
    hint = re.match(r'"?sep=([^\r\n"])"?[,;\t ]*[\r\n]', text, re.IGNORECASE)
    separators = hint[1] if hint else _SEPARATORS
    separator = max(separators, key=lambda each: _rate(text, each, is_key))
    try:
        rows = _parse(text, separator)
    except csv.Error as error:
        raise OwcdError(f"Cannot read {path}: {error}. Is a quotation mark unclosed?") from error
    for row in rows:
        further_lines = [line for cell in row.cells for line in cell.splitlines()[1:]]
        if any(is_key(part) for line in further_lines for part in line.split(separator)):
            raise OwcdError(
                f"{path}, row {row.number}: a quotation mark is not closed, so it swallows the "
                "rows after it. Close it or remove it."
            )
    return rows[1:] if hint else rows


def _rate(text: str, separator: str, is_key: Callable[[str], bool]) -> tuple[int, int]:
    if separator not in text:
        return 0, -1
    # Line by line, so that a stray quotation mark spoils one line only.
    lines = [line[:10_000] for line in text.splitlines()]
    sample = lines[:200] + lines[200 :: max(1, len(lines) // 800)]
    rows = [row for line in sample for row in _parse(line, separator) if len(row.cells) > 1]
    if separator == " ":  # only after the key, or it would split the name "IMG 1.jpg"
        return sum(is_key(row.cells[0]) for row in rows), -2
    return sum(any(map(is_key, row.cells)) for row in rows), len(rows)


def _parse(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [
        Row(number, [unescape_cell(cell) for cell in cells])
        for number, cells in enumerate(reader, 1)
        if any(cell.strip() for cell in cells)
    ]


def _read_workbook(content: bytes, path: Path) -> list[Sheet]:
    import openpyxl

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked <= MAX_UNPACKED_BYTES:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles and extensions that we do not read
                workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise OwcdError(f"{path} is damaged or not an xlsx workbook. {_SAVE_AGAIN}") from error
    if unpacked > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES // 10**6
        raise OwcdError(f"{path} unpacks to over {limit} MB. Save the table alone as CSV UTF-8.")
    return [_read_worksheet(each) for each in workbook.worksheets if each.sheet_state == "visible"]


def _read_worksheet(worksheet: Any) -> Sheet:
    # `iter_rows` would make every cell up to a stray formatted one, which can be billions.
    texts = {place: _cell_text(cell) for place, cell in worksheet._cells.items()}
    for merged in worksheet.merged_cells.ranges:  # a label merged downwards holds for each row
        for number in range(merged.min_row + 1, merged.max_row + 1):
            texts[number, merged.min_col] = texts.get((merged.min_row, merged.min_col), "")
    rows: dict[int, list[str]] = {}
    for (number, column), text in sorted(texts.items()):
        if text.strip():
            cells = rows.setdefault(number, [])
            cells += [""] * (column - 1 - len(cells)) + [text]
    return Sheet(worksheet.title, [Row(*item) for item in rows.items()])


def _cell_text(cell: Any) -> str:
    """Return what the cell shows: 007 for the number 7 in the format 000, and 3 for 3.0."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return unescape_cell(str(value))
