"""The list of names from which the new groups' names are guessed."""

from collections.abc import Iterable
from pathlib import Path

from owcd.errors import OwcdError
from owcd.fileio.cells import name_key, tidy
from owcd.fileio.sheets import read_sheets

MAX_NAMES = 1000
LONGEST_NAME = 200
_HEADERS = ("name", "names", "label", "labels", "class", "classes", "species", "candidates")


def read_names(path: Path, encoding: str | None = None) -> list[str]:
    """Read a sheet or a text file that has one name in each row, or all names in one."""
    sheets = [sheet for sheet in read_sheets(path, lambda cell: False, encoding) if sheet.rows]
    rows = [list(filter(tidy, row.cells)) for sheet in sheets[:1] for row in sheet.rows]
    if len(rows) == 1:
        rows = [[cell] for cell in rows[0]]
    elif 2 * sum(len(row) > 1 for row in rows) > len(rows):
        raise OwcdError(f"{path} has several columns. Give a file with the names alone.")
    names = [", ".join(row) for row in rows]  # a name may hold a comma
    headers = [at for at, name in enumerate(names[:3]) if name_key(name) in _HEADERS]
    return tidy_names(names[headers[0] + 1 :] if headers else names)


def tidy_names(names: Iterable[str]) -> list[str]:
    """Drop blanks and repeats, and refuse a list that cannot serve."""
    distinct: dict[str, str] = {}
    for name in filter(None, map(tidy, names)):
        distinct.setdefault(name_key(name), name)
    if not 2 <= len(distinct) <= MAX_NAMES:
        raise OwcdError(f"Guessing needs from 2 to {MAX_NAMES:,} names, not {len(distinct):,}.")
    if len(longest := max(distinct.values(), key=len)) > LONGEST_NAME:
        raise OwcdError(f"A name has at most {LONGEST_NAME} characters, unlike '{longest[:40]}…'.")
    return list(distinct.values())
