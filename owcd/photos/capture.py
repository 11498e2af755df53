"""When a photo was taken."""

from datetime import UTC, datetime
from pathlib import Path

from PIL import ExifTags

from owcd.photos.images import read_exif


def capture_time(path: str | Path) -> float | None:
    """Return the camera's clock at the exposure, in seconds, or None if the file does not say.

    The time of the last change is not taken in its place: a batch export gives all files the same.
    """
    text = read_exif(path).get(ExifTags.Base.DateTimeOriginal)
    try:
        moment = datetime.strptime(str(text).strip("\0 ")[:19], "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp()  # only differences count, so any zone will do
