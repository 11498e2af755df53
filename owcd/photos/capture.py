"""When a photo was taken, by the camera's clock."""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from PIL import ExifTags

# How each Reconyx maker note begins, where it has the time, and in which form and order.
_RECONYX = (
    (b"\x01\xf1", 22, "<6H", ("second", "minute", "hour", "month", "day", "year")),
    (b"\x01\xf1", 22, ">6H", ("second", "minute", "hour", "month", "day", "year")),
    (b"RECONYXUF\0", 59, "<5BH", ("second", "minute", "hour", "day", "month", "year")),
    (b"RECONYXH2\0", 62, "<6H", ("second", "minute", "hour", "day", "month", "year")),
)
_IN_EXIF = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D(\d\d?)\D(\d\d?)")
_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_. T]{0,3}| at )"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\d{3})?(?!\d)"
)


def capture_time(exif: Mapping[int, object], name: str) -> float | None:
    """Return the clock at the exposure, in seconds, or None if neither tags nor name tell.

    The time of the last change is not taken in its place: a batch export gives all files the same.
    """
    found = _IN_EXIF.match(str(exif.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 "))
    moment = (
        _moment(found)
        or _in_maker_note(exif.get(ExifTags.Base.MakerNote))
        or _moment(_IN_NAME.search(name))
    )
    return seconds_of(moment) if moment else None


def seconds_of(moment: datetime) -> float:
    return moment.replace(tzinfo=UTC).timestamp()  # only the clock counts, so any zone will do


def moment_of(seconds: float) -> datetime:
    """Undo `seconds_of`."""
    return datetime(1970, 1, 1) + timedelta(seconds=round(seconds))


def clock_text(seconds: float | None) -> str:
    return "" if seconds is None else moment_of(seconds).isoformat(" ")


def _moment(found: re.Match[str] | None) -> datetime | None:
    with suppress(ValueError):
        if found:
            year, month, day, hour, minute, second = map(int, found.groups())
            return datetime(year, month, day, hour, minute, second)
    return None


def _in_maker_note(note: object) -> datetime | None:
    for start, place, form, fields in _RECONYX:
        with suppress(ValueError, struct.error):
            if isinstance(note, bytes) and note.startswith(start):
                return datetime(
                    **dict(zip(fields, struct.unpack_from(form, note, place), strict=True))
                )
    return None
