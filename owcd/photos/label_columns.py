"""Find the photos, labels, sequences, sites and times in a file of labels of any format."""

from pathlib import Path

from owcd.fileio.json_files import read_json
from owcd.photos.label_formats import camtrap_dp, ecotaxa, from_json, label_studio, plain, timelapse
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions, find_table, looks_like_photo, open_sheet

__all__ = ["Layout", "SheetOptions", "find_layout", "looks_like_photo"]


def find_layout(
    path: Path, index: PhotoIndex, options: SheetOptions, needs_labels: bool = True
) -> Layout:
    """Read a file and find its columns by their content; raise where it is ambiguous.

    Unless it ``needs_labels``, a sheet's other columns are all that is wanted.
    """
    path = Path(path)
    if (path / camtrap_dp.PACKAGE).is_file():
        path /= camtrap_dp.PACKAGE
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
        return label_studio.read_table(table, options)
    if timelapse.is_its_table(table):
        return timelapse.read_labels(table, options, needs_labels)
    return plain.read_labels(table, options, needs_labels=needs_labels)


def _is_json(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(200).translate(None, b"\0\xef\xbb\xbf\xff\xfe \t\r\n")
    return path.suffix.lower() == ".json" or start.startswith((b'{"', b'[{"'))
