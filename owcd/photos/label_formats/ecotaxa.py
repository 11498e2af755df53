"""EcoTaxa's TSV: a row for each image of an object, below a row of types such as [t] and [f]."""

from pathlib import Path

from owcd.errors import OwcdError
from owcd.fileio.cells import Row, Sheet, header_words, name_key
from owcd.photos.label_formats.records import describe_unchecked, describe_unsigned
from owcd.photos.photo_table import Layout, SheetOptions, Table
from owcd.photos.written_times import read_times

FORMAT = "EcoTaxa"
CATEGORY, STATUS = "object_annotation_category", "object_annotation_status"
_TYPES = {"[t]", "[f]", ""}


def is_its_sheet(sheet: Sheet) -> bool:
    return _header_at(sheet) is not None


def read_table(path: Path, sheet: Sheet) -> tuple[Table, Row | None]:
    """Return the objects, and the row of types if there is one."""
    if (at := _header_at(sheet)) is None:
        raise OwcdError(f"{path} is no table of EcoTaxa's: it lacks the column object_id.")
    header, below = sheet.rows[at], sheet.rows[at + 1 :]
    rows = [row for row in below if row.cells != header.cells and not _holds_types(row)]
    table = Table(path, header, rows)
    # An export without images has no file names, but the files are often named after the objects.
    table.photos = table.find("imgfilename", "objectid") or 0
    return table, next(filter(_holds_types, below[:1]), None)


def read_labels(path: Path, sheet: Sheet, options: SheetOptions) -> Layout:
    table, _ = read_table(path, sheet)
    if options.path_column:
        table.photos = table.named(options.path_column, "--path-column")
    usual = ("objectannotationcategory", "objectannotationcategoryid")
    label = table.chosen(options.label_column, "--label-column", usual)
    status = table.find("objectannotationstatus")
    rows, unchecked, width = [], [], len(table.all)
    for row in table.rows:
        is_checked = status is None or name_key(row.cell(status)) in ("validated", "v")
        if row.cell(label) and not is_checked:
            unchecked.append(row.cell(table.photos))
        cells = row.cells + [""] * (width - len(row.cells))
        rows.append(Row(row.number, [*cells, row.cell(label) if is_checked else ""]))
    problems = describe_unchecked(path, unchecked)
    if status is None and label is not None:
        problems.append(describe_unsigned(path, STATUS))
    day, hour = table.find("objectdate"), table.find("objecttime")
    return Layout(
        header=table.header,
        rows=rows,
        path=table.photos,
        label=width,
        folder=None,
        from_text=False,
        description=f"{path.name} ({FORMAT})",
        sequence=table.chosen(options.sequence_column, "--sequence-column", ("objid", "objectid")),
        site=table.chosen(options.site_column, "--site-column", ("sampleid",)),
        times=read_times([row.cell(day) for row in rows], [_clock(row.cell(hour)) for row in rows]),
        format=FORMAT,
        problems=problems,
    )


def _clock(cell: str) -> str:
    """It is 0930 or 093000, though a spreadsheet drops the leading zeros."""
    cell = cell.strip()
    return cell.zfill(4 if len(cell) <= 4 else 6) if cell.isdecimal() else cell or "0000"


def _holds_types(row: Row) -> bool:
    return all(name_key(cell) in _TYPES for cell in row.cells)


def _header_at(sheet: Sheet) -> int | None:
    for at, row in enumerate(sheet.rows[:20]):
        names = {"_".join(header_words(cell)) for cell in row.cells}
        has_types = any(map(_holds_types, sheet.rows[at + 1 : at + 2]))
        is_annotated = bool(names & {CATEGORY, STATUS})
        if names & {"object_id", "img_file_name"} and (is_annotated or has_types):
            return at
    return None
