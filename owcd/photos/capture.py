"""When a photo was taken."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from PIL import ExifTags

from owcd.photos.images import read_exif

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_FIRST = re.compile(r"(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)")
_NAMED_MONTH = re.compile(rf"(\d\d?)[- ]({'|'.join(_MONTHS)})[- ](\d{{4}})", re.IGNORECASE)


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


def iso_time(text: str) -> str:
    """Return a sheet's date and time by its own clock, as "2026-05-31 14:30:00".

    It is empty for what cannot be read, and for 01/02/2026, which is two different days.
    """
    text = text.strip()
    if found := _YEAR_FIRST.match(text):
        text = f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}{text[found.end() :]}"
    elif found := _NAMED_MONTH.match(text):  # as older versions of Timelapse write it
        month = _MONTHS.index(found[2].lower()) + 1
        text = f"{found[3]}-{month:02}-{found[1]:0>2}{text[found.end() :]}"
    with suppress(ValueError):
        moment = datetime.fromisoformat(re.sub(r" +(\d:)", r" 0\1", " ".join(text.split())))
        # A date alone would make all of a day's photos seem to be of one moment.
        if len(text) > len("2026-05-31"):
            return moment.replace(tzinfo=None).isoformat(" ", "seconds")
    return ""


def seconds_of(time: str) -> float:
    """Return an `iso_time` as `capture_time` would."""
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()
