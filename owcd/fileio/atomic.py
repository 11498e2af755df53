"""Write a file whole or not at all."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from owcd.errors import OwcdError


@contextmanager
def atomic_write(path: str | Path) -> Iterator[IO[bytes]]:
    """Yield a binary stream whose content replaces ``path`` once the block has succeeded."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(partial, path)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full" if full else (error.strerror or str(error))
        raise OwcdError(f"Cannot write {path}: {cause}. Earlier files are intact.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: str | Path, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode())


def without_nan(content: Any) -> Any:
    """Return ``content`` with None for each NaN or infinity, which JSON cannot hold."""
    return json.loads(json.dumps(content), parse_constant=lambda _: None)


def write_json(path: str | Path, content: Any) -> None:
    write_text(path, json.dumps(without_nan(content), indent=2) + "\n")
