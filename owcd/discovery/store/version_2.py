"""Read a discovery folder of version 2, which had one flat record, and doubts in its table."""

from collections import defaultdict
from typing import Any

import numpy as np

from owcd.discovery.edits.decisions import outcomes
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.labels.sheets import CLASS_FOLDERS
from owcd.discovery.store.version_1 import Stored, read_table
from owcd.encoders.names import MOST_TRIED
from owcd.fileio.cells import name_key
from owcd.photos.regions import file_of

_SAME_NAMES = {
    "settings": (
        *("method", "classes", "max_classes", "seed", "find_bursts", "keep_case", "names"),
        *("trust_checks", "encoding", "command"),
    ),
    "catalogue": ("images", "away", "unreadable", "times", "labels_from", "problems"),
    "grouping": ("fingerprint", "groups", "members", "bursts"),
    "checks": ("trust", "guesses"),
}


def upgrade_version_2(stored: Stored) -> Stored:
    if not stored.fields:
        return stored
    old: dict[str, Any] = defaultdict(lambda: None, stored.fields)
    ledger, arrays = Ledger(stored.entries or ()), stored.arrays
    new: dict[str, Any] = {
        part: {name: old[name] for name in names if name in old}
        for part, names in _SAME_NAMES.items()
    }
    photos = sorted(old["files"], key=lambda photo: photo[1])
    encoder = old["encoder"], old["image_size"], old["encoder_id"]
    new["settings"]["encoder"] = *encoder, old["precision"] or "float32", old["frame"] or "centre"
    new["grouping"] |= {"count": old["fitted_count"], "most": old["fitted_most"]}
    options = [old[name] for name in ("encoder_id", "method", "classes", "max_classes", "seed")]
    new["grouping"]["start"] = [], {}, [*options, old["find_bursts"] is not False]
    new["catalogue"] |= {
        "photos": photos,
        "batches": [(batch["date"], batch["photos"]) for batch in old["batches"] or ()],
        "sheets": [_sheet(old, link) for link in old["origins"] or ()],
        "sheet_rows": defaultdict(list),
        "encoder_choice": (chosen := old["selection"]) and [*chosen.values(), MOST_TRIED],
    }
    for (path, photo), given in ledger.sheet_labels.items():
        if given.sheet != CLASS_FOLDERS:
            row = file_of(path), name_key(given.text), photo
            new["catalogue"]["sheet_rows"][given.sheet].append(row)
    if boxes := old["boxes"]:
        chosen = boxes["file"], boxes["confidence"], boxes["orientation"]
        new["catalogue"]["boxes"] = *chosen, old["aside"], old["box_confidences"] or {}
    new["checks"]["stamps"] = {"guesses": (old["guesses"] or {}).pop("stamp", "")}
    if "model.membership" in arrays:
        new["checks"]["positions"] = "positions"
        new["checks"]["stamps"]["positions"] = old["map_fingerprint"] or ""
        new["checks"]["stamps"]["trust"] = old["fingerprint"] if old["trust"] else ""
        arrays = arrays | _marks(stored, ledger, [photo[0] for photo in photos])
        new["model"] = {
            "known": old["known"],
            "ids": old["photos"],
            "taught": old["taught"],
            "arrays": {name[6:]: name for name in arrays if name.startswith("model.")},
            "marks": ["fits_no_class", "rival"] if "rival" in arrays else None,
        }
    return stored._replace(fields=new, arrays=arrays)


def _sheet(old: dict[str, Any], link: str) -> tuple[Any, ...]:
    sheet = (old["sheets"] or {}).get(link, {"file": link, "format": "", "options": {}})
    options = {name: value for name, value in sheet["options"].items() if value}
    origins = [old["origins"][link].get(kind, {}) for kind in ("sequences", "sites", "times")]
    return (link, sheet["file"]), sheet["format"], options, origins


def _marks(stored: Stored, ledger: Ledger, paths: list[str]) -> dict[str, np.ndarray]:
    """Take the doubts from the table's notes, if all are there, so as to need no features."""
    notes = {path: row.get("note") for path, row in read_table(stored.folder).items()}
    found = [notes.get(path) for path in paths]
    if not stored.is_finished or None in found:
        return {}
    classes = outcomes(stored.fields["known"], stored.fields["groups"], ledger.decisions)
    rivals = {
        f"looks like {each.pile.label or 'a discarded group'}": column
        for column, each in enumerate(classes)
    }
    return {
        "fits_no_class": np.array([str(note).endswith("fits no class") for note in found]),
        "rival": np.array([rivals.get(str(note), -1) for note in found]),
    }
