"""Fetch a dataset's file on first use."""

import shutil
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from rich.progress import Progress

from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write
from owcd.fileio.hub import cache_folder

_allowed = ContextVar("downloads are allowed", default=True)
_TRIES, _SECONDS_BETWEEN_TRIES, _TIMEOUT_SECONDS = 5, 1, 30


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
    from torchvision.datasets.utils import check_integrity

    if not _allowed.get():
        raise OwcdError(f"Found no data in {target.parent}.")
    # Named by its checksum, so that an interrupted download is found and carried on.
    partial = cache_folder() / "downloads" / f"{md5}.partial"
    partial.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(partial.with_suffix(".lock")):  # of a run's processes, the first one downloads
        if target.is_file():
            return
        print(f"Downloading {url}", file=sys.stderr)
        try:
            if not check_integrity(partial, md5):
                _fetch(url, partial)
        except Exception as error:  # the client's errors differ with its version and HTTP library
            raise OwcdError(
                f"Found no data in {target.parent}, and cannot download {url} ({error}).\n{layout}"
            ) from error
        if not check_integrity(partial, md5):
            partial.unlink()
            raise OwcdError(f"The download of {url} arrived damaged. Try again.\n{layout}")
        with partial.open("rb") as source, atomic_write(target) as stream:
            shutil.copyfileobj(source, stream)
        partial.unlink()


def _fetch(url: str, partial: Path) -> None:
    if url.startswith("file:"):  # a mirror on a shared disk
        urllib.request.urlretrieve(url, partial)
        return
    partial.touch()
    failures = 0
    while True:
        size = partial.stat().st_size
        try:
            return _fetch_rest(url, partial)
        except Exception:
            # Only tries that gained nothing count, since a long download may be cut many times.
            failures += partial.stat().st_size <= size
            if failures == _TRIES:
                raise
            time.sleep(_SECONDS_BETWEEN_TRIES)


def _fetch_rest(url: str, partial: Path) -> None:
    # This client brings certificates and proxy settings that work on every system.
    from huggingface_hub import get_session

    size = partial.stat().st_size
    headers = {"Range": f"bytes={size}-", "Accept-Encoding": "identity"}
    with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # there is no rest, and the checksum will judge what there is
        response.raise_for_status()
        # A server that knows no ranges sends the file from its start.
        start = size if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        total = start + int(response.headers.get("Content-Length", 0))
        bar = Progress(console=Console(stderr=True), disable=not sys.stderr.isatty())
        task = bar.add_task("", total=total if total > start else None, completed=start)
        with partial.open("ab" if start else "wb") as stream, bar:
            for chunk in response.iter_raw():
                bar.advance(task, stream.write(chunk))
