"""Split delimited text into rows, whatever its separator."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from owcd.errors import OwcdError
from owcd.fileio.cells import Row

# Ties go to the earlier one: commas and spaces also occur inside cells.
_SEPARATORS = "\t;|, "
_UNQUOTED_BY_R = re.compile(r"NA|NaN|-?Inf|TRUE|FALSE|[-+\d.,:/ ]*(e[-+]\d+)?")


def split_text(text: str, path: Path, is_key: Callable[[str], bool], verbatim: bool) -> list[Row]:
    hint = re.match(r'"?sep=([^\r\n"])"?[,;\t ]*[\r\n]', text, re.IGNORECASE)
    separators = hint[1] if hint else _SEPARATORS
    separator = max(separators, key=lambda each: _rate(text, each, is_key))
    text = text if verbatim else _without_bare_na(text, separator)
    try:
        rows = _parse(text, separator)
    except csv.Error as error:
        raise OwcdError(f"Cannot read {path}: {error}. Is a quotation mark unclosed?") from error
    if row := _swallowing_row(rows, text, separator, is_key):
        raise OwcdError(
            f"{path}, row {row.number}: a quotation mark is not closed, so it swallows the "
            "rows after it. Close it or remove it."
        )
    return rows[1:] if hint else rows


def _without_bare_na(text: str, separator: str) -> str:
    """R puts all text in quotes, and writes NA without them where there is no value."""
    if "NA" not in text or '"' not in text:
        return text
    end = re.escape(separator) + r"\r\n"
    cell = re.compile(rf'(?<![^{end}]) *+(?:("(?:[^"]++|"")*+")|([^{end}]++))')
    quoted = words = 0
    for found in cell.finditer(text):
        quoted += bool(found[1])
        words += bool(found[2]) and not _UNQUOTED_BY_R.fullmatch(found[2].strip())
    if 10 * words > quoted:  # a few are allowed for, since a title may have been added
        return text
    return cell.sub(lambda found: '""' if (found[2] or "").strip() == "NA" else found[0], text)


def _swallowing_row(
    rows: list[Row], text: str, separator: str, is_key: Callable[[str], bool]
) -> Row | None:
    """Find a cell of several lines that is no note, but other rows between stray quotes.

    A note may name a photo too. But its quotes are in order, and that line is not shaped like a
    row, or its photo has a row elsewhere.
    """
    suspects = [
        (row, column, parts)
        for row in rows
        for column, cell in enumerate(row.cells)
        for line in cell.splitlines()[1:]
        if any(map(is_key, parts := [part.strip() for part in line.split(separator)]))
    ]
    if suspects and not _is_well_formed(text, separator):
        return suspects[0][0]
    cells = {cell.strip() for row in rows for cell in row.cells} if suspects else set()
    for row, column, parts in suspects:
        for at, part in enumerate(parts):
            is_in_place = is_key(row.cell(at)) or not any(map(is_key, row.cells[:column]))
            is_row_like = len(parts) > max(column, 1) and is_in_place
            if is_row_like and is_key(part) and part not in cells:
                return row
    return None


def _is_well_formed(text: str, separator: str) -> bool:
    try:
        _parse(text, separator, strict=True)
    except csv.Error:
        return False
    return True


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


def _parse(text: str, separator: str, strict: bool = False) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    return [
        Row(number, cells)
        for number, cells in enumerate(reader, 1)
        if any(cell.strip() for cell in cells)
    ]
