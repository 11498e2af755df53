"""Turn a project's photos, of any format, into pictures that a browser can show."""

import io
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageOps

from owcd.discovery.store.state import DIGITS, Photo
from owcd.encoders.subject import cut_out
from owcd.photos.images import UnreadableImage, content_hash, has_pixels, read_film, read_image
from owcd.photos.regions import Box, split_box
from owcd.photos.scan import is_video

SMALL, LARGE, FILM = 320, 2400, 960  # pixels on the longer side
_HALF, _YELLOW = 800, "#ffd23f"
_decoding = threading.Semaphore(2)  # a large TIFF takes half a gigabyte


def picture(root: Path, photo: Photo, subject: Box | None, size: str) -> bytes:
    """A "small" or "large" one is of the ``subject`` or box, and a "whole" one outlines that."""
    return (_kept_picture if size == "small" else _picture)(root, photo, subject, size)


def _picture(root: Path, photo: Photo, subject: Box | None, size: str) -> bytes:
    path = root / photo.path
    with _decoding:
        # An answer about some other picture at this path would go to the wrong photo.
        is_unchanged = content_hash(path)[:DIGITS] == photo.content
        if not (is_unchanged or (photo.pixels and has_pixels(path, photo.pixels))):
            raise UnreadableImage(photo.path, "it has been replaced or edited")
        if size == "small":
            return encode_picture(
                read_part(path, subject, SMALL * 2 // 3), SMALL, "JPEG", quality=75
            )
        if size == "whole" and is_video(path):
            first, *others = read_film(path, FILM)
            options = {"save_all": True, "append_images": others, "duration": 400, "method": 0}
            return encode_picture(first, FILM, "WEBP", **options)
        file, box = split_box(path)
        image = read_image(file, None if box or subject else LARGE * 2 // 3)
        if subject and size == "large":
            image = _side_by_side(cut_out(image, subject), _outlined(image, subject, image.width))
        elif box and size == "large":
            # What is around it too, with an outline that tells which of two animals is meant.
            view = box.surroundings(image.size, margin=1)
            image = _outlined(image, box, view[2] - view[0]).crop(view)
        elif part := box or subject:
            image = _outlined(image, part, image.width)
        return encode_picture(_marked(image, path), LARGE, "JPEG", quality=88)


_kept_picture = lru_cache(maxsize=2000)(_picture)


def read_part(path: Path, subject: Box | None, side: int) -> Image.Image:
    """Return what the encoder saw of a photo, with ``side`` pixels or more if it has them."""
    if subject is None:
        return _marked(read_image(path, side), path)
    return _marked(cut_out(read_image(path, subject.side_needed(side)), subject), path)


def encode_picture(image: Image.Image, side: int, format: str, **options: Any) -> bytes:
    image.thumbnail((side, side), Image.Resampling.BICUBIC)
    image.info.clear()  # a picture that is passed on must not give away where it was taken
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def _outlined(image: Image.Image, box: Box, shown_width: int) -> Image.Image:
    width = max(shown_width // 300, 1)
    left, top, right, bottom = box.corners(image.size)
    outline = left - width, top - width, right + width, bottom + width
    ImageDraw.Draw(image).rectangle(outline, outline=_YELLOW, width=width)
    return image


def _side_by_side(crop: Image.Image, whole: Image.Image) -> Image.Image:
    """The crop may have missed the subject, and must not be judged alone."""
    crop, whole = (ImageOps.contain(each, (_HALF, _HALF)) for each in (crop, whole))
    both = Image.new("RGB", (crop.width + whole.width + 8, _HALF), "#0e1211")
    both.paste(crop, (0, (_HALF - crop.height) // 2))
    both.paste(whole, (crop.width + 8, (_HALF - whole.height) // 2))
    return both


def _marked(image: Image.Image, path: Path) -> Image.Image:
    """Give a video's frame the sign for "play"."""
    if is_video(path):
        radius = max(min(image.size) // 14, 2)
        circle = (3 * radius // 2, 3 * radius // 2), radius
        ImageDraw.Draw(image).regular_polygon(circle, n_sides=3, rotation=-90, fill=_YELLOW)
    return image
