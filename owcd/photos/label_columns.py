"""Find a sheet's header, its column of photos and its column of labels."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError, suggest
from owcd.fileio.sheets import Row, Sheet, header_words, name_key, read_sheets, tidy
from owcd.photos.photo_index import PhotoIndex

_PHOTO_NAME = re.compile(r"\.(jpe?g|png|gif|bmp|webp|tiff?|hei[cf]|avif)\"?$", re.IGNORECASE)
_DATE_OR_MEASURE = re.compile(r"\d+[-/.:]\d+[-/.:]\d+.*|\d+:\d\d|[-+]?\d*[.,]\d+")
_LABEL_WORDS = {"label", "labels", "class", "species", "category", "taxon", "animal"}
_FOLDER_NAMES = ("relativepath", "subfolder", "folder", "directory", "dir")  # the best first
_SEQUENCE_NAMES = ("seqid", "sequenceid", "burstid", "eventid", "sequence", "seq", "burst")
_EVENT_NAMES = ("event", "episode")  # a sequence too, unless the sheet has no other labels
_SITE_NAMES = ("site", "siteid", "station", "stationid", "location", "locationid", "camera")
_OTHER_WORDS = {
    *_FOLDER_NAMES,
    *("note", "notes", "remark", "remarks", "comment", "comments", "date", "time", "timestamp"),
    *("site", "station", "location", "camera", "observer", "photographer", "annotator", "by"),
    *("count", "confidence", "score", "checked", "split", "index", "width", "height"),
}


@dataclass(frozen=True)
class SheetOptions:
    """Settle what a sheet leaves open. A column is given by its name or its number from 1."""

    path_column: str | None = None
    label_column: str | None = None
    worksheet: str | None = None
    encoding: str | None = None
    sequence_column: str | None = None
    site_column: str | None = None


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


def looks_like_photo(cell: str) -> bool:
    return bool(_PHOTO_NAME.search(cell.strip()))


def find_layout(path: Path, index: PhotoIndex, options: SheetOptions) -> Layout:
    """Read a sheet and find its columns by their content; raise where it is ambiguous."""

    def is_photo(cell: str) -> bool:
        return index.rate(cell) > 0 or looks_like_photo(cell)

    sheets = read_sheets(path, is_photo, options.encoding)
    sheet = _choose_worksheet(path, sheets, index, options.worksheet)
    rivals = _photo_columns(sheet, index)
    if not rivals:
        start = f" Its first row is: {', '.join(sheet.rows[0].cells)[:200]}" if sheet.rows else ""
        raise OwcdError(f"No row of {path} names a photo. It needs a column of file names.{start}")
    first = next(at for at, row in enumerate(sheet.rows) if is_photo(row.cell(rivals[0])))
    header = _find_header(sheet.rows[:first], rivals[0])
    rows = sheet.rows[sheet.rows.index(header) + 1 if header else first :]
    columns = _Columns(path, header, rows)

    if header and header.cells in (
        ["path", "label"],
        ["path", "label", "box"],
    ):  # as the report saves further labels
        options = SheetOptions()
    if options.path_column:
        photos = columns.named(options.path_column, "--path-column")
    else:
        photos = _settle_photo_column(columns, rivals, index)
    sequence = columns.chosen(
        options.sequence_column, "--sequence-column", (*_SEQUENCE_NAMES, *_EVENT_NAMES)
    )
    if options.label_column:
        label = columns.named(options.label_column, "--label-column")
        if label == photos:
            raise OwcdError(f"In {path}, {columns.title(label)} holds the photos, not labels.")
    else:
        label = _find_label_column(columns, photos, sequence)
    folders = [
        at for name in _FOLDER_NAMES for at in columns.all if "".join(columns.words(at)) == name
    ]
    folder = next((at for at in folders if at not in (photos, label)), None)
    site = columns.chosen(options.site_column, "--site-column", _SITE_NAMES)
    sequence, site = (None if at in (photos, label) else at for at in (sequence, site))
    roles = {"photos": photos, "labels": label, "sequences": sequence, "sites": site}
    details = [
        f"{role} in {columns.title(at)}"
        for role, at in roles.items()
        if at is not None and at in columns.all
    ]
    details += [f"worksheet '{sheet.name}'"] if len(sheets) > 1 else []
    details += ["read as Windows-1252"] if sheet.encoding == "cp1252" else []
    description = f"{path.name} ({', '.join(details)})"
    return Layout(header, rows, photos, label, folder, not sheet.name, description, sequence, site)


class _Columns:
    def __init__(self, path: Path, header: Row | None, rows: list[Row]) -> None:
        self.path, self.header, self.rows = path, header, rows
        self.all = range(max(len(row.cells) for row in ([header] if header else []) + rows))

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
        found = (at for name in usual for at in self.all if "".join(self.words(at)) == name)
        return next(found, None)

    def ambiguity(self, rivals: list[int], what: str, option: str) -> OwcdError:
        listed = "; ".join(
            f"{self.title(at)} ({', '.join(list(dict.fromkeys(self.values(at)))[:3])[:60]})"
            for at in rivals[:8]
        )
        return OwcdError(
            f"Which column of {self.path} holds the {what}? It could be {listed}. "
            f"Choose one with {option} NAME or {option} NUMBER."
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
        scores[column] = ratings.count(2), sum(map(looks_like_photo, cells)), len(stems)
    best = max(scores.values(), default=(0, 0, 0))
    return [column for column, score in scores.items() if score == best and any(best)]


def _find_header(above: list[Row], photos: int) -> Row | None:
    """Pick the column names from the rows above the first photo; a title has one cell."""
    wide = [row for row in above if sum(bool(cell.strip()) for cell in row.cells) > 1]
    named = [row for row in wide if _LABEL_WORDS & set(map(name_key, row.cells))]
    over_photos = [row for row in wide if row.cell(photos).strip() and row.cells[0][:2] != "# "]
    return next(reversed(named or over_photos), None)


def _settle_photo_column(columns: _Columns, rivals: list[int], index: PhotoIndex) -> int:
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


def _find_label_column(columns: _Columns, photos: int, sequence: int | None) -> int:
    """A sheet may give sequences alone. Its labels are then in an empty column beyond the last."""
    others = [at for at in columns.all if at not in (photos, sequence)]
    plausible = [at for at in others if not _OTHER_WORDS & set(columns.words(at))]
    named = [at for at in plausible if _LABEL_WORDS & set(columns.words(at))]
    rivals = [at for at in named if columns.words(at) == ["label"]] or named
    if rivals:
        rivals = [at for at in rivals if columns.values(at)] or rivals[:1]
    else:
        filled = [at for at in plausible if columns.values(at)]
        rivals = [at for at in filled if not _holds_no_names(columns.values(at))]
        if len(rivals) > 1:
            rivals = [at for at in rivals if not _is_row_number(columns.values(at))] or rivals
    if len(rivals) > 1:
        raise columns.ambiguity(rivals, "labels", "--label-column")
    if not rivals and sequence is not None:
        return sequence if "".join(columns.words(sequence)) in _EVENT_NAMES else len(columns.all)
    if not rivals:
        raise OwcdError(
            f"{columns.path} has no column that looks like labels beside the photos in "
            f"{columns.title(photos)}. Add one, or choose one with --label-column."
        )
    return rivals[0]


def _holds_no_names(values: list[str]) -> bool:
    odd = sum(bool(_DATE_OR_MEASURE.fullmatch(each)) or looks_like_photo(each) for each in values)
    return odd > len(values) / 2


def _is_row_number(values: list[str]) -> bool:
    return all(map(str.isdecimal, values)) and len(set(values)) == len(values)
