"""The EcoTaxa table that the labels came from, with the annotations filled in."""

import codecs
from collections import defaultdict
from pathlib import Path

from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import check_file, describe, photos_by_cell, the_source_file
from owcd.discovery.export.results import Results
from owcd.discovery.export.taxa import is_no_taxon
from owcd.discovery.table import Row
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes
from owcd.fileio.cells import header_words, name_key
from owcd.fileio.problems import summarise
from owcd.fileio.tables import encode_data_table, escape_cell, unescape_cell
from owcd.photos.label_formats import ecotaxa
from owcd.photos.label_formats.records import PERSON
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import open_sheet

CONFIDENCE, OWN_LABEL = "object_owcd_confidence", "object_owcd_label"
_ANNOTATION = "object_annotation_"
_OWN = (_ANNOTATION, "object_id", "img_file_name")  # which get EcoTaxa's spelling back
# They follow from the category. On an import, an old id would win over a new name.
_DERIVED = tuple(_ANNOTATION + name for name in ("category_id", "hierarchy", "parent_category"))
_VALIDATED, _DUBIOUS = ("validated", "v"), ("dubious", "d")
_TABLES = ("object_", "img_", "sample_", "acq_", "process_")  # its import takes no other column


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: CONFIDENCE.encode() in start)
    source, sheet_options = the_source_file(results, options, ecotaxa.FORMAT)
    index = PhotoIndex(results.images, results.photos)
    table, types = ecotaxa.read_table(
        source, open_sheet(source, index, sheet_options, verbatim=True)[0]
    )
    if sheet_options.path_column:
        table.photos = table.named(sheet_options.path_column, "--path-column")
    names = [table.name(at) for at in table.all]
    names = [
        own if (own := "_".join(header_words(name))).startswith(_OWN) else name for name in names
    ]
    if _DERIVED[0] in names and ecotaxa.CATEGORY not in names:
        raise OwcdError(f"{source} gives its categories by id alone. Export it with their names.")
    entries = [{name: row.cell(at) for at, name in enumerate(names)} for row in table.rows]

    # An object may have several images, and has one annotation. Several projects may share an
    # object_id, but not an objid.
    keys = [
        entry.get("objid") or entry.get("object_id") or str(at) for at, entry in enumerate(entries)
    ]
    items: dict[str, list[Row]] = defaultdict(list)
    photos = photos_by_cell(results, source, sheet_options)
    for key, row in zip(keys, table.rows, strict=True):
        if file := photos.get(unescape_cell(row.cell(table.photos))):
            items[key] += [item for item in results.by_file.get(file, ()) if item.label]
    best = {key: max(own, key=_rank) for key, own in items.items() if own}
    if not best:
        raise OwcdError(f"No row of {source} names a photo that has a label.")
    entries = [_annotated(entry, best.get(key)) for key, entry in zip(keys, entries, strict=True)]

    header = list(dict.fromkeys([*names, ecotaxa.CATEGORY, ecotaxa.STATUS, CONFIDENCE, OWN_LABEL]))
    header = [name for name in header if name and name not in _DERIVED]
    rows = [[entry.get(name, "") for name in header] for entry in entries]
    kinds = dict(zip(names, types.cells, strict=False)) if types else _types(header, rows)
    kinds[CONFIDENCE] = "[f]"
    types_row = [kinds.get(name) or "[t]" for name in header]
    content = encode_data_table([header, types_row, *rows], "\t")
    # Without the mark, EcoTaxa reads Latin-1.
    write_bytes(path, content if content.isascii() else codecs.BOM_UTF8 + content)

    listed = {item.file for own in items.values() for item in own}
    lacking = sorted({item.file for item in results.rows if item.label} - listed)
    problems = summarise("unlisted_photo", f"Photos left out, as {source.name} lacks them", lacking)
    headline = "Columns that EcoTaxa exports but does not import (delete them before an import)"
    problems += summarise(
        "foreign_columns", headline, [name for name in header if not name.startswith(_TABLES)]
    )
    return Written(describe(best.values(), path), problems)


def _rank(item: Row) -> tuple[bool, float]:
    return item.labelled_by == PERSON, item.confidence


def _annotated(entry: dict[str, str], item: Row | None) -> dict[str, str]:
    """What a person validated or doubted in EcoTaxa stays, unless one has said otherwise since."""
    if item is None:
        return entry
    is_given, status = item.labelled_by == PERSON, name_key(entry.get(ecotaxa.STATUS, ""))
    own = {OWN_LABEL: escape_cell(item.label), CONFIDENCE: "" if is_given else str(item.confidence)}
    is_same = name_key(unescape_cell(entry.get(ecotaxa.CATEGORY, ""))) == name_key(item.label)
    stays = is_same and status in _VALIDATED if is_given else status in (*_VALIDATED, *_DUBIOUS)
    if stays or (is_no_taxon(item.label) and not is_given):
        return entry | own
    cells = {name: cell for name, cell in entry.items() if not name.startswith(_ANNOTATION)} | own
    if is_no_taxon(item.label):  # at which the import would stop
        return cells
    return cells | {
        ecotaxa.CATEGORY: escape_cell(item.label),
        ecotaxa.STATUS: "validated" if is_given else "predicted",
    }


def _types(header: list[str], rows: list[list[str]]) -> dict[str, str]:
    """An export for analysis has no row of types, and an import needs one."""

    def is_measure(name: str, cells: set[str]) -> bool:
        try:
            numbers = list(map(float, cells - {""}))
        except ValueError:
            return False
        is_name = name.endswith(("_id", "objid", "_date", "_time")) or name.startswith(
            (_ANNOTATION, OWN_LABEL)
        )
        return bool(numbers) and not is_name

    columns = zip(header, map(set, zip(*rows, strict=True)), strict=True)
    return {name: "[f]" if is_measure(name, cells) else "[t]" for name, cells in columns}
