"""Write a file whole or not at all."""

import errno
import glob
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil

from owcd.errors import OwcdError

# Windows cannot replace a file that is open. A reader or a virus scanner soon lets go of it.
_PAUSES = (0.05, 0.2, 0.75, 2) if os.name == "nt" else ()


@contextmanager
def atomic_write(path: str | Path, tidy: bool = True) -> Iterator[IO[bytes]]:
    """Yield a binary stream whose content replaces ``path`` once the block has succeeded.

    With ``tidy``, it also deletes what killed processes left of their attempts at ``path``.
    """
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if tidy:
            remove_leftovers(path.parent.glob(f".{glob.escape(path.name)}.*.partial"))
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _replace(partial, path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _replace(partial: Path, path: Path) -> None:
    for seconds in _PAUSES:
        with suppress(PermissionError):
            return os.replace(partial, path)
        time.sleep(seconds)
    os.replace(partial, path)


def require_closed(paths: Iterable[Path]) -> None:
    """Refuse now, and not after the long step, a file that Excel holds open on Windows."""
    for path in filter(Path.is_file, paths if _PAUSES else ()):
        try:
            os.close(os.open(path, os.O_RDWR))
        except PermissionError as error:
            raise cannot_write(path, error) from error


def cannot_write(path: Path, error: OSError) -> OwcdError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    cause = "the disk is full" if full else (error.strerror or str(error))
    if _PAUSES and isinstance(error, PermissionError):
        cause += ". If it is open in another program, such as Excel, close it there and try again"
    return OwcdError(f"Cannot write {path}: {cause}. Earlier files are intact.")


def remove_leftovers(paths: Iterable[Path], even_if_running: bool = False) -> None:
    """Delete those of ``paths`` that are unfinished files of `atomic_write` in a dead process."""
    for path in paths:
        found = re.fullmatch(r"\..+\.(\d{1,9})\.partial", path.name, re.DOTALL)
        if found and (even_if_running or not psutil.pid_exists(int(found[1]))):
            path.unlink(missing_ok=True)


def write_bytes(path: str | Path, content: bytes) -> None:
    with atomic_write(path) as stream:
        stream.write(content)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode())


def without_nan(content: Any) -> Any:
    """Return ``content`` with None for each NaN or infinity, which JSON cannot hold."""
    return json.loads(json.dumps(content), parse_constant=lambda _: None)


def write_json(path: str | Path, content: Any) -> None:
    write_text(path, json.dumps(without_nan(content), indent=2) + "\n")
