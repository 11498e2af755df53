"""Read a sheet that says where each camera stood, when it ran, and when it was out of order."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.cells import Row, header_words, name_key, tidy
from owcd.fileio.sheets import read_sheets
from owcd.fileio.tables import unescape_cell
from owcd.photos.label_formats.dialects import Dialect
from owcd.photos.photo_table import Table
from owcd.photos.written_times import read_moments

LONGEST_YEARS = 30
_SITES = ("locationname", *Dialect().sites)
_STARTS = ("deploymentstart", "setupdate", "setup", "start", "startdate", "datestart", "from")
_ENDS = ("deploymentend", "retrievaldate", "retrieval", "end", "enddate", "dateend", "to", "stop")
_START_TIMES, _END_TIMES = ("setuptime", "starttime"), ("retrievaltime", "endtime")
_OUTAGE = re.compile(r"(?:problem|outage)(\d*)(?:(from|start)|to|end)(?:date)?(\d*)")
_NO_VALUE = ("", "na", "n/a", "nan", "null", "-")
_SECOND = timedelta(seconds=1)
_ADVICE = "It needs the columns site, start and end, or those of camtrapR or Camtrap DP."

Moment = datetime | date
Period = tuple[datetime, datetime]


class Deployment(NamedTuple):
    site: str
    start: Moment
    end: Moment
    outages: list[tuple[Moment, Moment]]
    cells: Mapping[str, str]  # its row, by column names in lower case and without spaces
    row: int

    @property
    def names(self) -> set[str]:
        """What a folder of its photos may be called."""
        further = map(self.cell, ("locationid", "locationname", "deploymentid"))
        return {self.site, *filter(None, further)}

    @property
    def stated_start(self) -> str:
        return self.cell(*_STARTS)

    def cell(self, *names: str) -> str:
        return next(filter(None, map(self.cells.get, names)), "")

    @property
    def days(self) -> tuple[date, date]:
        """The first and the last."""
        return _at(self.start, 0).date(), (_at(self.end, 24) - _SECOND).date()

    def periods(self) -> list[Period]:
        """Return when the camera ran.

        As in camtrapR, a visit without a time was at noon, and such an outage took whole days.
        """
        start, end = _at(self.start, hours=12), _at(self.end, hours=12)
        outages = [(_at(first, hours=0), _at(last, hours=24)) for first, last in self.outages]
        return _less(outages, start, max(end, start + _SECOND))

    def possible_periods(self) -> list[Period]:
        """Return when it may have taken photos: also on a day on which it started or stopped."""
        outages = [(_at(first, hours=24), _at(last, hours=0)) for first, last in self.outages]
        return _less(outages, _at(self.start, hours=0), _at(self.end, hours=24))


def read_deployments(path: Path, encoding: str | None = None) -> list[Deployment]:
    """A row that cannot be understood is refused, since every rate would be wrong without it."""
    table = _find_table(path, encoding)
    start, end = table.find(*_STARTS), table.find(*_ENDS)
    outages, names = _outage_columns(table), ["".join(table.words(at)) for at in table.all]
    clocks = {start: table.find(*_START_TIMES), end: table.find(*_END_TIMES)}
    # All are read together, since one day past the 12th tells the order of the others.
    written = {
        (row.number, at): f"{_value(row, at)} {_value(row, clocks.get(at))}".strip()
        for row in table.rows
        for at in (start, end, *(at for pair in outages for at in pair))
    }
    moments = dict(zip(written, read_moments([*written.values()]), strict=True))

    def span(row: Row, first: int | None, last: int | None) -> tuple[Moment, Moment]:
        found = []
        for at in (first or 0, last or 0):
            if not (moment := moments[row.number, at]):
                text = written[row.number, at]
                fault = f"holds '{text}', which is no date or could be two" if text else "is empty"
                raise OwcdError(
                    f"{path}, row {row.number}: {table.title(at)} {fault}. Write a date like "
                    "2026-05-31, or 2026-05-31 14:30."
                )
            found.append(moment)
        if not 0 < (_at(found[1], 24) - _at(found[0], 0)) / timedelta(366) < LONGEST_YEARS:
            raise OwcdError(
                f"{path}, row {row.number}: {table.title(last or 0)} must come after "
                f"{table.title(first or 0)}, by under {LONGEST_YEARS} years, but they are "
                f"{found[1]} and {found[0]}."
            )
        return found[0], found[1]

    deployments = []
    for row in table.rows:
        cells = {name: _value(row, at) for at, name in enumerate(names)}
        site = next(filter(None, (tidy(row.cell(table.find(name))) for name in _SITES)), "")
        if not (site := next(filter(None, map(cells.get, _SITES)), site)):  # a site may be "NA"
            raise OwcdError(f"{path}, row {row.number} names no site.")
        stops = [span(row, *pair) for pair in outages if any(_value(row, at) for at in pair)]
        begun, ended = span(row, start, end)
        if any(
            _at(last, 24) < _at(begun, 0) or _at(first, 0) > _at(ended, 24) for first, last in stops
        ):
            raise OwcdError(f"{path}, row {row.number}: an outage lies outside its deployment.")
        deployments.append(Deployment(unescape_cell(site), begun, ended, stops, cells, row.number))
    return deployments


def _find_table(path: Path, encoding: str | None) -> Table:
    def is_key(cell: str) -> bool:
        return "".join(header_words(cell[:100])) in (*_SITES, *_STARTS, *_ENDS)

    for sheet in read_sheets(path, is_key, encoding, verbatim=True):
        for at, header in enumerate(sheet.rows[:20]):
            rows = [row for row in sheet.rows[at + 1 :] if row.cells != header.cells]
            table = Table(path, header, rows)
            if rows and None not in (table.find(*names) for names in (_SITES, _STARTS, _ENDS)):
                return table
    raise OwcdError(f"{path} lists no deployments. {_ADVICE}")


def _outage_columns(table: Table) -> list[tuple[int, int]]:
    """Return the pairs of columns that say from when and to when a camera was out of order."""
    ends: dict[str, dict[bool, int]] = {}
    strays = []
    for at in table.all:
        if found := _OUTAGE.fullmatch(name := "".join(table.words(at))):
            ends.setdefault(found[1] + found[3], {})[bool(found[2])] = at
        elif re.search("problem|outage", name) and re.search(r"\d[-/.]\d", str(table.values(at))):
            strays.append(at)
    for at in (*strays, *(min(pair.values()) for pair in ends.values() if len(pair) < 2)):
        raise OwcdError(
            f"In {table.path}, {table.title(at)} seems to be about outages. Give each as a pair of "
            "columns, such as Problem1_from and Problem1_to."
        )
    return [(pair[True], pair[False]) for pair in ends.values()]


def _value(row: Row, column: int | None) -> str:
    return "" if name_key(row.cell(column)) in _NO_VALUE else tidy(row.cell(column))


def _at(moment: Moment, hours: int) -> datetime:
    """Return a time as it is, and a date at that hour."""
    if isinstance(moment, datetime):
        return moment
    return datetime.combine(min(moment, date(9000, 1, 1)), time()) + timedelta(hours=hours)


def _less(outages: list[Period], start: datetime, end: datetime) -> list[Period]:
    periods = []
    for stopped, resumed in sorted(outages):
        if stopped < resumed:
            periods.append((start, min(stopped, end)))
            start = max(start, resumed)
    return [(first, last) for first, last in (*periods, (start, end)) if first < last]
