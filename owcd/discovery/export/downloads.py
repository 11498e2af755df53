"""The tables that the review page hands out."""

from itertools import compress

from owcd.discovery.export import ExportOptions
from owcd.discovery.export.counts import count_table
from owcd.discovery.export.results import results_of
from owcd.discovery.labels.predictions_file import hand_out
from owcd.discovery.store.folder import Folder
from owcd.fileio.tables import encode_csv


def encode_download(name: str, folder: Folder, batch: int | None) -> bytes:
    """A ``batch`` limits counts.csv and labels.csv to the photos that were added at one time."""
    table = folder.table
    if name == "predictions.csv":
        return hand_out(table, folder.path)[0]
    rows = sorted(compress(table.sorted_rows, table.in_batch(batch)))
    if name == "labels.csv":
        header = ("path", "label", "box") if table.catalogue.boxes else ("path", "label")
        rows = table.rows if batch is None else rows
        lines = [(row.file, row.label, str(row.box or "")) for row in rows if row.kind == "given"]
        return encode_csv(header, (line[: len(header)] for line in lines))
    results = results_of(folder)
    if batch is not None:
        paths = {row.path for row in rows}
        files = {row.file for row in rows}
        results.rows = [row for row in results.rows if row.path in paths or row.path in files]
    return count_table(results, ExportOptions(), batch)[0]
