"""Fetch a dataset's file on first use."""

import hashlib
import http.client
import io
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from rich.console import Console
from rich.progress import wrap_file

from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write

_allowed = ContextVar("downloads are allowed", default=True)


@contextmanager
def no_downloads() -> Iterator[None]:
    """Within this block, missing data is an error at once."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)


def download(url: str, target: Path, md5: str, layout: str) -> None:
    """Put ``url`` at ``target`` whole and verified, or explain how to supply it by hand."""
    if not _allowed.get():
        raise OwcdError(f"Found no data in {target.parent}.")
    print(f"Downloading {url}", file=sys.stderr)
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            size = int(response.headers.get("Content-Length") or 0)
            hidden = not (size and sys.stderr.isatty())
            content = io.BytesIO()
            with wrap_file(response, size, console=Console(stderr=True), disable=hidden) as source:
                while chunk := source.read(1 << 20):
                    content.write(chunk)
    except (OSError, http.client.HTTPException) as error:
        raise OwcdError(
            f"Found no data in {target.parent}, and cannot download {url} ({error}).\n{layout}"
        ) from error
    if hashlib.md5(content.getbuffer(), usedforsecurity=False).hexdigest() != md5:
        raise OwcdError(f"The download of {url} arrived damaged. Try again.\n{layout}")
    with atomic_write(target) as stream:
        stream.write(content.getbuffer())
