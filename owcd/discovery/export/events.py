"""A table with a row for each independent event."""

from pathlib import Path

from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import check_file
from owcd.discovery.export.results import Results
from owcd.discovery.export.surveys import Survey
from owcd.fileio.tables import write_csv
from owcd.photos.capture import clock_text
from owcd.photos.label_formats.records import PERSON

COLUMNS = (
    *("site", "label", "start", "end", "photos", "individuals"),
    *("labelled_by_you", "unsure", "event"),
)


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: ",".join(COLUMNS).encode() in start)
    survey = Survey(results, options)
    rows = [
        [
            *(event.site, event.label, clock_text(event.start), clock_text(event.end)),
            len({row.file for row in event.rows}),
            event.individuals,
            len({row.file for row in event.rows if row.labelled_by == PERSON}),
            str(all(row.unsure for row in event.rows)).lower(),
            event.id,
        ]
        for event in survey.detections
    ]
    write_csv(path, COLUMNS, rows)
    return Written(f"Wrote {path}: {survey.describe(survey.detections)}", survey.problems)
