"""The embedding cache: one SQLite file, so that a kill loses nothing but the batch in hand."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from owcd.errors import OwcdError
from owcd.fileio.formats import Format

# An upgrade gets the open database, and must set its user_version.
FORMAT = Format("embedding cache")
FORMAT_VERSION = FORMAT.version
FILE_NAME = "embeddings.sqlite"
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS features (
    encoder TEXT, content TEXT, view INTEGER, vector BLOB, UNIQUE (encoder, content, view)
);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT);
PRAGMA user_version = {FORMAT_VERSION};
"""
# FAT keeps times to two seconds: a file that young could change again and keep its stamp.
_SETTLING_SECONDS = 3


def file_stamp(path: Path) -> str | None:
    """Return what changes whenever the file does, or None if that cannot be relied on."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if abs(time.time() - max(status.st_mtime, status.st_ctime)) < _SETTLING_SECONDS:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


class Cache:
    """Features by encoder, file content and view; and the hashes of files seen before."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.new_hashes: list[tuple[bytes, str, str]] = []

    def features(self, encoder: str, content: str) -> dict[int, np.ndarray]:
        """Return the stored vectors by view, where view 0 is the plain image."""
        rows = self.database.execute(
            "SELECT view, vector FROM features WHERE encoder = ? AND content = ?",
            (encoder, content),
        )
        return {view: np.frombuffer(vector, "<f4") for view, vector in rows}

    def add_features(self, encoder: str, rows: Iterable[tuple[str, int, np.ndarray]]) -> None:
        """Store (content, view, vector) rows for good."""
        values = [(encoder, *key, vector.astype("<f4").tobytes()) for *key, vector in rows]
        with self.database:
            self.database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)", values)
            self.database.executemany("REPLACE INTO files VALUES (?, ?, ?)", self.new_hashes)
        self.new_hashes.clear()

    def known_hash(self, path: Path, stamp: str | None) -> str | None:
        """Return an unchanged file's hash, which spares a rerun from reading it."""
        rows = self.database.execute(
            "SELECT content FROM files WHERE path = ? AND stamp = ?", (_key(path), stamp)
        ).fetchall()
        return rows[0][0] if rows else None

    def add_hash(self, path: Path, stamp: str | None, content: str) -> None:
        if stamp is not None:
            self.new_hashes.append((_key(path), stamp, content))
        if len(self.new_hashes) >= 256:
            self.flush()

    def flush(self) -> None:
        self.add_features("", [])


def _key(path: Path) -> bytes:
    return os.fsencode(os.path.abspath(path))


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    """Open the cache in ``folder``. Several processes may do so at once."""
    path = Path(folder) / FILE_NAME
    advice = "Set OWCD_CACHE to a folder that can be written and has free space"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OwcdError(f"Cannot make the cache {folder}: {error.strerror}. {advice}.") from error
    try:
        with closing(sqlite3.connect(path, timeout=120)) as database:
            [(version,)] = database.execute("PRAGMA user_version")
            FORMAT.upgrade(database, version or FORMAT.version, f"The cache {path}")
            if not version:
                database.executescript(_SCHEMA)
            cache = Cache(database)
            yield cache
            cache.flush()
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):
            advice = "It is damaged: delete it, and the images will be embedded again"
        raise OwcdError(f"Cannot use the cache {path} ({error}). {advice}.") from error
