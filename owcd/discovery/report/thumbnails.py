"""Small pictures for the report, kept between runs so that a rerun decodes no photo twice."""

import base64
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from owcd.discovery.browse.pictures import encode_picture, read_part
from owcd.encoders.sources import in_threads
from owcd.fileio.atomic import atomic_write
from owcd.photos.images import UnreadableImage
from owcd.photos.regions import Box, join_box

SIDE = 176
STORE = ".thumbnails-1.zip"  # the number changes with the pictures' format


def thumbnails(
    files: Mapping[str, Path], subjects: Mapping[str, Box], folder: Path, seconds: float
) -> dict[str, str]:
    """Return base64 WebP pictures by content hash, making new ones in order for some ``seconds``.

    A photo that has gone meanwhile has none.
    """
    contents = {join_box(content, subjects.get(content)): content for content in files}
    pictures = {}
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(folder / STORE) as store:
        pictures = {name: store.read(name) for name in store.namelist() if name in contents}
    missing = {name: content for name, content in contents.items() if name not in pictures}
    deadline = time.monotonic() + seconds
    in_time = takewhile(lambda _: time.monotonic() < deadline, missing.values())
    made = in_threads(lambda each: _shrink(files[each], subjects.get(each)), in_time, ahead=8)
    pictures.update(
        (name, picture) for name, picture in zip(missing, made, strict=False) if picture
    )
    with atomic_write(folder / STORE) as stream, zipfile.ZipFile(stream, "w") as store:
        for name, picture in pictures.items():
            store.writestr(name, picture)
    return {contents[name]: base64.b64encode(each).decode() for name, each in pictures.items()}


def _shrink(path: Path, subject: Box | None) -> bytes:
    with suppress(UnreadableImage):
        return encode_picture(read_part(path, subject, SIDE), SIDE, "WEBP", quality=65, method=2)
    return b""
