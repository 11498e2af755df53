"""Bring an embedding cache of version 1 up to date. No other module knows that version.

It has the tables ``features`` and ``files``. Its later releases added ``checksums``, ``pixels`` and
``renewed`` without raising the version, and could share a file with the earlier ones. So each of
the three may be missing, or cover only some rows.
"""

import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path
from statistics import median, median_high

import numpy as np

from owcd.photos.regions import file_of
from owcd.photos.tiff import open_tiff

_STEPS = (
    "CREATE TABLE IF NOT EXISTS checksums (encoder, content, view, checksum)",
    "CREATE TABLE IF NOT EXISTS renewed (encoder, content)",
    "CREATE TABLE IF NOT EXISTS pixels (content TEXT PRIMARY KEY, digest TEXT) WITHOUT ROWID",
    "ALTER TABLE features ADD COLUMN checksum INTEGER",
    """UPDATE features SET checksum = (
        SELECT checksum FROM checksums AS old WHERE
        (old.encoder, old.content, old.view) = (features.encoder, features.content, features.view)
    )""",
    "DROP TABLE checksums",
    # `renewed` lists the unusual TIFFs that were read rightly. Any other row may be of one that was
    # not, and a hash does not tell, so those rows wait for `drop_if_misread`.
    """CREATE TABLE suspects (
        content TEXT, encoder TEXT, PRIMARY KEY (content, encoder)
    ) WITHOUT ROWID""",
    """INSERT INTO suspects
        SELECT content, encoder FROM features EXCEPT SELECT content, encoder FROM renewed""",
    "DROP TABLE renewed",
)
_ROWS_SAMPLED = 101
_MOST_TIMES_THE_USUAL_NORM = 5


def from_version_1(database: sqlite3.Connection) -> sqlite3.Connection:
    """Change the tables, within the caller's transaction."""
    for step in _STEPS:
        database.execute(step)
    query = "SELECT DISTINCT encoder FROM features WHERE checksum IS NULL"
    for (encoder,) in database.execute(query).fetchall():
        _add_checksums(database, encoder)
    return database


def drop_if_misread(database: sqlite3.Connection, path: Path, content: str) -> None:
    """Finish the upgrade for one file, whose hash is ``content``, now that it is at hand.

    The first release misread some TIFFs with floats, no-data values or a fourth band.
    """
    encoders = "SELECT encoder FROM suspects WHERE content = :content"
    key = {"content": content}
    if database.execute(encoders, key).fetchall() and _is_unusual_tiff(path):
        with database:
            rows = f"features WHERE content = :content AND encoder IN ({encoders})"
            database.execute(f"DELETE FROM {rows}", key)
            database.execute("DELETE FROM suspects WHERE content = :content", key)


def _add_checksums(database: sqlite3.Connection, encoder: str) -> None:
    """Vouch for the rows that are as long and about as large as the encoder's others.

    The rest stay without a checksum, and so count as damaged.
    """
    query = "SELECT CAST(vector AS BLOB) FROM features WHERE encoder = ? LIMIT ?"
    sample = [vector or b"" for (vector,) in database.execute(query, (encoder, _ROWS_SAMPLED))]
    length, norm = median_high(map(len, sample)), median(map(_norm, sample))
    least, most = norm / _MOST_TIMES_THE_USUAL_NORM, norm * _MOST_TIMES_THE_USUAL_NORM

    def checksum_if_sound(vector: bytes | None) -> int | None:
        if vector and len(vector) == length and least < _norm(vector) < most:
            return zlib.crc32(vector)
        return None

    database.create_function("checksum_if_sound", 1, checksum_if_sound)
    database.execute(
        "UPDATE features SET checksum = checksum_if_sound(CAST(vector AS BLOB)) "
        "WHERE encoder = ? AND checksum IS NULL",
        (encoder,),
    )


def _norm(vector: bytes) -> float:
    """Return the length of the stored vector, which is infinite if it holds a NaN."""
    with np.errstate(all="ignore"):
        norm = np.linalg.norm(np.frombuffer(vector, "<f4", len(vector) // 4))
    return float(norm) if np.isfinite(norm) else np.inf


def _is_unusual_tiff(path: Path) -> bool:
    """The name comes first, which spares a rerun from opening every photo."""
    if file_of(path).lower().endswith((".tif", ".tiff")):
        with suppress(OSError), open(file_of(path), "rb") as stream:
            tiff = open_tiff(stream)
            return bool(tiff and not tiff.is_ordinary)
    return False
