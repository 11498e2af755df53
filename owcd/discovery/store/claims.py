"""Take a folder for our output without harming anything of the user's."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from owcd.errors import OwcdError
from owcd.fileio.atomic import cannot_write, remove_leftovers, write_bytes, write_text
from owcd.photos.scan import OUTPUT_MARKER, find_images

LOCK_FILE = ".owcd-lock"
PREDICTIONS_FILE, GROUPS_FILE = "predictions.csv", "groups.csv"
OUTPUT_FILES = (PREDICTIONS_FILE, GROUPS_FILE, "summary.json", "report.html")


def lock_folder(folder: Path) -> BaseFileLock:
    """Become the one writer of ``folder``, and clear away what a killed one left unfinished.

    The operating system holds the lock, so it ends with the process, however that ends. On a drive
    that has no locks, filelock leaves a marker, and takes over that of a process which has died.
    """
    # Whoever may write to the folder may take its lock.
    lock = FileLock(path := folder / LOCK_FILE, mode=0o666, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _remove_if_foreign_and_free(path)
        with warnings.catch_warnings(action="ignore"):  # that this drive has no locks of its own
            lock.acquire(blocking=False)
    except (Timeout, BlockingIOError) as error:
        raise _in_use(folder) from error
    except OSError as error:
        raise cannot_write(folder, error) from error
    remove_leftovers(folder.glob(".*.partial"), even_if_running=True)
    for log in filter(_is_foreign, folder.glob("*.jsonl")):  # the only file that is not replaced
        write_bytes(log, log.read_bytes())
    return lock


def _is_foreign(path: Path) -> bool:
    """Tell whether another account has made a file that this one cannot write."""
    is_others = os.name == "posix" and path.exists() and path.stat().st_uid != os.geteuid()
    return is_others and not os.access(path, os.W_OK)


def _remove_if_foreign_and_free(path: Path) -> None:
    """An earlier owcd made its lock file for one account alone."""
    if _is_foreign(path) and not path.stat().st_size:
        import fcntl

        with path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()


def _in_use(folder: Path) -> OwcdError:
    """On a drive without locks, only the computer that left a marker can tell that it is stale."""
    marker = folder / LOCK_FILE
    advice = f" If none is running on any computer, one was cut off: delete {marker}."
    return OwcdError(
        f"{folder} is in use: another owcd command or program has it open, and two writers "
        "would lose each other's work. Wait until that one has finished, or stop it."
        + (advice if marker.exists() and marker.stat().st_size else "")
    )


def claim_folder(folder: Path, images: Path, purpose: str, names: Iterable[str] = ()) -> None:
    """Mark ``folder`` as output, so that scans pass it over. ``names`` are the files to come."""
    check_folder(folder, images, purpose, names)
    write_text(folder / OUTPUT_MARKER, f"owcd {purpose}\n")


def check_folder(folder: Path, images: Path, purpose: str, names: Iterable[str] = ()) -> None:
    """Refuse a folder in which our files, or our mark, would overwrite or hide something."""
    advice = "Choose a new folder with -o."
    if images.resolve().is_relative_to(folder.resolve()):
        raise OwcdError(f"The output folder {folder} holds the photos themselves. {advice}")
    if not folder.exists():
        return
    if not folder.is_dir():
        raise OwcdError(f"{folder} is a file, not a folder. {advice}")
    marker = folder / OUTPUT_MARKER
    if marker.exists():
        if marker.read_bytes().split() != [b"owcd", purpose.encode()]:
            raise OwcdError(f"{folder} holds the output of another owcd command. {advice}")
        return
    in_the_way = [name for name in names if (folder / name).exists()] or find_images(folder)
    if in_the_way:
        raise OwcdError(f"{folder} already holds {in_the_way[0]}, which is not owcd's. {advice}")
