"""Take a folder for our output without harming anything of the user's."""

from collections.abc import Iterable
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from owcd.errors import OwcdError
from owcd.fileio.atomic import cannot_write, remove_leftovers, write_text
from owcd.photos.scan import OUTPUT_MARKER, find_images

LOCK_FILE = ".owcd-lock"
PREDICTIONS_FILE, GROUPS_FILE = "predictions.csv", "groups.csv"
OUTPUT_FILES = (PREDICTIONS_FILE, GROUPS_FILE, "summary.json", "report.html")


def lock_folder(folder: Path) -> BaseFileLock:
    """Become the one writer of ``folder``, and clear away what a killed one left unfinished.

    The operating system holds the lock, so it ends with the process, however that ends.
    """
    lock = FileLock(folder / LOCK_FILE, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout as error:
        raise OwcdError(
            f"{folder} is in use: another owcd command or program has it open, and two writers "
            "would lose each other's work. Wait until that one has finished, or stop it."
        ) from error
    except OSError as error:
        raise cannot_write(folder, error) from error
    remove_leftovers(folder.glob(".*.partial"), even_if_running=True)
    return lock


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
