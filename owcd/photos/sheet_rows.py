"""Take each row's label for its photo, or say why it cannot be."""

from collections import defaultdict
from collections.abc import Sequence

from owcd.fileio.cells import is_error_cell, is_json_cell, tidy
from owcd.fileio.problems import Problem, summarise
from owcd.photos.photo_index import Match
from owcd.photos.photo_table import Layout
from owcd.photos.regions import join_box, split_box

_ROW_PROBLEMS = {
    "missing_photo": "Rows that match no photo",
    "ambiguous_name": "Rows left out because they fit several photos (add the folder)",
    "matched_by_name": "Rows matched by file name alone, as the photo is in another folder",
    "broken_label": "Rows left out because a formula failed",
    "json_label": "Rows left out because the cell holds JSON, and not a plain name",
    "extra_cells": "Rows left out for having more cells than the header (put the label in quotes)",
}


def read_rows(
    layout: Layout, matches: Sequence[Match], prefix: str
) -> tuple[list[tuple[str, str]], list[Problem]]:
    header = layout.header.cells if layout.header else []
    width = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)
    can_spill = layout.from_text and layout.label == width - 1
    box_column = layout.column("box")
    pairs = []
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
            pairs.append((join_box(match.photos[0], box), label))
            if match.by_name_alone:
                faults["matched_by_name"].append(f"{case} ({match.photos[0]})")
    problems = [summarise(kind, text, faults[kind]) for kind, text in _ROW_PROBLEMS.items()]
    return pairs, [problem for each in problems for problem in each]
