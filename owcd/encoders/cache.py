"""The embedding cache: one SQLite file, so that a kill loses nothing but the batch in hand."""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from owcd.encoders.cache_upgrade import drop_if_misread, from_version_1
from owcd.errors import OwcdError
from owcd.fileio.formats import Format
from owcd.photos.regions import file_of

FORMAT = Format("embedding cache", upgrades=(from_version_1,))
FILE_NAME = "embeddings.sqlite"
_TABLES = (
    """features (
        encoder TEXT, content TEXT, view INTEGER, vector BLOB, checksum INTEGER,
        UNIQUE (encoder, content, view)
    )""",
    "files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT)",
    "pixels (content TEXT PRIMARY KEY, digest TEXT) WITHOUT ROWID",
    # Features that an upgrade can judge only once it is shown their file.
    "suspects (content TEXT, encoder TEXT, PRIMARY KEY (content, encoder)) WITHOUT ROWID",
)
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
        self._new_pixels: list[tuple[str, str]] = []

    def features(self, encoder: str, content: str) -> dict[int, np.ndarray]:
        """Return the sound stored vectors by view, where view 0 is the plain image."""
        rows = self.database.execute(
            "SELECT view, CAST(vector AS BLOB), checksum FROM features "
            "WHERE encoder = ? AND content = ?",
            (encoder, content),
        )
        vectors = {}
        for view, vector, checksum in rows.fetchall():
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
        values = []
        for content, view, vector in rows:
            stored = vector.astype("<f4").tobytes()
            values.append((encoder, content, view, stored, zlib.crc32(stored)))
        with self.database:
            write = self.database.executemany
            write("REPLACE INTO features VALUES (?, ?, ?, ?, ?)", values)
            write("REPLACE INTO files VALUES (?, ?, ?)", self.new_hashes)
            write("REPLACE INTO pixels VALUES (?, ?)", self._new_pixels)
        self.new_hashes.clear()
        self._new_pixels.clear()

    def copy_features(self, content: str, to: str) -> None:
        """Give each encoder's plain view of one file to another that has the same pixels."""
        # Stepping from one encoder to the next spares a walk through the whole index.
        with self.database:
            self.database.execute(
                "WITH RECURSIVE ids(id) AS (SELECT '' UNION ALL SELECT (SELECT min(encoder) "
                "FROM features WHERE encoder > id) FROM ids WHERE id IS NOT NULL) "
                "REPLACE INTO features SELECT encoder, ?, view, vector, checksum FROM features "
                "WHERE encoder IN ids AND content = ? AND view = 0",
                (to, content),
            )

    def check_against_file(self, path: Path, content: str) -> None:
        """Drop whatever features the file, whose hash is ``content``, shows to be in doubt."""
        drop_if_misread(self.database, path, content)

    def pixels(self, content: str) -> str:
        """Return the `pixel_digest` of an image that was decoded before, or ""."""
        query = "SELECT digest FROM pixels WHERE content = ?"
        rows = self.database.execute(query, (content,)).fetchall()
        return rows[0][0] if rows and _DIGEST.fullmatch(str(rows[0][0])) else ""

    def add_pixels(self, content: str, digest: str) -> None:
        self._new_pixels.append((content, digest))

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


def _version(database: sqlite3.Connection) -> int:
    """Return the format's version, which is 0 in a new file."""
    [(version,)] = database.execute("PRAGMA user_version")
    return version


def _prepare_tables(database: sqlite3.Connection, path: Path) -> None:
    """Make or upgrade the tables in one transaction, so that a kill leaves the file as it was."""
    if _version(database) == FORMAT.version:
        return
    with database:
        database.execute("BEGIN IMMEDIATE")
        # It is read again, since another process may have done the work while this one waited.
        if version := _version(database):
            FORMAT.upgrade(database, version, f"The cache {path}")
        else:
            for table in _TABLES:
                database.execute(f"CREATE TABLE {table}")
        database.execute(f"PRAGMA user_version = {FORMAT.version}")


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
            _prepare_tables(database, path)
            cache = Cache(database)
            yield cache
            cache.flush()
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):
            advice = "It is damaged: delete it, and the images will be embedded again"
        raise OwcdError(f"Cannot use the cache {path} ({error}). {advice}.") from error
