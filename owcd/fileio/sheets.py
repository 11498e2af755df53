"""Read CSV, TSV, delimited text and xlsx files as rows of text, with nothing converted."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

import chardet

from owcd.errors import OwcdError
from owcd.fileio.cells import SAVE_AGAIN, Row, Sheet
from owcd.fileio.delimited import split_text
from owcd.fileio.tables import unescape_cell
from owcd.fileio.workbooks import read_workbook

MAX_SHEET_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 100_000_000
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WITH_A_MARK = ("utf-8-sig", "utf-16", "utf-32")
_UNICODE = ("ascii", "utf-8", "utf-16-le", "utf-16-be")
# Of these, only Windows-1252 is read unasked: a few names are too little to be sure of another.
_REGIONAL = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874")
# What Western text does not have: three accents in a row, a sign inside a word, a capital in one.
_GARBLED = re.compile(
    r"[¡-ÿŒ-žƒˆ‰]{3}|[^\W\d][¤¥¦¨¬¯¸¹¼-¿ƒˆ‰‡˜][^\W\d]|[¢-©¬¯¸º¼-¾][ß-ÿ]|[a-z][À-ÖØ-ÞŠŒŽŸ][a-z]"
)


def read_sheets(
    path: str | Path,
    is_key: Callable[[str], bool],
    encoding: str | None = None,
    verbatim: bool = False,
) -> list[Sheet]:
    """Return a workbook's visible worksheets, or a text file as one sheet.

    ``is_key`` recognises the cells that the caller looks for, such as file names. The separator is
    the one that lays bare most of them, which a title or a comma in a name cannot mislead.
    ``encoding`` is for files without a byte order mark, so it leaves owcd's own tables readable.
    Cells that are to go back to the program that wrote them are read ``verbatim``.
    """
    sheets = _read(Path(path), is_key, encoding, verbatim)
    for sheet in [] if verbatim else sheets:
        sheet.rows[:] = [Row(row.number, [*map(unescape_cell, row.cells)]) for row in sheet.rows]
    return sheets


def _read(
    path: Path, is_key: Callable[[str], bool], encoding: str | None, verbatim: bool
) -> list[Sheet]:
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
    return [Sheet("", split_text(text, path, is_key, verbatim), encoding)]


def _decode(content: bytes, path: Path, named: str | None) -> tuple[str, str]:
    """Return the text and its encoding. No byte is ever replaced or dropped."""
    encoding, has_mark = named, content.startswith(_MARKS)
    if has_mark or not named:
        encoding = chardet.detect(
            content,
            include_encodings=_WITH_A_MARK if has_mark else (*_UNICODE, *_REGIONAL),
            no_match_encoding=None,
            max_bytes=MAX_SHEET_BYTES,  # the only accent may be in the last row
            compat_names=False,
        )["encoding"]
    try:
        if encoding in _REGIONAL and not named:
            return _as_western(content, encoding, path), "cp1252"
        if encoding:
            return content.decode(encoding), encoding
    except LookupError as error:
        raise OwcdError(f"'{named}' is no encoding. Name one such as cp1251 or gbk.") from error
    except UnicodeError:
        pass
    raise OwcdError(
        f"{path} is not text in {named or 'UTF-8, UTF-16 or Windows-1252'}. {SAVE_AGAIN} "
        "Or name its encoding with --encoding."
    )


def _as_western(content: bytes, likeliest: str, path: Path) -> str:
    text, likely = content.decode("cp1252", "replace"), content.decode(likeliest)
    # Turkish takes the places of Icelandic's own letters, and has none of its other accents.
    seems_turkish = re.search("[ðþ]|[a-z]ý", text) and not re.search("[áéíóúæø]", text)
    if text == likely and not (_GARBLED.search(text) or seems_turkish):
        return text
    word = next(each for each in re.split(r'[\t\r\n ,;"/]', likely) if not each.isascii())
    raise OwcdError(
        f"{path} is in a regional encoding, which it does not name. In {likeliest} it has "
        f"'{word[:40]}'. If that is right, give --encoding {likeliest}. Otherwise name another, "
        "such as cp1252, cp1254, gbk, shift_jis or mac_roman, or save the file as CSV UTF-8."
    )
