"""Find a sheet's header and its column of photos."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import UNCOMPUTED, Row, Sheet, header_words, name_key, tidy
from owcd.fileio.problems import Problem
from owcd.fileio.sheets import read_sheets
from owcd.photos.photo_index import PhotoIndex, split_path

LABEL_WORDS = {"label", "labels", "class", "species", "category", "taxon", "animal"}
FOLDER_NAMES = ("relativepath", "subfolder", "folder", "directory", "dir")  # the best first
COMPUTE_FIRST = (
    "formulas that were never computed, as when a program wrote them. Open the file in Excel or "
    "LibreOffice, save it, and try again."
)
_MOST_LISTED = 12
_PHOTO_NAME = re.compile(r"\.(jpe?g|png|gif|bmp|webp|tiff?|hei[cf]|avif)\"?$", re.IGNORECASE)


@dataclass(frozen=True)
class SheetOptions:
    """Settle what a sheet leaves open. A column is given by its name or its number from 1."""

    path_column: str | None = None
    label_column: str | None = None
    worksheet: str | None = None
    encoding: str | None = None
    sequence_column: str | None = None
    site_column: str | None = None
    empty_labels: Sequence[str] | None = None  # that stand for none; by default, "NA" and its like

    def on_top_of(self, earlier: "SheetOptions") -> "SheetOptions":
        """Fill in what is left open, but for the encoding, which changes with each saving."""
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        return replace(earlier, **{**chosen, "encoding": self.encoding})


class Layout(NamedTuple):
    header: Row | None
    rows: list[Row]
    path: int
    label: int
    folder: int | None  # camera-trap software keeps the folder in a column of its own
    from_text: bool  # where an unquoted separator can split a label
    description: str
    sequence: int | None = None
    site: int | None = None
    times: Sequence[str] = ()  # of each row, as ISO 8601 writes them, or empty
    individuals: int | None = None
    box: int | None = None  # by default the column of that name
    annotator: int | None = None  # whose rows for one photo belong together
    format: str = ""  # of the field's program that wrote the file; empty for a plain sheet
    problems: Sequence[Problem] = ()

    def column(self, name: str) -> int | None:
        names = [name_key(cell) for cell in self.header.cells] if self.header else []
        return names.index(name_key(name)) if name_key(name) in names else None

    def path_in(self, row: Row) -> str:
        name, folder = row.cell(self.path), row.cell(self.folder).strip()
        return f"{folder}/{name}" if folder and len(split_path(name)) == 1 else name


def looks_like_photo(cell: str) -> bool:
    return bool(_PHOTO_NAME.search(cell.strip()))


class Table:
    def __init__(self, path: Path, header: Row | None, rows: list[Row], photos: int = 0) -> None:
        self.path, self.header, self.rows, self.photos = path, header, rows, photos
        self.from_text = False
        self.details: list[str] = []  # of how the file was read
        self.all = range(max(len(row.cells) for row in ([header] if header else []) + rows))
        self._first_named = {"".join(self.words(at)): at for at in reversed(self.all)}

    def name(self, column: int) -> str:
        return tidy(self.header.cell(column)) if self.header else ""

    def words(self, column: int) -> list[str]:
        return header_words(self.name(column))

    def title(self, column: int) -> str:
        return f"column '{self.name(column)}'" if self.name(column) else f"column {column + 1}"

    def values(self, column: int) -> list[str]:
        return [value for row in self.rows if (value := row.cell(column).strip())]

    def named(self, wanted: str, option: str) -> int:
        found = [at for at in self.all if self.name(at).casefold() == tidy(wanted).casefold()]
        if len(found) > 1:
            numbers = " and ".join(str(at + 1) for at in found)
            raise OwcdError(f"In {self.path}, columns {numbers} are '{wanted}'. Give a number.")
        if found:
            return found[0]
        if wanted.isdecimal() and int(wanted) - 1 in self.all:
            return int(wanted) - 1
        choices = [self.name(at) or str(at + 1) for at in self.all]
        raise OwcdError(
            f"{option}: {self.path} has no column '{wanted}'. {suggest(wanted, choices)}"
        )

    def chosen(self, wanted: str | None, option: str, usual: tuple[str, ...]) -> int | None:
        """Return the ``wanted`` column, or else the first with a ``usual`` name, if any."""
        if wanted:
            return self.named(wanted, option)
        return self.find(*usual)

    def find(self, *usual: str) -> int | None:
        """Return the column with the first of these names, which are in lower case and unspaced."""
        return next((self._first_named[name] for name in usual if name in self._first_named), None)

    def ambiguity(self, rivals: list[int], what: str, option: str, hint: str = "") -> OwcdError:
        listed = "; ".join(
            f"{self.title(at)} ({', '.join(list(dict.fromkeys(self.values(at)))[:3])[:60]})"
            for at in rivals[:_MOST_LISTED]
        )
        listed += f"; or {len(rivals) - _MOST_LISTED} more" if len(rivals) > _MOST_LISTED else ""
        return OwcdError(
            f"Which column of {self.path} holds the {what}? It could be {listed}. "
            f"Choose one with {option} NAME or {option} NUMBER.{hint}"
        )


def open_sheet(
    path: Path, index: PhotoIndex, options: SheetOptions, verbatim: bool = False
) -> tuple[Sheet, list[str]]:
    """Return the sheet, or the worksheet, that names the photos, and how it was read."""
    sheets = read_sheets(path, lambda cell: _is_photo(cell, index), options.encoding, verbatim)
    sheet = _choose_worksheet(path, sheets, index, options.worksheet)
    details = [f"worksheet '{sheet.name}'"] if len(sheets) > 1 else []
    return sheet, details + (["read as Windows-1252"] if sheet.encoding == "cp1252" else [])


def find_table(path: Path, sheet: Sheet, index: PhotoIndex, path_column: str | None) -> Table:
    """Find the header and the photos by their content; raise where it is ambiguous."""
    rivals = _photo_columns(sheet, index)
    if not rivals and any(UNCOMPUTED in row.cells for row in sheet.rows):
        raise OwcdError(f"No row of {path} names a photo. It has {COMPUTE_FIRST}")
    if not rivals:
        start = f" Its first row is: {', '.join(sheet.rows[0].cells)[:200]}" if sheet.rows else ""
        raise OwcdError(f"No row of {path} names a photo. It needs a column of file names.{start}")
    first = next(at for at, row in enumerate(sheet.rows) if _is_photo(row.cell(rivals[0]), index))
    header = _find_header(sheet.rows[:first], rivals[0])
    rows = sheet.rows[sheet.rows.index(header) + 1 if header else first :]
    if header:  # pasted sheets repeat it
        rows = [row for row in rows if row.cells != header.cells]
    if header and rivals[0] and _lacks_row_names(header, rows):
        header = header._replace(cells=["", *header.cells])
    table = Table(path, header, rows)
    table.from_text = not sheet.name
    if path_column and not is_own_sheet(table):
        table.photos = table.named(path_column, "--path-column")
    else:
        table.photos = _settle_photo_column(table, rivals, index)
    return table


def is_own_sheet(table: Table) -> bool:
    """Tell whether it is as the report saves further labels, to which no option applies."""
    return table.header is not None and table.header.cells in (
        ["path", "label"],
        ["path", "label", "box"],
    )


def _is_photo(cell: str, index: PhotoIndex) -> bool:
    return looks_like_photo(cell) or index.rate(cell) > 0


def _lacks_row_names(header: Row, rows: list[Row]) -> bool:
    """R's write.table numbers the rows, and gives that column no place in the header."""
    return (
        all(len(row.cells) == len(header.cells) + 1 and row.cells[0].isdecimal() for row in rows)
        and any(row.cells[-1] for row in rows)
        and name_key(header.cells[0]) not in ("", "id", "no", "nr", "index", "row", "#")
    )


