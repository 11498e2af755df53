"""Read CSV, TSV, delimited text and xlsx files as rows of text, with nothing converted."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

from owcd.errors import OwcdError
from owcd.fileio.cells import SAVE_AGAIN, Row, Sheet, header_words, is_error_cell, name_key, tidy
from owcd.fileio.delimited import split_text
from owcd.fileio.workbooks import read_workbook

__all__ = ["Row", "Sheet", "header_words", "is_error_cell", "name_key", "read_sheets", "tidy"]

MAX_SHEET_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 100_000_000

# It logs that characters were replaced, in files that are then refused or that are empty.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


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
        return read_workbook(content, path, MAX_UNPACKED_BYTES)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise OwcdError(f"{path} is an old (.xls) or password-protected workbook. {SAVE_AGAIN}")
    if content.startswith(b"SQLite format 3"):
        raise OwcdError(f"{path} is a database. Export its table as CSV, and give that.")
    text, encoding = _decode(content, path, encoding)
    return [Sheet("", split_text(text, path, is_key), encoding)]


def _decode(content: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    from bs4.dammit import UnicodeDammit

    allowed = [encoding] if encoding else [json.detect_encoding(content), "cp1252"]
    decoded = UnicodeDammit(content, user_encodings=allowed)
    has_guessed = len(decoded.tried_encodings) > len(allowed)
    if has_guessed and decoded.unicode_markup:  # an empty file sets it guessing too
        raise OwcdError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. {SAVE_AGAIN} "
            "Or name its encoding with --encoding."
        )
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
