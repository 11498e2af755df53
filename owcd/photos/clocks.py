"""Find the photos of a clock that lost its setting, and put a wrong clock right."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import pairwise
from posixpath import dirname

from owcd.errors import OwcdError
from owcd.photos.capture import moment_of, seconds_of
from owcd.photos.written_times import read_times

_USUAL_FIRST_YEARS = (1970, 1980, 2000)
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_OFFSET = re.compile(r"([-+])((?:\d{1,5}[dhms])+)")


def find_reset(times: Mapping[str, float]) -> set[str]:
    """Return the files whose clock had fallen back to the first of January of some year."""
    moments = {file: moment_of(time) for file, time in sorted(times.items())}
    starts: dict[int, datetime] = {}
    by_folder = defaultdict(list)
    for file, moment in moments.items():
        starts[moment.year] = min(moment, starts.get(moment.year, moment))
        by_folder[dirname(file)].append((file, moment))
    false_years = {year for year in starts if _is_false_year(year, starts)}
    reset = {file for file, moment in moments.items() if moment.year in false_years}
    return reset.union(*map(_reset_on_a_card, by_folder.values()))


def is_first_day(moment: datetime) -> bool:
    return (moment.month, moment.day) == (1, 1)


def parse_shift(text: str) -> tuple[float, bool]:
    """Return the seconds of "+1h30m" and False, or those of a date with its time and True."""
    if found := _OFFSET.fullmatch(text.replace(" ", "").lower()):
        parts = re.findall(r"(\d+)(\D)", found[2])
        return sum(int(found[1] + number) * _UNITS[unit] for number, unit in parts), False
    if not (time := read_times([text])[0]):
        raise OwcdError(
            f"--shift-clock: '{text}' is neither a shift such as +1h or -2d30m, nor a time such "
            "as 2026-05-31 14:30."
        )
    return seconds_of(datetime.fromisoformat(time)), True


def _is_false_year(year: int, starts: Mapping[int, datetime]) -> bool:
    """Other cameras start at the year of their firmware, which lies apart from the survey's."""
    if year - 1 in starts:
        return False
    is_apart = year + 1 not in starts and max(starts) > year
    if year in _USUAL_FIRST_YEARS:
        return is_apart or starts[year].month == 1
    return is_apart and is_first_day(starts[year])


def _reset_on_a_card(photos: list[tuple[str, datetime]]) -> set[str]:
    """``photos`` are those of one folder, in the order of their names."""
    counts = Counter(moment for _, moment in photos if moment == datetime(moment.year, 1, 1))
    reset = {file for file, moment in photos if counts[moment] > 2}
    steps = list(pairwise(moment for _, moment in photos))
    if sum(after < before and not is_first_day(after) for before, after in steps) > len(steps) / 10:
        return reset  # the names do not follow the time
    latest, has_fallen = datetime.min, False
    for file, moment in photos:
        falls = is_first_day(moment) and latest - moment > timedelta(days=31)
        has_fallen = falls or (has_fallen and moment < latest)
        if has_fallen:
            reset.add(file)
        else:
            latest = moment
    return reset
