"""Read a sheet's column of dates and times, in whichever way they are spelt."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from dateutil import parser

from owcd.fileio.problems import Problem, summarise

_NUMBERS = re.compile(r"(\d{4}|\d\d?)([-/.:]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)\.?[T_, ]*(.*)")
_DIGITS = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)[-T_ ]?(\d{4}.*|\d\d?:.*|)")
_CLOCK = re.compile(
    r"(\d\d?)([-:.h]?)(\d\d)(?:\2(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.? ?m\.?)?"
    r" ?(?:Z|UTC|GMT|[A-Z]{1,3}T)? ?(?:[-+]\d\d?(?::?\d\d)?)?",
    re.IGNORECASE,
)
# A spreadsheet that has lost a cell's format shows the days since its first.
_SERIAL, _FIRST_DAY = re.compile(r"[2-6]\d{4}([.,]\d+)?"), datetime(1899, 12, 30)
_SHARE_OF_A_DAY = re.compile(r"0[.,]\d{3,}|0[.,](5|75)")
_WITHOUT_A_DATE = re.compile(r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]")


def read_moments(cells: Sequence[str]) -> list[datetime | date | None]:
    """Return what each cell says by its own clock, or None if that cannot be told.

    04/06/2026 is two different days, unless another cell of the column shows which is meant.
    """
    texts = [" ".join(cell.split()) for cell in cells]
    order = _order([found for text in set(texts) if (found := _NUMBERS.fullmatch(text))])
    read: dict[str, datetime | date | None] = dict.fromkeys(texts)
    for text in read:
        with suppress(ValueError, OverflowError):
            read[text] = _moment(text, order)
    return [read[text] for text in texts]


def read_times(dates: Sequence[str], clocks: Sequence[str] = ()) -> list[str]:
    """Return each time as "2026-05-31 14:30:00", or "". ``clocks`` is a column of its own.

    A date alone is no time, as it would make all of a day's photos seem to be of one moment.
    """
    moments = read_moments(dates)
    if any(map(_SHARE_OF_A_DAY.fullmatch, clocks)):  # then 0.25 is six o'clock, and not 0:25
        clocks = [re.sub(r"^0[.,]\d+$", r"\g<0>00", clock) for clock in clocks]
    for at, clock in enumerate(clocks):
        if (day := moments[at]) and (clock := _WITHOUT_A_DATE.sub("", clock.strip())):
            try:
                moments[at] = _on(day, clock)
            except ValueError:
                moments[at] = None
    return [each.isoformat(" ") if isinstance(each, datetime) else "" for each in moments]


def describe_unread(path: Path, written: Sequence[str], read: Sequence[str]) -> list[Problem]:
    headline = (
        f"Times in {path.name} that could be two days or are incomplete, so the photos' own are "
        "used (write them like 2026-05-31 14:30)"
    )
    unread = [text.strip() for text, time in zip(written, read, strict=True) if not time]
    return summarise(
        "unread_times", headline, [text for text in unread if any(map(str.isdigit, text))]
    )


def _order(dates: list[re.Match[str]]) -> str:
    """Return "dmy", "mdy" or "ymd" for the dates that do not begin with a whole year, or ""."""
    dates = [each for each in dates if len(each[1]) < 4]
    firsts, seconds, lasts = ({int(each[place]) for each in dates} for place in (1, 3, 4))
    if dates and max(lasts) <= 31 and len(lasts) > len(firsts) and max(firsts) > 12:
        return "ymd"  # a year is what changes least
    has_day_first, has_day_second = max(firsts, default=0) > 12, max(seconds, default=0) > 12
    if has_day_first != has_day_second:
        return "dmy" if has_day_first else "mdy"
    # No country writes the month first with dots.
    return "dmy" if not has_day_second and all(each[2] == "." for each in dates) else ""


def _moment(text: str, order: str) -> datetime | date | None:
    if _SERIAL.fullmatch(text):
        moment = _FIRST_DAY + _days(text)
        return moment.date() if text.isdecimal() else moment
    if found := _DIGITS.fullmatch(text):
        day, clock = date(int(found[1]), int(found[2]), int(found[3])), found[4]
    elif found := _NUMBERS.fullmatch(text):
        numbers = [int(found[place]) for place in (1, 3, 4)]
        day, clock = _day(numbers, "ymd" if len(found[1]) == 4 else order), found[5]
    else:
        return _with_a_named_month(text)
    return _on(day, clock) if clock else day


def _day(numbers: list[int], order: str) -> date:
    first, second, _ = numbers
    if not order and first != second and max(first, second) <= 12:
        raise ValueError("it could be two days")
    parts = dict(zip(order or ("dmy" if first > 12 else "mdy"), numbers, strict=True))
    century = 0 if parts["y"] > 99 else 2000 if parts["y"] < 70 else 1900
    return date(century + parts["y"], parts["m"], parts["d"])


def _on(day: date, clock: str) -> datetime:
    midnight = datetime(day.year, day.month, day.day)
    if _SHARE_OF_A_DAY.fullmatch(clock):
        return midnight + _days(clock)
    if not (found := _CLOCK.fullmatch(clock)):
        raise ValueError("it is no time of day")
    hour = int(found[1])
    if found[5] and hour <= 12:
        hour = hour % 12 + (12 if found[5].lower() == "p" else 0)
    return midnight.replace(hour=hour, minute=int(found[3]), second=int(found[4] or 0))


def _days(number: str) -> timedelta:
    return timedelta(seconds=round(86400 * float(number.replace(",", "."))))


def _with_a_named_month(text: str) -> datetime | date | None:
    if not any(map(parser.parserinfo().month, re.findall("[A-Za-z]{3,}", text[:60]))):
        return None
    # What the parser has to take from its default, the text does not say.
    one, other = (
        parser.parse(text, default=default, ignoretz=True, dayfirst=not text[:4].isdecimal())
        for default in (datetime(1, 1, 1, 0), datetime(4, 3, 2, 1))
    )
    if one.date() != other.date():
        return None
    return one.replace(microsecond=0) if one == other else one.date()
