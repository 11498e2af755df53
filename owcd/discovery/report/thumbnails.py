"""Small pictures for the report, kept between runs so that a rerun decodes no photo twice."""

import base64
import io
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PIL import Image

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
    with ThreadPoolExecutor(2) as pool:
        made = zip(missing, pool.map(_shrink, map(files.__getitem__, missing)), strict=True)
        pictures.update((content, picture) for content, picture in made if picture)
    with atomic_write(folder / STORE) as stream, zipfile.ZipFile(stream, "w") as store:
        for content, picture in pictures.items():
            store.writestr(content, picture)
    return {content: base64.b64encode(picture).decode() for content, picture in pictures.items()}


def _shrink(path: Path) -> bytes:
    try:
        image = read_image(path, SIDE)
    except UnreadableImage:
        return b""
    image.thumbnail((SIDE, SIDE), Image.Resampling.BICUBIC)
    image.info.clear()  # a report that is passed on must not give away where a photo was taken
    stream = io.BytesIO()
    image.save(stream, "WEBP", quality=65, method=2)
    return stream.getvalue()
