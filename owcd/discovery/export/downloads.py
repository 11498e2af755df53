"""The tables that the review page hands out."""

from pathlib import Path

from owcd.discovery.export import ExportOptions
from owcd.discovery.export.counts import count_table
from owcd.discovery.export.results import results_of
from owcd.discovery.labels.predictions_file import encode_predictions, version_of
from owcd.discovery.store.claims import PREDICTIONS_FILE
from owcd.discovery.store.tables import note_version
from owcd.discovery.table import Table
from owcd.fileio.tables import encode_csv


def encode_download(
    name: str, table: Table, folder: Path, images: Path, batch: int | None
) -> bytes:
    """A ``batch`` limits counts.csv and labels.csv to the photos that were added at one time."""
    if name == PREDICTIONS_FILE:
        content = encode_predictions(table.rows)
        note_version(folder, content, version_of(table))  # it may come back with labels in it
        return content
    rows = [
        row for row, is_in in zip(table.sorted_rows, table.in_batch(batch), strict=True) if is_in
    ]
    if name == "labels.csv":
        header = ("path", "label", "box") if table.catalogue.boxes else ("path", "label")
        lines = [(row.file, row.label, str(row.box)) for row in sorted(rows) if row.kind == "given"]
        return encode_csv(header, (line[: len(header)] for line in lines))
    results = results_of(table, folder, images)
    if batch is not None:
        results.rows = sorted({*results.rows} & {*rows})
    return count_table(results, ExportOptions(), batch)[0]
