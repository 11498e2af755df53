"""What the writers of single files share."""

import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from owcd.discovery.events import usual_gap
from owcd.discovery.export import ExportOptions
from owcd.discovery.export.results import Results
from owcd.discovery.store.claims import OUTPUT_FILES
from owcd.discovery.store.state import Place
from owcd.discovery.table import Row
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_text
from owcd.fileio.problems import count_of
from owcd.photos.label_columns import find_layout
from owcd.photos.label_formats.records import PERSON
from owcd.photos.moved_rows import follow_pictures
from owcd.photos.occasions import Occasions
from owcd.photos.origins import join_origins, read_origins
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions
from owcd.photos.regions import file_of

_START_BYTES = 100_000


def check_file(
    path: Path, results: Results, options: ExportOptions, is_ours: Callable[[bytes], bool]
) -> None:
    """Refuse to replace anything but an earlier export of the kind, which its start shows."""
    advice = "Choose another name with -o."
    if path.is_dir():
        raise OwcdError(f"{path} is a folder, and this format is one file. {advice}")
    catalogue, source = results.catalogue, results.source
    inputs = [*options.sheets, source, *(source / name for name in OUTPUT_FILES)]
    inputs += [options.deployments] if options.deployments else []
    inputs += [each.file.find(source) for each in (*catalogue.sheets, catalogue.boxes) if each]
    if path.resolve() in {each.resolve() for each in inputs}:
        raise OwcdError(f"{path} is one of the files that the results rest on. {advice}")
    if path.exists():
        with path.open("rb") as stream:
            start = stream.read(_START_BYTES)
        if start and not is_ours(start):
            raise OwcdError(f"{path} exists, and is no earlier export of this kind. {advice}")


def source_files(
    results: Results, options: ExportOptions, format: str | None
) -> list[tuple[Path, SheetOptions]]:
    """Return the files of labels that an export builds on."""
    given = [(path, SheetOptions(encoding=results.encoding)) for path in options.sheets]
    found = given or [
        (sheet.file.find(results.source), sheet.options)
        for sheet in results.catalogue.sheets
        if format in (None, sheet.format)
    ]
    for path, _ in found:
        if not path.exists():
            raise OwcdError(f"There is no {path}. Say with --labels where that file is now.")
    return found


def the_source_file(
    results: Results, options: ExportOptions, format: str, advice: str = ""
) -> tuple[Path, SheetOptions]:
    found = source_files(results, options, format)
    if len(found) != 1:
        raise OwcdError(
            f"This export fills in one {format} file, but the labels of {results.source} came "
            f"from {len(found) or 'none'}. Give one with --labels.{advice}"
        )
    return found[0]


def read_source(results: Results, path: Path, options: SheetOptions) -> tuple[Layout, list[str]]:
    """Return a file of labels, and the photo of each row: the picture that `discover` gave it."""
    index, catalogue = PhotoIndex(results.images, results.photos), results.catalogue
    try:  # its labels are how its rows are recognised
        layout = find_layout(path, index, options)
    except OwcdError:
        layout = find_layout(path, index, options, needs_labels=False)
    places = {(photo.id, file_of(photo.path)) for photo in catalogue.photos}
    file_now, link = dict(sorted(places)), Place.of(path, results.source).link
    sheets = sorted(catalogue.sheet_rows, key=lambda each: each == link)  # its own rows prevail
    earlier = {
        row: row.named if (row.picture, row.named) in places else file_now.get(row.picture, "")
        for sheet in sheets
        for row in catalogue.sheet_rows[sheet]
        if row.picture in file_now or sheet == link
    }
    matches = index.match([layout.path_in(row) for row in layout.rows])
    matches, *_ = follow_pictures(layout, matches, earlier, results.images, results.photos)
    return layout, [each.photos[0] if len(each.photos) == 1 else "" for each in matches]


def photos_by_cell(results: Results, path: Path, options: SheetOptions) -> dict[str, str]:
    """As `read_source`, for an export that walks through the file in its own way."""
    layout, files = read_source(results, path, options)
    cells = (file_of(layout.path_in(row)) for row in layout.rows)
    return dict(zip(cells, map(file_of, files), strict=True))


def find_occasions(results: Results, options: ExportOptions) -> Occasions:
    """A sheet that is given to the export counts as if `owcd discover` had got it last."""
    catalogue = results.catalogue
    origins = [catalogue.origins.renamed(catalogue.keys_of_files.items())]
    for path, sheet_options in source_files(results, options, None) if options.sheets else ():
        layout, files = read_source(results, path, sheet_options)
        origins.append(read_origins(layout, [file or None for file in files], path.name)[0])
    return Occasions(results.times, join_origins(origins), options.placing or catalogue.placing)


def gap_of(results: Results, options: ExportOptions) -> float:
    gap = usual_gap(results.table) if options.gap_minutes is None else options.gap_minutes
    if not 0 <= gap < math.inf:
        raise OwcdError(f"--gap is a number of minutes from 0 up, not {gap}.")
    return gap


def write_plain_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def describe(items: Iterable[Row], path: Path) -> str:
    sources = [item.labelled_by for item in items if item.label]
    return (
        f"Wrote {path}: {count_of(len(sources), 'label')}, {sources.count(PERSON):,} of them a "
        "person's."
    )
