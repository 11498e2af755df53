"""Find the labels that a person has typed into predictions.csv."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from owcd.discovery import written_tables
from owcd.discovery.edits import PhotoKey
from owcd.discovery.spreadsheets import Edited, as_number, as_saved, read_edited, undo_spreadsheet
from owcd.discovery.written_tables import Version
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.sheets import is_error_cell, name_key, tidy
from owcd.photos.photo_table import looks_like_photo
from owcd.photos.regions import join_box

PREDICTIONS_FILE = "predictions.csv"
COLUMNS = ("path", "label", "kind", "confidence", "unsure", "group", "note", "box")

Line = dict[str, str]  # a row's cells by column


class Typed(NamedTuple):
    """What a person has changed in the table."""

    labels: dict[PhotoKey, str]  # empty where the cell was cleared
    problems: list[Problem]
    content: bytes
    version: Version  # the rows, with those labels in them
    copy: Path | None  # where to keep the file, if writing it anew would lose something

    def note_as_taken(self, folder: Path) -> None:
        if self.copy:
            write_bytes(self.copy, self.content)
        if self.version:
            record = written_tables.note_version(folder, self.content, self.version)
            written_tables.note_in_place(record)


def read_typed(
    folder: Path, encoding: str | None, keep_case: bool, published: Callable[[], Version]
) -> Typed | None:
    """Return None if the table is unchanged. ``published`` stands in for a missing record."""
    path = folder / PREDICTIONS_FILE
    content = path.read_bytes() if path.exists() else b""
    if not content or written_tables.is_unchanged(folder, content):
        return None
    table = read_predictions(path, encoding)
    version, lines, losses = _closest_version(folder, table, published)
    _require_own(path, version, lines)
    spelling = str if keep_case else name_key
    labels: dict[str, str] = {}
    for photo, line in lines:
        written = version[photo]
        label = undo_spreadsheet(tidy(line["label"]), written.label, encoding)
        if spelling(label) == spelling(written.label):
            continue
        if is_error_cell(label) or not written.id:
            losses.append(f"{photo} cannot take the label {label}")
        elif labels.setdefault(photo, label) != label:
            raise OwcdError(f"{path} lists {photo} twice, as '{labels[photo]}' and '{label}'.")
    losses += table.losses(COLUMNS, typed="".join(labels.values()))
    notes = [(line["note"], version[photo].note) for photo, line in lines if line.get("note")]
    if any(note not in as_saved(written, encoding) for note, written in notes):
        losses.append("it has notes of your own")

    copy = path.with_stem(f"predictions-{written_tables.digest_of(content)[:8]}")
    changes = [
        f"{photo} ({label or 'none'}, not {version[photo].label or 'none'})"
        for photo, label in labels.items()
    ]
    problems = summarise("typed_labels", f"Labels taken from {path.name}", changes)
    problems += summarise("kept_table", f"Your {path.name} is kept as {copy}, since", losses)
    taken = {photo: version[photo]._replace(label=label) for photo, label in labels.items()}
    return Typed(
        labels={(photo, version[photo].id): label for photo, label in labels.items()},
        problems=problems,
        content=content,
        version={**version, **taken},
        copy=copy if losses else None,
    )


def read_predictions(path: Path, encoding: str | None = None) -> Edited:
    return read_edited(path, ("path", "label"), looks_like_photo, encoding)


def _closest_version(
    folder: Path, table: Edited, published: Callable[[], Version]
) -> tuple[Version, list[tuple[str, Line]], list[str]]:
    """Return the version that the file began as, its lines by photo, and what fits no photo."""
    best = None
    for version in list(written_tables.read_versions(folder)) or [published()]:
        lines, strays = _match(table, version)
        changes = sum(line["label"] != version[photo].label for photo, line in lines)
        changes += _other_confidences(version, lines) + len(strays)
        # One label that is typed back to what it once was does not make the file an older one.
        if best is None or changes < best[0] - 1:
            best = changes, version, lines, strays
    assert best is not None
    _, version, lines, strays = best
    return version, lines, strays if version else ["there is no record of how it was written"]


def _match(table: Edited, version: Version) -> tuple[list[tuple[str, Line]], list[str]]:
    """Pair lines with photos, and say which lines have a label and no photo."""
    spellings: dict[str, set[str]] = {}
    for photo in version:
        written = photo.encode(errors="backslashreplace").decode().lstrip()
        for each in as_saved(written, table.encoding):
            spellings.setdefault(each, set()).add(photo)
    lines, strays = [], []
    for number, line in table.lines:
        cell = join_box(line["path"], tidy(line.get("box", "")))
        photos = {cell} if cell in version else spellings.get(cell.lstrip(), set())
        if len(photos) == 1:
            lines.append((min(photos), line))
        elif tidy(line["label"]):
            strays.append(f"row {number} names no one photo")
    return lines, strays


def _other_confidences(version: Version, lines: list[tuple[str, Line]]) -> int:
    """Count the rows with their label as written and another confidence, other than by rounding."""
    count = 0
    for photo, line in lines:
        cell, written = line.get("confidence", ""), version[photo]
        if line["label"] == written.label and (value := as_number(cell)) is not None:
            decimals = len(re.sub(r"^\d*[.,]?", "", cell.strip()))
            count += 0 <= value <= 1 and abs(value - written.confidence) > 0.51 / 10**decimals
    return count


def _require_own(path: Path, version: Version, lines: list[tuple[str, Line]]) -> None:
    """In another run's table, or one sorted by a single column, guesses would pass for edits."""
    has_changes = any(line["label"] != version[photo].label for photo, line in lines)
    if has_changes and _other_confidences(version, lines) > max(10, len(lines) / 10):
        raise OwcdError(
            f"{path} is not a table that this folder has lately written: its confidences are "
            "others. Move it away. To have its labels count as yours, give it with --labels."
        )