def _choose_worksheet(
    path: Path, sheets: list[Sheet], index: PhotoIndex, wanted: str | None
) -> Sheet:
    if wanted and any(sheet.name for sheet in sheets):
        for sheet in sheets:
            if sheet.name.casefold() == wanted.casefold():
                return sheet
        names = [sheet.name for sheet in sheets]
        raise OwcdError(f"{path} has no worksheet '{wanted}'. {suggest(wanted, names)}")
    if not any(sheet.rows for sheet in sheets):
        raise OwcdError(f"The sheet {path} is empty.")
    if len(sheets) == 1:
        return sheets[0]
    best = [
        max((index.rate(cell) for row in sheet.rows for cell in row.cells), default=0)
        for sheet in sheets
    ]
    rivals = [sheet for sheet, rating in zip(sheets, best, strict=True) if rating == max(best)]
    if len(rivals) > 1 and max(best) > 0:
        listed = " and ".join(f"'{sheet.name}'" for sheet in rivals)
        raise OwcdError(f"In {path}, worksheets {listed} name photos. Choose with --worksheet.")
    return max(rivals, key=lambda sheet: len(sheet.rows))


def _photo_columns(sheet: Sheet, index: PhotoIndex) -> list[int]:
    """Return the columns that name most photos. Whole names outrank names without extension."""
    scores = {}
    for column in range(max((len(row.cells) for row in sheet.rows), default=0)):
        cells = [cell for row in sheet.rows if (cell := row.cell(column))]
        ratings = [index.rate(cell) for cell in cells]
        # Distinct ones, since the labels 1 and 2 also fit the photos 1.jpg and 2.jpg.
        stems = {cell for cell, rating in zip(cells, ratings, strict=True) if rating == 1}
        # A download is often named after its record, and not as on the server.
        remote = [cell.startswith("http") for cell in cells if looks_like_photo(cell)]
        scores[column] = ratings.count(2), remote.count(False), len(stems), len(remote)
    best = max(scores.values(), default=(0, 0, 0, 0))
    return [column for column, score in scores.items() if score == best and any(best)]


def _find_header(above: list[Row], photos: int) -> Row | None:
    """Pick the column names from the rows above the first photo; a title has one cell."""
    wide = [row for row in above if sum(bool(cell.strip()) for cell in row.cells) > 1]
    named = [row for row in wide if LABEL_WORDS & set(map(name_key, row.cells))]
    over_photos = [row for row in wide if row.cell(photos).strip() and row.cells[0][:2] != "# "]
    return next(reversed(named or over_photos), None)


def _settle_photo_column(columns: Table, rivals: list[int], index: PhotoIndex) -> int:
    """A name and a full path of the same photos are no ambiguity: take the one that says more."""
    if len(rivals) == 1:
        return rivals[0]
    matches = {at: index.match([row.cell(at) for row in columns.rows]) for at in rivals}
    best = max(rivals, key=lambda at: sum(len(match.photos) == 1 for match in matches[at]))
    for rival in rivals:
        for ours, theirs in zip(matches[best], matches[rival], strict=True):
            if ours.photos and theirs.photos and not set(ours.photos) & set(theirs.photos):
                raise columns.ambiguity(rivals, "photos", "--path-column")
    return best
