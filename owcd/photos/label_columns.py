"""Find the photos, labels, sequences, sites and times in a file of labels of any format."""

from pathlib import Path

from owcd.fileio.json_files import read_json
from owcd.fileio.problems import summarise
from owcd.photos.label_formats import camtrap_dp, ecotaxa, from_json, keywords, label_studio, plain
from owcd.photos.label_formats.dialects import dialect_of
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions, find_table, open_sheet


def find_layout(
    path: Path, index: PhotoIndex, options: SheetOptions, needs_labels: bool = True
) -> Layout:
    """Read a file, or a folder's keywords, and find the columns; raise where it is ambiguous.

    Unless it ``needs_labels``, a sheet's other columns are all that is wanted.
    """
    path = Path(path)
    if (path / camtrap_dp.PACKAGE).is_file():
        path /= camtrap_dp.PACKAGE
    if path.is_dir():
        return keywords.read_labels(path, index, options)
    if _is_json(path):
        return from_json(path, read_json(path), index, options)
    sheet, details = open_sheet(path, index, options)
    if camtrap_dp.is_one_of_its_tables(path, sheet):
        return camtrap_dp.read_labels(path, index, options)
    if ecotaxa.is_its_sheet(sheet):
        return ecotaxa.read_labels(path, sheet, options)
    table = find_table(path, sheet, index, options.path_column)
    table.details = details
    if label_studio.is_its_table(table):
        return label_studio.read_table(table, index, options)
    layout = plain.read_labels(table, index, options, dialect_of(table), needs_labels=needs_labels)
    return _with_views(layout, index)


def _is_json(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(200).translate(None, b"\0\xef\xbb\xbf\xff\xfe \t\r\n")
    return path.suffix.lower() == ".json" or start.startswith((b'{"', b'[{"'))


def _with_views(layout: Layout, index: PhotoIndex) -> Layout:
    """Repeat a specimen's row for each of its photos."""
    views = index.views([layout.path_in(row) for row in layout.rows])
    if not any(views):
        return layout
    places = [(at, view) for at, own in enumerate(views) for view in own or [""]]
    rows = layout.rows
    cases = [
        f"{row.cell(layout.path)} ({', '.join(own)})"
        for row, own in zip(rows, views, strict=True)
        if own
    ]
    headline = "Rows that hold for each photo whose name only adds a suffix"
    return layout._replace(
        rows=[rows[at].with_cell(layout.path, view) if view else rows[at] for at, view in places],
        times=[layout.times[at] for at, _ in places] if layout.times else (),
        problems=[*layout.problems, *summarise("several_views", headline, cases)],
    )
