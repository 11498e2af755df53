"""A table of photos and independent events for each class, with the audit's intervals."""

from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from owcd.discovery.audit import Sample, audit_figures
from owcd.discovery.events import Event, shows_something
from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import check_file
from owcd.discovery.export.parts import OF_TIME, find_parts
from owcd.discovery.export.results import Results
from owcd.discovery.export.surveys import Survey
from owcd.discovery.sightings import stated_individuals
from owcd.discovery.table import Row
from owcd.fileio.atomic import write_bytes
from owcd.fileio.cells import name_key
from owcd.fileio.problems import Problem
from owcd.fileio.tables import encode_csv
from owcd.photos.class_names import EMPTY, kind_of_word
from owcd.photos.label_formats.records import MODEL, PERSON

COLUMNS = ("label", "photos", "events", "labelled_by_you", "labelled_by_model", "unsure", "untimed")
_NO_FIGURES = "", "", ""

Part = tuple[str, ...]
_LEFT_OUT = ("\0",)  # the part of photos that count in none


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: ",".join(COLUMNS[:4]).encode() in start)
    content, written = count_table(results, options)
    write_bytes(path, content)
    return written._replace(message=f"Wrote {path}: {written.message}")


def count_table(
    results: Results, options: ExportOptions, batch: int | None = None
) -> tuple[bytes, Written]:
    """An audit corrects the counts only if it is of the same ``batch`` as the rows."""
    survey = Survey(results, options)
    items = survey.rows
    titles, parts, problems = find_parts(results, options, survey.occasions)

    # An event that lasts over midnight is one, and counts for the day on which it began.
    lasting = [at for at, name in enumerate(titles) if name_key(name) not in OF_TIME]
    apart = {file: tuple(part[at] for at in lasting) for file, part in parts.items()}
    events = list(filter(shows_something, survey.events(apart)))
    cells: dict[tuple[Part, str], list[Row]] = defaultdict(list)
    for item in items:
        cells[parts[item.file], item.label].append(item)
    begun: dict[tuple[Part, str], list[Event]] = defaultdict(list)
    for event in events:
        begun[parts[event.name], event.label].append(event)
    parts |= dict.fromkeys(survey.left_out, _LEFT_OUT)
    audited, note = _audited(results, parts, batch, is_whole=not (titles or survey.left_out))
    nights = _nights(survey, titles)
    has_events = audited and results.catalogue.occasions.are_of_a_survey
    audited_events = _audited_events(results, survey, parts, apart) if has_events else {}
    for key in (*audited, *product(nights, {event.label for event in events})):
        cells.setdefault(key, [])

    has_boxes = any(item.box for item in items)
    has_herds = has_boxes or bool(results.table and stated_individuals(results.table))
    rows = []
    for (part, label), own in sorted(cells.items()):
        files, sources = {item.file for item in own}, [item.labelled_by for item in own]
        # Empty frames are photos, but no visits. A 0 would pass for a species that was not seen.
        is_empty, visits = kind_of_word(label) == EMPTY, begun[part, label]
        row: list[Any] = [*part, label, len(files), "" if is_empty else len(visits)]
        row += [sources.count(PERSON), sources.count(MODEL), sum(item.unsure for item in own)]
        row += [sum(survey.occasions[file].time is None for file in files)]
        row += [sum(bool(item.box) for item in own)] if has_boxes else []
        if has_herds:
            row += ["" if is_empty else sum(event.individuals for event in visits)]
        if audited:
            row += [*audited.get((part, label), _NO_FIGURES), note]
        if nights:
            has_rate = nights.get(part) and not is_empty
            rate = round(100 * len(visits) / nights[part], 2) if has_rate else ""
            row += [nights.get(part, ""), rate]
        row += audited_events.get((part, label), _NO_FIGURES) if has_events else ()
        rows.append(row)
    header = [f"by_{name}" if name_key(name) in COLUMNS else name for name in titles]
    header += [*COLUMNS, *(["boxes"] if has_boxes else []), *(["individuals"] if has_herds else [])]
    if audited:
        header += [f"audited_{'boxes' if has_boxes else 'photos'}", "audited_low", "audited_high"]
        header += ["note"]
    header += ["trap_nights", "events_per_100_nights"] if nights else []
    header += ["audited_events", "audited_events_low", "audited_events_high"] if has_events else []

    message = survey.describe(events)
    if nights:
        message += f" {survey.describe_nights()}"
    elif survey.deployments:
        message += " Trap-nights are given only by site, date, month or hour."
    problems += survey.problems
    if note:
        problems.append(Problem("audit", note))
    elif not audited:
        message += " The counts are the model's own: an audit in `owcd review` corrects them."
    if left_out := sum(not row.label for row in results.rows):
        message += f" Not counted: {left_out:,} without a label."
    return encode_csv(header, rows), Written(message, problems)


def _nights(survey: Survey, titles: list[str]) -> dict[Part, float]:
    """Return each part's trap-nights, or none if the parts are not made of sites and days."""
    keys, nights = list(map(name_key, titles)), defaultdict[Part, float](float)
    if not survey.is_timed or not set(keys) <= {"site", *OF_TIME}:
        return {}
    for site, days in survey.nights.items():
        for (day, share), hour in product(days.items(), range(24 if "hour" in keys else 1)):
            moment = f"{day} {hour:02}"
            nights[tuple(site if key == "site" else moment[OF_TIME[key]] for key in keys)] += share
    return {part: round(total, 2) for part, total in nights.items()}


def _audited_events(
    results: Results, survey: Survey, parts: dict[str, Part], apart: dict[str, Part]
) -> dict[tuple[Any, str], tuple[int, ...]]:
    """No event spans files that are ``apart``, and each counts for the part where it began."""
    assert results.table
    find = partial(survey.events, apart)
    events = Sample(results.table).events(find, files=apart.keys() - survey.left_out)
    estimates = events.estimates(lambda event: parts[event.name]).items()
    return {(part, name): each.rounded() for part, own in estimates for name, each in own.items()}


def _audited(
    results: Results, parts: dict[str, Part], batch: int | None, is_whole: bool
) -> tuple[dict[tuple[Part, str], tuple[int, ...]], str]:
    """Return the corrected count of each part and label, and what is to be said of them."""
    if not (results.table and (figures := audit_figures(results.table))):
        return {}, ""
    if figures["batch"] != batch:
        return {}, "The audit is of one batch of photos alone, so it does not correct this table."
    counts: dict[Part, Any] = {(): figures["counts"]}
    if not is_whole:
        part_of = {row.path: parts[row.file] for row in results.rows}
        counts = Sample(results.table).counts_in_parts(part_of)
    found = {
        (part, name): each.rounded()
        for part, own in counts.items()
        for name, each in own.items()
        if part != _LEFT_OUT
    }
    return found, " ".join(filter(None, (figures["provisional"], figures["outdated"])))
