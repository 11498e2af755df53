"""A record of the last few versions of predictions.csv, against which a person's changes show.

One version would not do: a spreadsheet may have held the file open during a run, and then saves
the version before it, whose other labels are no one's edits.
"""

import gzip
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from owcd.fileio.atomic import write_bytes

VERSIONS_KEPT = 8
_START = ".owcd-table-"
_ELSEWHERE = ".elsewhere"  # ends the name of a version that is not known to be in the folder


class Cells(NamedTuple):
    """A row as it was written."""

    id: str  # empty where the row cannot take a label
    label: str
    confidence: float
    note: str


Version = Mapping[str, Cells]  # by path


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def note_version(folder: Path, content: bytes, rows: Version) -> Path:
    """Record a table that is handed out. Call `note_in_place` once it is the folder's own."""
    records = _records(folder)
    number = max((int(path.stem.split("-")[2]) for path in records), default=0) + 1
    record = folder / f"{_START}{number:09}-{digest_of(content)}{_ELSEWHERE}"
    write_bytes(record, gzip.compress(json.dumps(rows).encode(), compresslevel=1))
    for path in records[VERSIONS_KEPT:]:
        path.unlink()
    return record


def note_in_place(record: Path) -> None:
    record.replace(record.with_suffix(".gz"))


def is_unchanged(folder: Path, content: bytes) -> bool:
    """Tell whether the folder's table is as it was last written or read, or is a fresh copy."""
    records = _records(folder)
    current = records[:1] + [path for path in records if path.suffix == _ELSEWHERE]
    return any(path.stem.endswith(digest_of(content)) for path in current)


def read_versions(folder: Path) -> list[Version]:
    versions: list[Version] = []
    for path in _records(folder):
        with suppress(OSError, EOFError, ValueError):  # a damaged record is as good as none
            rows = json.loads(gzip.decompress(path.read_bytes()))
            versions.append({photo: Cells(*cells) for photo, cells in rows.items()})
    return versions


def _records(folder: Path) -> list[Path]:
    """Return the version that was last in place, and then the others from the latest back."""
    records = sorted(folder.glob(f"{_START}[0-9]*-*"), reverse=True)
    in_place = [path for path in records if path.suffix != _ELSEWHERE][:1]
    return in_place + [path for path in records if path not in in_place]
