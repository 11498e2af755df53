"""Read photos as people have them, and say why when one cannot be read.

A path may name a box in a photo: see `owcd.photos.regions`.
"""

import hashlib
import logging
import math
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BufferedReader
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from owcd.errors import OwcdError
from owcd.photos import videos
from owcd.photos.capture import capture_time
from owcd.photos.deep_pixels import to_eight_bits
from owcd.photos.regions import file_of, split_box
from owcd.photos.scan import RAW_SUFFIXES, is_video
from owcd.photos.tiff import MAX_TIFF_BYTES, Tiff, open_tiff

#: A larger image is refused from its header alone.
MAX_PIXELS = 150_000_000

register_heif_opener()
Image.init()
# Pillow also opens formats such as EPS, for which it runs another program.
_FORMATS: list[str] = [
    name
    for name in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "HEIF", "JPEG2000", "PPM")
    if name in Image.OPEN
]
_ENDINGS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82", "GIF": b"\0;"}
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

# MAX_PIXELS stands in for the first warning, and odd metadata does not harm the pixels. The filters
# are global because `warnings.catch_warnings` is not safe among decoding threads.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")
logging.getLogger("PIL.TiffImagePlugin").setLevel(logging.CRITICAL)  # it logs what it then raises


class UnreadableImage(OwcdError):
    """A file that gives no image. ``reason`` says why, without the path."""

    def __init__(self, path: str | Path, reason: str) -> None:
        super().__init__(f"Cannot read {path}: {reason}.")
        self.path = path
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[str | Path, str]]:
        # Data-loading workers hand their errors to the main process.
        return type(self), (self.path, self.reason)


def content_hash(path: str | Path) -> str:
    """Return the SHA-256 of a file's bytes. Raises `UnreadableImage` if there are none to read."""
    with _open_file(path) as stream:
        digest = hashlib.file_digest(stream, "sha256")
    if box := split_box(path)[1]:
        digest.update(f"box {box}".encode())
    return digest.hexdigest()


def pixel_digest(image: Image.Image, min_side: int) -> str:
    """Return what identifies an ``image`` that `read_image` gave for that ``min_side``.

    Unlike `content_hash`, it outlasts the tags that photo managers write into a file.
    """
    digest = hashlib.sha256(str(image.size).encode() + image.tobytes())
    return f"{min_side}:{digest.hexdigest()[:16]}"


def has_pixels(path: str | Path, digest: str) -> bool:
    """Tell whether the file shows the image that has this `pixel_digest`."""
    min_side = int(digest.partition(":")[0])
    try:
        return pixel_digest(read_image(path, min_side), min_side) == digest
    except UnreadableImage:
        return False


class Findings(NamedTuple):
    fault: str | None = None  # why the file is unreadable
    has_further_pages: bool = False  # these two are of what `read_image` passes over
    has_further_bands: bool = False
    time: float | None = None  # see `capture_time`


def probe_image(path: str | Path) -> str | None:
    """Return why ``path`` is unreadable, or None."""
    return inspect_image(path).fault


def inspect_image(path: str | Path) -> Findings:
    """Read only the header and the last bytes, unless the file seems to be cut short.

    Damage in the middle therefore shows only in `read_image`.
    """
    name = os.path.basename(file_of(path))
    try:
        with _open_file(path) as stream:
            if is_video(path):
                noted = next(iter(videos.noted_times(stream)), "")
                return Findings(time=capture_time({ExifTags.Base.DateTimeOriginal: noted}, name))
            tiff = _open_tiff(path, stream)
            if tiff and not tiff.is_ordinary:
                time = capture_time({}, name)
                return Findings(None, tiff.has_further_pages, tiff.has_further_bands, time)
            with _open_image(path, stream) as image:
                time = capture_time(_exposure_tags(image), name)
                if not _ends_properly(image, stream):
                    # Many cameras append data of their own, so only decoding can tell.
                    image.draft("RGB", (1, 1))
                    image.load()
                if tiff:
                    return Findings(None, tiff.has_further_pages, time=time)
                # What follows the first picture of a camera's JPEG is a preview.
                return Findings(None, image.format != "MPO" and _is_animated(image), time=time)
    except UnreadableImage as error:
        return Findings(error.reason)


