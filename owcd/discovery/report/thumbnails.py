"""Small pictures for the report, kept between runs so that a rerun decodes no photo twice."""

import base64
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from owcd.discovery.browse.pictures import encode_picture
from owcd.encoders.sources import in_threads
from owcd.fileio.atomic import atomic_write
from owcd.photos.images import UnreadableImage, read_image

SIDE = 176
STORE = ".thumbnails-1.zip"  # the number changes with the pictures' format


def thumbnails(files: Mapping[str, Path], folder: Path) -> dict[str, str]:
    """Return base64 WebP pictures by content hash. A photo that has gone meanwhile has none."""
    pictures = {}
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(folder / STORE) as store:
        pictures = {name: store.read(name) for name in store.namelist() if name in files}
    missing = [content for content in files if content not in pictures]
    made = zip(missing, in_threads(_shrink, map(files.__getitem__, missing)), strict=True)
    pictures.update((content, picture) for content, picture in made if picture)
    with atomic_write(folder / STORE) as stream, zipfile.ZipFile(stream, "w") as store:
        for content, picture in pictures.items():
            store.writestr(content, picture)
    return {content: base64.b64encode(picture).decode() for content, picture in pictures.items()}


def _shrink(path: Path) -> bytes:
    with suppress(UnreadableImage):
        return encode_picture(read_image(path, SIDE), SIDE, "WEBP", quality=65, method=2)
    return b""
