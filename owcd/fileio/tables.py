"""Write CSV files in which text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from owcd.fileio.atomic import write_bytes

# Leading apostrophes count too, which makes the escape reversible.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(
    path: str | Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    for_editing: bool = False,
) -> None:
    """Write UTF-8 atomically. Strings are escaped; numbers are written as they are.

    A file ``for_editing`` always has a byte-order mark, so that Excel saves it as UTF-8 again.
    """
    write_bytes(path, encode_csv(header, rows, for_editing))


def encode_csv(
    header: Sequence[str], rows: Iterable[Sequence[object]], for_editing: bool = False
) -> bytes:
    """Return the bytes that `write_csv` writes."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (header, *rows):
        writer.writerow([escape_cell(cell) if isinstance(cell, str) else cell for cell in row])
    content = text.getvalue()
    # Excel needs the byte-order mark to show accents; plain ASCII is spared it for scripts' sake.
    encoding = "ascii" if content.isascii() and not for_editing else "utf-8-sig"
    return content.encode(encoding, "backslashreplace")


def encode_data_table(rows: Iterable[Sequence[str]], separator: str = ",") -> bytes:
    """Return UTF-8 for another program to import. It is for the caller to escape its own cells."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")
