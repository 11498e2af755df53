"""Fetch a dataset's file on first use."""

import shutil
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock

from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write
from owcd.fileio.hub import cache_folder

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
    from huggingface_hub.file_download import http_get  # it retries and resumes, from any host

    if url.startswith("file:"):  # a mirror on a shared disk
        urllib.request.urlretrieve(url, partial)
        return
    with partial.open("ab") as stream:
        http_get(url, stream, resume_size=stream.tell())