def read_xmp(path: str | Path) -> bytes:
    """Return the XMP packet that a photo holds. It is empty if there is none."""
    with suppress(UnreadableImage), _open_file(path) as stream, _open_image(path, stream) as image:
        packet = image.info.get("xmp") or b""
        return packet.encode() if isinstance(packet, str) else bytes(packet)
    return b""


def read_geometry(path: str | Path) -> tuple[tuple[int, int], int]:
    """Return the (width, height) as the pixels are stored, and the EXIF orientation from 1 to 8."""
    if is_video(path):
        return read_image(path).size, 1
    with _open_file(path) as stream:
        if tiff := _open_tiff(path, stream):
            return tiff.size, tiff.orientation if tiff.orientation in range(1, 9) else 1
        image, orientation = _open_image(path, stream), 1
        if image.format != "PNG" or "exif" in image.info:
            with suppress(Exception):
                orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return image.size, orientation if orientation in range(1, 9) else 1


def read_image(path: str | Path, min_side: int | None = None) -> Image.Image:
    """Return the upright 8-bit RGB image, with transparent parts on white.

    With ``min_side``, a JPEG may come out at a half, a quarter or an eighth of its size, which is
    several times faster, as long as both sides keep that many pixels.
    """
    file, box = split_box(path)
    if box:
        return box.cut_from(read_image(file, min_side and box.side_needed(min_side)))
    if is_video(path):
        return read_stills(path, most=1)[0]
    with _open_file(path) as stream:
        if (tiff := _open_tiff(path, stream)) and not tiff.is_ordinary:
            return _on_white(_upright(tiff.read(), tiff.orientation))
        image = _open_image(path, stream)
        if min_side and image.format in ("JPEG", "MPO"):
            image.draft("RGB", (min_side, min_side))
        deep_colour = image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[:1])
        image.load()
        orientation = tiff.orientation if tiff else 1
        with suppress(Exception):  # Broken EXIF data is no reason to lose the photo.
            orientation = image.getexif().get(ExifTags.Base.Orientation, orientation)
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("I", "F") or image.mode.startswith("I;16"):
            return to_eight_bits(np.asarray(image))
        # Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data nearly black.
        if deep_colour and np.asarray(image)[..., :3].max() < 64:
            return _upright(_read_deep_colour(stream, tiff), orientation)
        return _on_white(image)


def read_stills(
    path: str | Path, min_side: int | None = None, most: int = videos.MOST_STILLS
) -> list[Image.Image]:
    """Return a video's best frames, the best first, or else the one image of `read_image`."""
    if not is_video(path):
        return [read_image(path, min_side)]
    with _open_file(path) as stream:
        status = os.fstat(stream.fileno())
        numbers = _best_frames(os.path.abspath(path), (status.st_size, status.st_ctime_ns))
        return [videos.read_frame(stream, number) for number in numbers[:most]]


def read_film(path: str | Path, side: int) -> list[Image.Image]:
    """Return frames from the whole length of a video, of at most ``side`` pixels."""
    with _open_file(path) as stream:
        return videos.sample_frames(stream, side)


@lru_cache(maxsize=100_000)
def _best_frames(path: str, stamp: object) -> list[int]:
    with _open_file(path) as stream:
        return videos.best_frames(stream)


def resize_and_crop(image: Image.Image, size: int | tuple[int, int]) -> np.ndarray:
    """Return the largest central crop, resized bicubically to ``size`` (H, W), as uint8 [H,W,3]."""
    height, width = (size, size) if isinstance(size, int) else size
    return np.array(ImageOps.fit(image, (width, height), Image.Resampling.BICUBIC))


