"""What the writers of single files share."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from owcd.discovery.folders import OUTPUT_FILES
from owcd.discovery.formats import ExportOptions
from owcd.discovery.labelled import Item, Labelled
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_text
from owcd.fileio.problems import count_of
from owcd.photos.label_formats.records import PERSON
from owcd.photos.photo_table import SheetOptions

_START_BYTES = 100_000


def check_file(
    path: Path, labelled: Labelled, options: ExportOptions, is_ours: Callable[[bytes], bool]
) -> None:
    """Refuse to replace anything but an earlier export of the kind, which its start shows."""
    advice = "Choose another name with -o."
    if path.is_dir():
        raise OwcdError(f"{path} is a folder, and this format is one file. {advice}")
    inputs = [*options.sheets, *(sheet for sheet, _ in labelled.sheets()), labelled.source]
    inputs += [labelled.source / name for name in OUTPUT_FILES]
    inputs += [labelled.source / link for link in (labelled.memory.boxes or {}).get("file", ())]
    if path.resolve() in {each.resolve() for each in inputs}:
        raise OwcdError(f"{path} is one of the files that the results rest on. {advice}")
    if path.exists():
        with path.open("rb") as stream:
            start = stream.read(_START_BYTES)
        if start and not is_ours(start):
            raise OwcdError(f"{path} exists, and is no earlier export of this kind. {advice}")


def source_files(
    labelled: Labelled, options: ExportOptions, format: str | None
) -> list[tuple[Path, SheetOptions]]:
    """Return the files of labels that an export builds on."""
    given = [(path, SheetOptions(encoding=labelled.encoding)) for path in options.sheets]
    found = given or labelled.sheets(format)
    for path, _ in found:
        if not path.exists():
            raise OwcdError(f"There is no {path}. Say with --labels where that file is now.")
    return found


def the_source_file(
    labelled: Labelled, options: ExportOptions, format: str
) -> tuple[Path, SheetOptions]:
    found = source_files(labelled, options, format)
    if len(found) != 1:
        raise OwcdError(
            f"This export fills in one {format} file, but the labels of {labelled.source} came "
            f"from {len(found) or 'none'}. Give one with --labels."
        )
    return found[0]


def write_plain_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def clock_text(seconds: float) -> str:
    """Undo `owcd.photos.capture.seconds_of`."""
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat(" ", "seconds")


def describe(items: Iterable[Item], path: Path) -> str:
    sources = [item.labelled_by for item in items if item.label]
    return (
        f"Wrote {path}: {count_of(len(sources), 'label')}, {sources.count(PERSON):,} of them a "
        "person's."
    )
