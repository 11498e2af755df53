"""Take each row's label for its photo, or say why it cannot be."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from owcd.fileio.cells import is_error_cell, is_json_cell, tidy
from owcd.fileio.problems import Problem, count_of, summarise
from owcd.photos.class_names import stands_for_none
from owcd.photos.photo_index import Match
from owcd.photos.photo_table import Layout
from owcd.photos.regions import join_box, split_box
from owcd.photos.statements import Statement

_ROW_PROBLEMS = {
    "missing_photo": "Rows that match no photo",
    "ambiguous_name": "Rows left out because they fit several photos (add the folder)",
    "matched_by_name": "Rows matched by file name alone, as the photo is in another folder",
    "broken_label": "Rows left out because a formula failed",
    "json_label": "Rows left out because the cell holds JSON, and not a plain name",
    "extra_cells": "Rows left out for having more cells than the header (put the label in quotes)",
    "unread_counts": "Counts that are no whole number, and are not used",
}
_REASONS = {
    "unvalidated_labels": "that no person has validated",
    "missing_words": "with a word for no label",
    "missing_photo": "without a photo",
    "stray_observations": "of no medium",
    "ambiguous_name": "with several photos",
    "broken_label": "with a failed formula",
    "json_label": "with JSON",
    "extra_cells": "with too many cells",
}


class Reading(NamedTuple):
    """How a file of labels was read."""

    format: str  # empty for a plain sheet
    rows: int
    set_aside: dict[str, int]  # rows, by the kind of their problem

    def __str__(self) -> str:
        reasons = [f"{count:,} {_REASONS[kind]}" for kind, count in self.set_aside.items()]
        return (
            f"{self.format or 'a plain sheet'}, with {count_of(self.rows, 'row')}. "
            f"Set aside: {', '.join(reasons) or 'none'}."
        )


def read_rows(
    sheet: Path,
    layout: Layout,
    matches: Sequence[Match],
    no_labels: Sequence[str] | None,
    prefix: str,
) -> tuple[list[Statement], Reading, list[Problem]]:
    """``no_labels`` are the words that stand for none, and ``prefix`` begins each case."""
    header = layout.header.cells if layout.header else []
    width = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)
    can_spill = layout.from_text and layout.label == width - 1
    box_column = layout.column("box") if layout.box is None else layout.box
    words = {row.cell(layout.label) for row in layout.rows}
    words = {word for word in words if tidy(word) and stands_for_none(word, no_labels)}
    statements = {}  # by the row's cells, since one that was pasted twice adds no individuals
    faults: dict[str, list[str]] = defaultdict(list)
    for row, match in zip(layout.rows, matches, strict=True):
        label = row.cell(layout.label)
        if not tidy(label):
            continue
        case = f"{prefix}row {row.number}, {tidy(layout.path_in(row)) or 'no file name'}"
        if not match.photos:
            faults["missing_photo"].append(case)
        elif len(match.photos) > 1:
            others = " or ..." if len(match.photos) > 3 else ""
            faults["ambiguous_name"].append(f"{case} ({' or '.join(match.photos[:3])}{others})")
        elif is_error_cell(label):
            faults["broken_label"].append(f"{case} ({label})")
        elif is_json_cell(label) and not layout.format:
            faults["json_label"].append(f"{case} ({label[:40]})")
        elif can_spill and len(row.cells) > len(header) and row.cell(width).strip():
            faults["extra_cells"].append(case)
        else:
            # Any column of that name is passed over unless it is as in owcd's own tables.
            box = split_box(join_box("photo", tidy(row.cell(box_column))))[1]
            if (count := _count(cell := tidy(row.cell(layout.individuals)))) is None:
                faults["unread_counts"].append(f"{case} ({cell[:20]})")
            statements[tuple(row.cells)] = Statement(
                path=join_box(match.photos[0], box),
                name=label,
                individuals=count or 0,
                annotator=tidy(row.cell(layout.annotator)),
                source=sheet,
            )
            faults["missing_words"] += [label] if label in words else []
            if match.by_name_alone:
                faults["matched_by_name"].append(f"{case} ({match.photos[0]})")
    for problem in layout.problems:
        faults[problem.kind] += problem.cases
    set_aside = {kind: len(faults[kind]) for kind in _REASONS if faults[kind]}
    problems = [summarise(kind, text, faults[kind]) for kind, text in _ROW_PROBLEMS.items()]
    return (
        list(statements.values()),
        Reading(layout.format, len({row.number for row in layout.rows}), set_aside),
        [problem for each in problems for problem in each],
    )


def _count(cell: str) -> int | None:
    """Return 0 for a cell that gives no count, and None for one such as "5+" or "#N/A"."""
    with suppress(ValueError):
        number = float(re.sub(r",(?=0?$|00$)", ".", cell))  # 2,0 is two, but 2,000 is not
        if number.is_integer() and 0 <= number < 10**6:
            return int(number)
    is_meant = any(map(str.isdigit, cell)) or is_error_cell(cell)
    return None if is_meant and not stands_for_none(cell) else 0
