"""Read an xlsx workbook's cells as they are shown."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from owcd.errors import OwcdError
from owcd.fileio.cells import SAVE_AGAIN, UNCOMPUTED, Row, Sheet

_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
_ASKS_TO_BE_COMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')


def read_workbook(content: bytes, path: Path, most_unpacked: int) -> list[Sheet]:
    """Return the visible worksheets."""
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if not any(name.startswith(("xl/", "mimetype", "Index/")) for name in archive.namelist()):
            raise OwcdError(f"{path} is a zip archive. Unpack it, and give the table in it.")
        if sum(part.file_size for part in archive.infolist()) > most_unpacked:
            limit = most_unpacked // 10**6
            raise OwcdError(
                f"{path} unpacks to over {limit} MB. Save the table alone as CSV UTF-8."
            )
        parts = [archive.read(name) for name in archive.namelist() if name.endswith(".xml")]
        with warnings.catch_warnings(action="ignore"):  # about styles that we do not read
            shown = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
            if any(map(_FORMULA.search, parts)):
                is_unopened = any(map(_ASKS_TO_BE_COMPUTED.search, parts))
                _mark_uncomputed(shown, openpyxl.load_workbook(io.BytesIO(content)), is_unopened)
    except OwcdError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise OwcdError(f"{path} is damaged or not an xlsx workbook. {SAVE_AGAIN}") from error
    return [_read_worksheet(each) for each in shown.worksheets if each.sheet_state == "visible"]


def _mark_uncomputed(shown: Any, typed: Any, is_unopened: bool) -> None:
    """Programs that write formulas leave their results out, or put 0 for every one."""
    results = [
        shown[worksheet.title].cell(*place)
        for worksheet in typed.worksheets
        for place, cell in worksheet._cells.items()
        if cell.data_type == "f"
    ]
    are_stand_ins = is_unopened and all(cell.value == 0 for cell in results)
    for cell in results:
        # A formula that came to an empty text has the type of a text.
        if are_stand_ins or (cell.value is None and cell.data_type == "n"):
            cell.value = UNCOMPUTED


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
        shows_time = "h" in cell.number_format.lower()
        return value.isoformat(" ").removesuffix("" if shows_time else " 00:00:00")
    return str(value)
