"""predictions.csv: the table as a file, and the labels that a person has typed into it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from owcd.discovery.edits import MOVED, Edit, Given, label_edits
from owcd.discovery.events import Event, events_of
from owcd.discovery.labels.spreadsheets import (
    Edited,
    Line,
    as_number,
    as_saved,
    path_in,
    read_predictions,
    undo_spreadsheet,
)
from owcd.discovery.store import tables
from owcd.discovery.store.tables import Cells, Version
from owcd.discovery.table import Row, Table
from owcd.errors import OwcdError
from owcd.fileio.cells import is_error_cell, name_key, tidy
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.tables import encode_csv
from owcd.photos.capture import clock_text
from owcd.photos.class_names import stands_for_none
from owcd.photos.occasions import Occasions

COLUMNS = ("path", "label", "kind", "confidence", "unsure", "group", "note", "box")
SURVEY_COLUMNS = ("site", "time", "event")

Lines = list[tuple[str, Line]]  # each with the path of its photo


class Typed(NamedTuple):
    """What a person has changed in predictions.csv."""

    edits: list[Edit]
    problems: list[Problem]
    losses: list[str]  # what writing the file anew would lose
    version: Version  # the rows, with those labels in them


def encode_predictions(
    rows: Sequence[Row],
    occasions: Occasions,
    find_events: Callable[[], list[Event]],
    has_boxes: bool,
) -> bytes:
    """Only a table of boxes has the column ``box``, and only a survey's the `SURVEY_COLUMNS`."""
    header: Sequence[str] = COLUMNS if has_boxes else COLUMNS[:-1]
    if is_survey := occasions.are_of_a_survey:
        header = (*header, *SURVEY_COLUMNS)
    events = find_events() if is_survey else []
    event_of = {(row.path, row.label): event.id for event in events for row in event.rows}

    def cells(row: Row) -> list[object]:
        line = row._asdict()
        line |= {"path": row.file, "unsure": str(row.unsure).lower(), "box": row.box or ""}
        if is_survey and (occasion := occasions.by_file.get(row.file)):
            line |= {"site": occasion.site, "time": clock_text(occasion.time)}
            line["event"] = event_of.get((row.path, row.label), "")
        return [line.get(column, "") for column in header]

    return encode_csv(header, map(cells, rows))


def hand_out(table: Table, folder: Path) -> tuple[bytes, Path]:
    """Return the file, and the record by which a person's changes to it will be told."""
    content = encode_predictions(
        table.rows,
        table.catalogue.occasions,
        lambda: events_of(table),
        has_boxes=bool(table.catalogue.boxes),
    )
    return content, tables.note_version(folder, content, _version_of(table))


def _version_of(table: Table) -> Version:
    ids = {path: each.id for path, each in table.catalogue.aside.items()}
    ids |= dict(zip(table.catalogue.paths, table.catalogue.ids, strict=True))
    return {
        row.path: Cells(ids.get(row.path, ""), row.label, row.confidence, row.note)
        for row in table.rows
    }


def read_typed(path: Path, table: Table, encoding: str | None, is_finished: bool) -> Typed:
    """In a folder that has no record of its tables but ``is_finished``, ours stands in."""
    sheet, versions = read_predictions(path, encoding), tables.read_versions(path.parent)
    if not versions and not (is_finished and table.has_model):
        return Typed([], [], ["there is no record to tell your changes by"], {})
    version, lines, losses = _closest(sheet, versions or [_version_of(table)])
    spelling = str if table.settings.keep_case else name_key
    labels: dict[str, str] = {}
    for photo, line in lines:
        written = version[photo]
        label = undo_spreadsheet(tidy(line["label"]), written.label, encoding)
        if spelling(label) == spelling(written.label):
            continue
        label = "" if stands_for_none(label) else label
        if is_error_cell(label) or not written.id:
            losses.append(f"{photo} cannot take the label {label}")
        elif labels.setdefault(photo, label) != label:
            raise OwcdError(f"{path} lists {photo} twice, as '{labels[photo]}' and '{label}'.")
    # In another run's table, or one sorted by a single column, guesses would pass for edits.
    if labels and _other_confidences(version, lines) > max(10, len(lines) / 10):
        raise OwcdError(
            f"{path} is not a table that this folder has lately written: its confidences are "
            "others. Move it away. With --labels, its rows of the kind 'given' count as yours."
        )
    # A column named "site" in a table without events is the user's own.
    is_survey = all({*SURVEY_COLUMNS} <= line.keys() for _, line in sheet.lines[:1])
    ours = (*COLUMNS, *SURVEY_COLUMNS) if is_survey else COLUMNS
    losses += sheet.losses(ours, typed="".join(labels.values()))
    notes = [(line["note"], version[photo].note) for photo, line in lines if line.get("note")]
    if any(note not in as_saved(written, encoding) for note, written in notes):
        losses.append("it has notes of your own")

    given = {
        (photo, version[photo].id): table.parse(label)._replace(basis=MOVED)
        if label
        else Given(basis=MOVED)
        for photo, label in labels.items()
    }
    changes = [
        f"{photo} ({label or 'none'}, not {version[photo].label or 'none'})"
        for photo, label in labels.items()
    ]
    taken = {photo: version[photo]._replace(label=label) for photo, label in labels.items()}
    return Typed(
        edits=label_edits(given, table.members),
        problems=summarise("typed_labels", f"Labels taken from {path.name}", changes),
        losses=losses,
        version={**version, **taken},
    )


def _closest(sheet: Edited, versions: list[Version]) -> tuple[Version, Lines, list[str]]:
    """Return the version that the file began as, its lines, and which of them fit no photo."""
    fewest = float("inf")
    for version in versions:
        lines, strays = _match(sheet, version)
        changes = sum(line["label"] != version[photo].label for photo, line in lines)
        changes += _other_confidences(version, lines) + len(strays)
        # One label that is typed back to what it once was does not make the file an older one.
        if changes < fewest - 1:
            fewest, closest = changes, (version, lines, strays)
    return closest


def _match(sheet: Edited, version: Version) -> tuple[Lines, list[str]]:
    spellings: dict[str, set[str]] = {}
    for photo in version:
        written = photo.encode(errors="backslashreplace").decode().lstrip()
        for each in as_saved(written, sheet.encoding):
            spellings.setdefault(each, set()).add(photo)
    lines, strays = [], []
    for number, line in sheet.lines:
        cell = path_in(line)
        photos = {cell} if cell in version else spellings.get(cell.lstrip(), set())
        if len(photos) == 1:
            lines.append((min(photos), line))
        elif tidy(line["label"]):
            strays.append(f"row {number} names no one photo")
    return lines, strays


def _other_confidences(version: Version, lines: Lines) -> int:
    """Count the rows with their label as written and another confidence, other than by rounding."""
    count = 0
    for photo, line in lines:
        cell, written = line.get("confidence", "").strip(), version[photo]
        if line["label"] == written.label and (value := as_number(cell)) is not None:
            decimals = len(cell.replace(",", ".").partition(".")[2])
            count += 0 <= value <= 1 and abs(value - written.confidence) > 0.51 / 10**decimals
    return count