@contextmanager
def _open_file(path: str | Path) -> Iterator[BufferedReader]:
    """Yield the file's stream, and turn whatever goes wrong with it into `UnreadableImage`."""
    try:
        status = os.stat(file_of(path))
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImage(path, "not a regular file")
        if not status.st_size:
            raise UnreadableImage(path, "the file is empty")
        with open(file_of(path), "rb") as stream:
            yield stream
    except OwcdError:
        raise
    except Exception as error:  # Decoders raise all kinds of errors for damaged data.
        raise UnreadableImage(path, _explain(error)) from error


def _explain(error: Exception) -> str:
    if isinstance(error, videos.BadVideo):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    if isinstance(error, MemoryError):
        return "too large for the free memory"
    if isinstance(error, UnidentifiedImageError):
        return "not an image, or its header is damaged"
    if isinstance(error, FileNotFoundError):
        return "the file is missing"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if "truncated" in str(error).lower():
        return "the file is cut short"
    return f"the image data is damaged ({' '.join(str(error).split())})"


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


def _exposure_tags(image: ImageFile.ImageFile) -> dict[int, object]:
    with suppress(Exception):  # Broken EXIF data is no reason to lose the photo.
        # Pillow would decode a whole PNG to look for EXIF data at its end.
        if image.format != "PNG" or "exif" in image.info:
            return dict(image.getexif().get_ifd(ExifTags.IFD.Exif))
    return {}


def _is_animated(image: ImageFile.ImageFile) -> bool:
    with suppress(Exception):  # Damage in a later frame does not harm the first.
        return getattr(image, "is_animated", False)
    return False


def _is_raw(path: str | Path) -> bool:
    return os.path.splitext(file_of(path))[1].lower() in RAW_SUFFIXES


def _open_tiff(path: str | Path, stream: IO[bytes]) -> Tiff | None:
    tiff = None if _is_raw(path) else open_tiff(stream)
    if tiff and not tiff.is_ordinary:
        if math.prod(tiff.size) > MAX_PIXELS:
            raise UnreadableImage(path, _TOO_LARGE)
        if tiff.num_bytes > MAX_TIFF_BYTES:
            limit = MAX_TIFF_BYTES // 10**9
            raise UnreadableImage(path, f"its bands unpack to over the limit of {limit} GB")
        if tiff.is_cut_short:
            raise UnreadableImage(path, "the file is cut short")
    return tiff


def _open_image(path: str | Path, stream: IO[bytes]) -> ImageFile.ImageFile:
    # Most raw files pass for TIFF, and Pillow would quietly read their thumbnail.
    if _is_raw(path) and stream.read(2) != b"\xff\xd8":
        raise UnreadableImage(path, "a camera raw file; export it as JPEG or TIFF")
    image = Image.open(stream, formats=_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise UnreadableImage(path, _TOO_LARGE)
    return image


def _ends_properly(image: ImageFile.ImageFile, stream: IO[bytes]) -> bool:
    length = os.fstat(stream.fileno()).st_size
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        starts = image.tag_v2.get(TiffImagePlugin.STRIPOFFSETS, ())
        counts = image.tag_v2.get(TiffImagePlugin.STRIPBYTECOUNTS, ())
        return all(start + count <= length for start, count in zip(starts, counts, strict=False))
    if image.format == "BMP":
        stream.seek(2)
        return int.from_bytes(stream.read(4), "little") <= length
    if image.format in ("HEIF", "AVIF"):
        return videos.end_of_boxes(stream, length) == length
    ending = _ENDINGS.get(image.format or "", b"")
    stream.seek(length - len(ending))
    return stream.read() == ending


def _read_deep_colour(stream: IO[bytes], tiff: Tiff | None) -> Image.Image:
    """Scale a TIFF's or a PNG's colours with regard to all 16 bits."""
    import imagecodecs

    if tiff:
        return tiff.read().convert("RGB")
    stream.seek(0)
    pixels = imagecodecs.png_decode(stream.read())
    return to_eight_bits(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)
