"""Detection histories: for each class and site, whether an event began in each occasion."""

import re
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import check_file
from owcd.discovery.export.results import Results
from owcd.discovery.export.surveys import Survey
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of, summarise
from owcd.fileio.tables import write_csv
from owcd.photos.capture import moment_of

MOST_OCCASIONS = 10_000


class Calendar:
    """Occasions of equal length, which at all sites count from the survey's first midnight."""

    def __init__(self, survey: Survey, length: int) -> None:
        if not 1 <= length <= MOST_OCCASIONS:
            raise OwcdError(f"--occasion takes 1 to {MOST_OCCASIONS:,} days, not {length}.")
        days = [day for own in survey.nights.values() for day in own]
        days += [day for each in survey.deployments for day in each.days]
        if not days:
            raise OwcdError(
                "No photo has a time of capture, so there are no occasions. Give the times in a "
                "sheet with --labels, or put a wrong clock right with --shift-clock."
            )
        self._first, self._length = min(days), length
        if (count := self.number_of(max(days)) + 1) > MOST_OCCASIONS:
            raise OwcdError(
                f"From {min(days)} to {max(days)} there are over {MOST_OCCASIONS:,} occasions. "
                "Is a clock wrong? Otherwise make them longer with --occasion."
            )
        self.titles = [str(self._first + timedelta(length * number)) for number in range(count)]
        #: For each site, the trap-nights of those occasions in which a camera ran.
        self.nights = {site: defaultdict[int, float](float) for site in survey.nights}
        for site, own in survey.nights.items():
            for day, share in own.items():
                self.nights[site][self.number_of(day)] += share
        self.description = (
            f"{count_of(count, 'occasion')} of {count_of(length, 'day')} from {self._first}. "
            f"{survey.describe_nights()}"
        )

    def number_of(self, day: date) -> int:
        return (day - self._first).days // self._length


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: bool(re.search(rb"label,site,\d{4}-", start)))
    survey = Survey(results, options)
    calendar, events = Calendar(survey, options.occasion_days), survey.detections
    detected = {
        (event.label, event.site, calendar.number_of(moment_of(event.start).date()))
        for event in events
        if event.start is not None
    }

    def cell(label: str, site: str, number: int) -> int | str:
        return int((label, site, number) in detected) if number in nights[site] else ""

    nights, numbers = calendar.nights, range(len(calendar.titles))
    rows = [
        [label, site, *(cell(label, site, number) for number in numbers)]
        for label in sorted({event.label for event in events})
        for site in nights
    ]
    write_csv(path, ["label", "site", *calendar.titles], rows)
    untimed = [event.id for event in events if event.start is None]
    return Written(
        f"Wrote {path}: {survey.describe(events)} {calendar.description}",
        [*survey.problems, *summarise("untimed", "Events left out for having no time", untimed)],
    )
