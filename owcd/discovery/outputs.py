"""Write the files that people read: the two tables, the summary and the report."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from owcd.discovery.groups_file import COLUMNS, GROUPS_FILE, needs_keeping
from owcd.discovery.memory import Memory
from owcd.discovery.predictions import Prediction, aside_rows, encode_predictions, unreadable_rows
from owcd.discovery.report import write_report
from owcd.discovery.results import Results, group_rows
from owcd.discovery.written_tables import Cells, Version, note_in_place, note_version
from owcd.fileio.atomic import atomic_write, write_bytes, write_json
from owcd.fileio.tables import write_csv


def write_groups(
    folder: Path, results: Results, memory: Memory, say: Callable[[str], None]
) -> None:
    """Write groups.csv, whose edits must be in the log by now."""
    path = folder / GROUPS_FILE
    if path.exists() and (reason := needs_keeping(path, memory.encoding)):
        copy = folder / f"groups-{memory.run}.csv"
        with path.open("rb") as original, atomic_write(copy) as stream:
            shutil.copyfileobj(original, stream)
        say(f"Your groups.csv is kept as {copy}, since {reason}.")
    write_csv(path, COLUMNS, group_rows(results, memory), for_editing=True)


def write_table(folder: Path, results: Results, memory: Memory) -> None:
    content = encode_predictions(_all_rows(results, memory))
    record = note_version(folder, content, version_of(results, memory))
    write_bytes(folder / "predictions.csv", content)
    note_in_place(record)


def version_of(results: Results, memory: Memory) -> Version:
    ids = dict(memory.photo_keys)
    return {
        row.path: Cells(ids.get(row.path, ""), row.label, row.confidence, row.note)
        for row in _all_rows(results, memory)
    }


def _all_rows(results: Results, memory: Memory) -> list[Prediction]:
    return results.predictions + unreadable_rows(memory.unreadable) + aside_rows(memory.aside)


def write_results(
    folder: Path, results: Results, memory: Memory, summary: dict[str, Any], root: Path
) -> None:
    write_table(folder, results, memory)
    write_json(folder / "summary.json", summary)
    write_report(folder / "report.html", results, memory, summary, root, memory.command)
