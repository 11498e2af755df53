"""The trap-nights of each site in each occasion, to go with the detection histories."""

import re
from pathlib import Path

from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.history import Calendar
from owcd.discovery.export.outputs import check_file
from owcd.discovery.export.results import Results
from owcd.discovery.export.surveys import Survey
from owcd.fileio.tables import write_csv

_HEADER = re.compile(rb"(\xef\xbb\xbf)?site,\d{4}-")


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: bool(_HEADER.match(start)))
    survey = Survey(results, options)
    calendar = Calendar(survey, options.occasion_days)
    rows = [
        [site, *(round(own[at], 3) if at in own else "" for at in range(len(calendar.titles)))]
        for site, own in calendar.nights.items()
    ]
    write_csv(path, ["site", *calendar.titles], rows)
    return Written(f"Wrote {path}: {calendar.description}", survey.problems)
