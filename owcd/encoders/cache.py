"""The embedding cache: one SQLite file, so that a kill loses nothing but the batch in hand."""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, median_high

import numpy as np

from owcd.errors import OwcdError
from owcd.fileio.formats import Format
from owcd.photos.regions import file_of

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
# These tables are optional, so owcd 0.1.0 can go on sharing the file. Its rows lack them all.
_FURTHER_TABLES = """
CREATE TABLE IF NOT EXISTS checksums (
    encoder TEXT, content TEXT, view INTEGER, checksum INTEGER, PRIMARY KEY (encoder, content, view)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pixels (content TEXT PRIMARY KEY, digest TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS renewed (
    encoder TEXT, content TEXT, PRIMARY KEY (encoder, content)
) WITHOUT ROWID;
"""
_DIGEST = re.compile(r"\d{1,4}:[0-9a-f]{16}")
# FAT keeps times to two seconds: a file that young could change again and keep its stamp.
_SETTLING_SECONDS = 3


def file_stamp(path: Path) -> str | None:
    """Return what changes whenever the file does, or None if that cannot be relied on."""
    try:
        status = os.stat(file_of(path))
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
        self.damaged: set[str] = set()  # the contents for which a damaged row was passed over
        self._new_checksums: list[tuple[str, str, int, int]] = []
        self._new_pixels: list[tuple[str, str]] = []
        self._usual_rows: dict[str, tuple[int, float]] = {}

    def features(self, encoder: str, content: str) -> dict[int, np.ndarray]:
        """Return the sound stored vectors by view, where view 0 is the plain image."""
        rows = self.database.execute(
            "SELECT view, CAST(vector AS BLOB), checksum FROM features LEFT JOIN checksums "
            "USING (encoder, content, view) WHERE encoder = ? AND content = ?",
            (encoder, content),
        )
        vectors = {}
        for view, vector, checksum in rows.fetchall():
            if checksum is None and self._looks_sound(encoder, vector):
                checksum = zlib.crc32(vector)
                self._new_checksums.append((encoder, content, view, checksum))
            if vector and checksum == zlib.crc32(vector):
                vectors[view] = np.frombuffer(vector, "<f4")
            else:
                self.damaged.add(content)
        return vectors

    def whole_hash(self, encoder: str, start: str) -> str:
        """Return the content hash that begins with ``start``, or "" if none has features."""
        rows = self.database.execute(
            "SELECT content FROM features WHERE encoder = ? AND content BETWEEN ? AND ? LIMIT 1",
            (encoder, start, start + "g"),  # the first letter after the hexadecimal digits
        ).fetchall()
        return rows[0][0] if rows else ""

    def add_features(self, encoder: str, rows: Iterable[tuple[str, int, np.ndarray]]) -> None:
        """Store (content, view, vector) rows for good."""
        values = [
            (encoder, content, view, vector.astype("<f4").tobytes())
            for content, view, vector in rows
        ]
        self._new_checksums += [(*row[:3], zlib.crc32(row[3])) for row in values]
        with self.database:
            write = self.database.executemany
            write("REPLACE INTO features VALUES (?, ?, ?, ?)", values)
            write("REPLACE INTO checksums VALUES (?, ?, ?, ?)", self._new_checksums)
            write("REPLACE INTO files VALUES (?, ?, ?)", self.new_hashes)
            write("REPLACE INTO pixels VALUES (?, ?)", self._new_pixels)
        for waiting in (self._new_checksums, self.new_hashes, self._new_pixels):
            waiting.clear()

    def renew_once(self, encoder: str, content: str) -> None:
        """Drop an image's features, unless that was done before. They may be of a wrong reading."""
        with self.database:
            key, run = (encoder, content), self.database.execute
            if run("INSERT OR IGNORE INTO renewed VALUES (?, ?)", key).rowcount:
                run("DELETE FROM features WHERE encoder = ? AND content = ?", key)
                run("DELETE FROM checksums WHERE encoder = ? AND content = ?", key)

    def pixels(self, content: str) -> str:
        """Return the `pixel_digest` of an image that was decoded before, or ""."""
        query = "SELECT digest FROM pixels WHERE content = ?"
        rows = self.database.execute(query, (content,)).fetchall()
        return rows[0][0] if rows and _DIGEST.fullmatch(str(rows[0][0])) else ""

    def add_pixels(self, content: str, digest: str) -> None:
        self._new_pixels.append((content, digest))

    def _looks_sound(self, encoder: str, vector: bytes | None) -> bool:
        """Judge a row that has no checksum: is it as long and about as large as the others?"""
        if encoder not in self._usual_rows:
            query = "SELECT CAST(vector AS BLOB) FROM features WHERE encoder = ? LIMIT 101"
            sample = [each or b"" for (each,) in self.database.execute(query, (encoder,))]
            self._usual_rows[encoder] = median_high(map(len, sample)), median(map(_norm, sample))
        length, norm = self._usual_rows[encoder]
        return bool(vector and len(vector) == length and norm / 5 < _norm(vector) < norm * 5)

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


def _norm(vector: bytes) -> float:
    """Return the length of the stored vector, which is infinite if it holds a NaN."""
    with np.errstate(all="ignore"):
        norm = np.linalg.norm(np.frombuffer(vector, "<f4", len(vector) // 4))
    return float(norm) if np.isfinite(norm) else np.inf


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
            database.executescript(_FURTHER_TABLES)
            cache = Cache(database)
            yield cache
            cache.flush()
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):
            advice = "It is damaged: delete it, and the images will be embedded again"
        raise OwcdError(f"Cannot use the cache {path} ({error}). {advice}.") from error
