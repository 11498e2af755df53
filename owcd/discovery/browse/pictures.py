"""Turn a project's photos, of any format, into JPEGs that a browser can show."""

import io
import threading
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageDraw

from owcd.discovery.store.state import DIGITS, Photo
from owcd.photos.images import UnreadableImage, content_hash, has_pixels, read_image
from owcd.photos.regions import Box, split_box

SMALL, LARGE = 320, 2400  # pixels on the longer side
_decoding = threading.Semaphore(2)  # a large TIFF takes half a gigabyte


@lru_cache(maxsize=2000)
def small_picture(root: Path, photo: Photo) -> bytes:
    return _picture(root, photo, SMALL, quality=75)


def large_picture(root: Path, photo: Photo) -> bytes:
    return _picture(root, photo, LARGE, quality=88)


def _picture(root: Path, photo: Photo, side: int, quality: int) -> bytes:
    path = root / photo.path
    with _decoding:
        # An answer about some other picture at this path would go to the wrong photo.
        is_unchanged = content_hash(path)[:DIGITS] == photo.content
        if not (is_unchanged or (photo.pixels and has_pixels(path, photo.pixels))):
            raise UnreadableImage(photo.path, "it has been replaced or edited")
        file, box = split_box(path)
        if box and side == LARGE:
            image = _in_its_place(read_image(file), box)
        else:
            image = read_image(path, side * 2 // 3)
        return encode_picture(image, side, "JPEG", quality=quality)


def encode_picture(image: Image.Image, side: int, format: str, **options: int) -> bytes:
    image.thumbnail((side, side), Image.Resampling.BICUBIC)
    image.info.clear()  # a picture that is passed on must not give away where it was taken
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def _in_its_place(image: Image.Image, box: Box) -> Image.Image:
    """Show what is around a box too, with an outline that tells which of two animals is meant."""
    view = box.surroundings(image.size, margin=1)
    width = max((view[2] - view[0]) // 300, 1)
    left, top, right, bottom = box.corners(image.size)
    outline = left - width, top - width, right + width, bottom + width
    ImageDraw.Draw(image).rectangle(outline, outline="#ffd23f", width=width)
    return image.crop(view)
