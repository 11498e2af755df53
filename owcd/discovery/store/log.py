"""edits.jsonl: one line for each entry. Lines are added, and never changed."""

import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from owcd.discovery.edits import Edit, Entry
from owcd.discovery.store.format import FORMAT
from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write, cannot_write

LOG_FILE = "edits.jsonl"
_TYPES = {kind.__name__.lower(): kind for kind in get_args(Edit)}


def read_log(path: Path) -> list[Entry]:
    """Return the entries. A last line that a kill has cut short was never confirmed: it is none."""
    *whole, rest = path.read_bytes().split(b"\n")
    entries = []
    for number, line in enumerate(whole, 1):
        if not line.strip():
            continue
        record = _parse(line)
        if record is None:
            raise OwcdError(
                f"{path} is damaged in line {number}. Restore the file, or delete that line and "
                "lose the edit that it held."
            )
        entries.append(_entry(record, path))
    if (record := _parse(rest)) is not None:  # an editor may drop the last line break
        entries.append(_entry(record, path))
    return entries


def create_log(path: Path, entries: Iterable[Entry]) -> None:
    with atomic_write(path) as stream:
        stream.writelines(_line(entry) for entry in entries)


def append_entry(path: Path, entry: Entry) -> None:
    """Add ``entry``. It is on the disk when this returns, and not in the log if this raises."""
    if not path.exists():
        return create_log(path, [entry])
    try:
        with path.open("r+b", buffering=0) as stream:
            end = _mend_ending(stream)
            try:
                rest = memoryview(_line(entry))
                while rest:
                    rest = rest[stream.write(rest) :]
                os.fsync(stream.fileno())
            except BaseException:
                with suppress(OSError):
                    stream.truncate(end)
                raise
    except OSError as error:
        raise cannot_write(path, error) from error


def _mend_ending(stream: Any) -> int:
    """Leave the file ending in a whole line, and return its length, where the stream now stands."""
    length = stream.seek(0, os.SEEK_END)
    stream.seek(max(length - 1, 0))
    if stream.read(1) not in (b"\n", b""):
        stream.seek(0)
        rest = stream.read().rpartition(b"\n")[2]
        if _parse(rest) is None:
            stream.truncate(length - len(rest))
        else:
            stream.write(b"\n")
    return int(stream.seek(0, os.SEEK_END))


def _line(entry: Entry) -> bytes:
    edits = [{"type": type(edit).__name__.lower(), **vars(edit)} for edit in entry]
    time = datetime.now(UTC).isoformat(timespec="seconds")
    record = {"version": FORMAT.version, "time": time, "edits": edits, "check": _check(edits)}
    return json.dumps(record).encode() + b"\n"


def _check(edits: Any) -> int:
    return zlib.crc32(json.dumps(edits).encode())


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
        return record if record["check"] == _check(record["edits"]) else None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def _entry(record: dict[str, Any], path: Path) -> Entry:
    FORMAT.check(record.get("version"), path)
    try:
        return [_TYPES[edit.pop("type")](**edit) for edit in record["edits"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise OwcdError(f"{path} holds an edit that this owcd does not know: {error}.") from error
