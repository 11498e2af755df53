"""Find the images in a user's folder."""

import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError

#: A folder that holds this file was written by owcd, and its images are not the user's input.
OUTPUT_MARKER = ".owcd-output"

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff"}
    | {".heic", ".heif", ".hif", ".avif", ".jp2", ".pbm", ".pgm", ".ppm", ".pnm"}
)
#: Camera raw files are listed so that the user hears why they were left out.
RAW_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".tls", ".webm", ".wmv"}
)

_SYSTEM_FOLDERS = {
    *("__macosx", "$recycle.bin", "recycler", "system volume information", "lost+found"),
    # The bins, snapshots and thumbnails of Synology, QNAP, NetApp and other network drives.
    *("#recycle", "#snapshot", "@eadir", "@sharesnap", "@tmp", "@synologydrive"),
    *("@recycle", "@recently-snapshot", "@transcode", "@__thumb", "~snapshot", "~snapshtable"),
    *("network trash folder", "network recycle bin", "dfsrprivate"),
}
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0"
    rb"|....ftyp(heic|heix|heim|heis|mif1|avif)|\0\0\0\x0cjP  ",
    re.DOTALL,
)


class TooManyPhotos(OwcdError):
    def __init__(self, root: Path, limit: int) -> None:
        super().__init__(
            f"{root} has over {limit:,} photos, which is the limit. Run discovery on a part of "
            "them, and `owcd predict` on the rest."
        )


class Scan(NamedTuple):
    """Each list holds sorted, relative POSIX paths."""

    images: list[str]  # and videos
    companions: list[str]  # "._a.jpg", in which macOS keeps the metadata of "a.jpg"


def is_video(path: str | Path) -> bool:
    return os.path.splitext(path)[1].lower() in VIDEO_SUFFIXES


def find_images(root: Path, skip: Sequence[Path] = (), limit: int | None = None) -> list[str]:
    """Return the ``images`` of `scan_folder`."""
    return scan_folder(root, skip, limit).images


def scan_folder(root: Path, skip: Sequence[Path] = (), limit: int | None = None) -> Scan:
    """Find the images and videos below ``root``, and the files that a user might take for some.

    A file counts if its extension or its first bytes are an image's, so damaged files are listed
    too. Links to folders are followed, and each folder is read once, under its real name if it has
    one below ``root``. Hidden and system folders, owcd's own output and ``skip`` are left out.
    The scan ends with `TooManyPhotos` as soon as it has found more than ``limit``.
    """
    root = Path(root)
    if not root.is_dir():
        state = "is a file, not a folder of images" if root.exists() else "does not exist"
        raise OwcdError(f"{root} {state}.")
    # A link to a folder above the root is a loop too, and would pull in the root's neighbours.
    closed = {_identity(path) for path in (*root.resolve().parents, *skip) if os.path.isdir(path)}
    closed.discard(_identity(root))
    found = Scan([], [])
    waiting = deque([(root, "")])
    while waiting:
        folder, prefix = waiting.popleft()
        if _identity(folder) in closed:
            continue
        closed.add(_identity(folder))
        for entry in _entries(folder):
            if not _is_folder(entry):
                suffix = os.path.splitext(entry.name)[1].lower()
                if entry.name.startswith("._"):
                    if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:
                        found.companions.append(prefix + entry.name)
                elif _is_image(entry, suffix):
                    found.images.append(prefix + entry.name)
                if limit is not None and len(found.images) > limit:
                    raise TooManyPhotos(root, limit)
            elif not _is_skipped(entry):
                queue = waiting.append if entry.is_symlink() else waiting.appendleft
                queue((Path(entry), f"{prefix}{entry.name}/"))
    return Scan(*map(sorted, found._replace(images=_without_twins(found.images))))


def _without_twins(images: list[str]) -> list[str]:
    """A raw file and the JPEG beside it are one shot, and so are the two parts of a Live Photo."""
    parts = {path: os.path.splitext(path.lower()) for path in images}
    developed = {
        stem for stem, suffix in parts.values() if suffix not in RAW_SUFFIXES | VIDEO_SUFFIXES
    }
    live = {(stem, ".mov") for stem, suffix in parts.values() if suffix == ".heic"}
    return [
        path
        for path, (stem, suffix) in parts.items()
        if (suffix not in RAW_SUFFIXES or stem not in developed) and (stem, suffix) not in live
    ]


def _identity(folder: Path) -> object:
    status = os.stat(folder)
    # Some network drives number every file 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError as error:
        raise OwcdError(f"Cannot read the folder {folder}: {error.strerror}.") from error


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # The listing itself tells, which spares a call to the disk, unless the entry is a link.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _is_skipped(folder: os.DirEntry[str]) -> bool:
    return (
        folder.name.startswith(".")
        or folder.name.lower() in _SYSTEM_FOLDERS
        or folder.name.startswith("@GMT-")  # Samba's snapshots
        or os.path.exists(os.path.join(folder, OUTPUT_MARKER))
    )


def _is_image(entry: os.DirEntry[str], suffix: str) -> bool:
    if suffix in IMAGE_SUFFIXES or suffix in RAW_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return True
    try:
        if not entry.is_file():  # Opening a named pipe would never return.
            return False
        with open(entry, "rb") as stream:
            return _SIGNATURE.match(stream.read(16)) is not None
    except OSError:
        return False
