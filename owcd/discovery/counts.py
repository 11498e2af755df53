"""Small tables of a project as it stands: each class's count, and the user's own labels."""

from typing import Any

from owcd.discovery.audit import audit_figures
from owcd.discovery.browsing import tallies
from owcd.discovery.standing import Standing
from owcd.photos.regions import file_of, split_box

COUNT_COLUMNS = ("label", "photos", "labelled_by_you", "bursts")
AUDIT_COLUMNS = ("audited_photos", "audited_low", "audited_high", "note")

Table = tuple[tuple[str, ...], list[list[Any]]]  # the header, and the rows


def count_table(standing: Standing, batch: int | None = None) -> Table:
    """Count each label's photos or boxes. An audit of the same ones adds its corrected counts."""
    header, rows = _counts(standing, batch)
    if standing.memory.boxes:
        header = tuple(column.replace("photos", "boxes") for column in header)
    return header, rows


def _counts(standing: Standing, batch: int | None) -> Table:
    counted = {
        tally.pile.label: [tally.photos, tally.given, tally.bursts]
        for tally in tallies(standing, batch)
        if tally.photos and tally.pile.label
    }
    audit = audit_figures(standing)
    if audit is None or audit["batch"] != batch:
        return COUNT_COLUMNS, [[label, *counts] for label, counts in counted.items()]
    rows = []
    for label in {**counted, **audit["counts"]}:
        corrected = [round(end) for end in audit["counts"].get(label, ())] or ["", "", ""]
        rows.append([label, *counted.get(label, [0, 0, 0]), *corrected, audit["outdated"] or ""])
    return COUNT_COLUMNS + AUDIT_COLUMNS, rows


def label_table(standing: Standing, batch: int | None = None) -> Table:
    """List the labels that the user gave or confirmed, as a sheet that `owcd discover` reads."""
    in_batch, row_of = standing.in_batch(batch), standing.sorting.row_of
    piles = {path: standing.pile_of(given) for path, given in sorted(standing.given.items())}
    header = ("path", "label", "box") if standing.memory.boxes else ("path", "label")
    return header, [
        [file_of(path), pile.label, str(split_box(path)[1])][: len(header)]
        for path, pile in piles.items()
        if pile.label and in_batch[row_of[path]]
    ]
