"""Read a discovery folder of version 1, in which model.npz held the user's decisions too.

That version kept no paths and no labels beside the model, so they come from its output files.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.discovery.edits import Entry, Given, Identify, decision_edits, label_edits
from owcd.discovery.edits.decisions import Decision, outcomes
from owcd.discovery.labels.spreadsheets import Line, path_in, read_predictions
from owcd.discovery.store.state import DIGITS, Photo
from owcd.encoders.cards import AS_DINO
from owcd.errors import OwcdError
from owcd.photos.images import content_hash

EARLIER_SHEETS = "the sheets of an earlier run"


class Stored(NamedTuple):
    """The content of a discovery folder."""

    folder: Path
    fields: dict[str, Any]  # as JSON holds them, with each array by its name
    arrays: dict[str, np.ndarray]
    entries: list[Entry] | None  # None if there is no log
    is_finished: bool  # whether the output files show all that is stored


def upgrade_version_1(stored: Stored) -> Stored:
    fields, folder = dict(stored.fields), stored.folder
    summary = _read_summary(folder)
    table = read_table(folder)
    classes = stored.arrays["model.membership"].argmax(axis=1).tolist()
    files, labels = _from_report(folder, fields, classes) or _from_table(folder, fields, table)
    history = [
        {group: Decision(*decision) for group, decision in past.items()}
        for past in fields.pop("history")
    ]

    # The next run knows these labels for its own if it describes its sheets in the same words.
    sheet, members = summary.get("labels_from") or EARLIER_SHEETS, fields["members"]
    given = {key: Given.parse(name, members, sheet) for key, name in labels.items()}
    entries: list[Entry] = [
        [Identify(fields.pop("identity")), *label_edits(given, members)],
        *map(decision_edits, history, history[1:], [members] * len(history)),
    ]
    if fields["encoder"].startswith("timm/"):  # version 1 loaded any ViT as if it were DINO's
        fields["encoder"] = AS_DINO + fields["encoder"]
    fields.update(
        files=files,
        taught=[(photo, name) for (_, photo), name in labels.items()],
        unreadable={
            path: row.get("note", "") for path, row in table.items() if row["kind"] == "unreadable"
        },
        method=summary.get("method", "auto"),
        classes=summary.get("num_classes") if summary.get("count_given") else None,
        seed=summary.get("seed", 0),
        trust_checks=fields["trust"] is not None or not labels,
        keep_case=len({name.casefold() for name in fields["known"]}) < len(fields["known"]),
        labels_from=summary.get("labels_from", ""),
        problems=summary.get("problems", []),
    )
    # A run that was killed after it had saved its model left the tables of the run before.
    named = outcomes(fields["known"], fields["groups"], history[-1])
    sizes = np.unique([named[index].pile.label for index in classes], return_counts=True)
    counts = {str(label): int(size) for label, size in zip(*sizes, strict=True) if label}
    is_finished = stored.is_finished and summary.get("classes", counts) == counts
    return Stored(folder, fields, stored.arrays, stored.entries or entries, is_finished)


Found = tuple[list[Photo], dict[tuple[str, str], str]]  # the photos, and the given labels


def _from_report(folder: Path, fields: dict[str, Any], classes: list[int]) -> Found | None:
    """The report lists the paths in the order of the model's rows, whatever happened to them."""
    try:
        page = (folder / "report.html").read_text("utf-8")
        listed = json.loads(re.findall(r'<script id="data"[^>]*>([^<]*)<', page)[0])["photos"]
        if listed["class"] != classes:
            return None
        rows = list(zip(listed["path"], fields["photos"], classes, listed["given"], strict=True))
        labels = {(path, photo): fields["known"][index] for path, photo, index, on in rows if on}
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return [Photo(path, photo, photo, "") for path, photo, _, _ in rows], labels


def _from_table(folder: Path, fields: dict[str, Any], table: dict[str, Line]) -> Found:
    """Without the report, only the files that are unchanged and in their place can be known."""
    roots = [folder / link for link in fields["images"] if (folder / link).is_dir()]
    files, labels, rows = [], {}, set(fields["photos"])
    for row in table.values() if roots else ():
        with suppress(OwcdError):
            photo = content_hash(roots[0] / row["path"])[:DIGITS]
            if photo in rows:
                files.append(Photo(row["path"], photo, photo, ""))
                if row["kind"] == "given":
                    labels[row["path"], photo] = row["label"]
            elif row["kind"] != "unreadable":
                files.append(Photo(row["path"], photo, content="unknown", pixels=""))
    return files, labels


def _read_summary(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def read_table(folder: Path) -> dict[str, Line]:
    """Return what can be read of predictions.csv, by path."""
    with suppress(OwcdError):
        lines = read_predictions(folder / "predictions.csv").lines
        return {path_in(row): {"kind": "", **row} for _, row in lines}
    return {}
