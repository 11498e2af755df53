"""Write report.html: one file with its data, pictures, style and scripts inside."""

import os
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from owcd.discovery.groups_file import COLUMNS
from owcd.discovery.layout import class_tree
from owcd.discovery.memory import Memory, link_to
from owcd.discovery.page import assemble
from owcd.discovery.results import Results, group_rows
from owcd.discovery.review import class_sums
from owcd.discovery.thumbnails import thumbnails
from owcd.fileio.atomic import write_text
from owcd.fileio.problems import command_line

MOST_SUSPECTS_SHOWN = 48
MOST_CASES_SHOWN = 200
MAP_PHOTOS = 300  # further pictures, so that pointing anywhere on the map shows one nearby
_SCRIPTS = ("common.js", "drafts.js", "groups.js", "map.js", "tree.js", "sections.js")


def write_report(
    path: Path, results: Results, memory: Memory, summary: dict[str, Any], root: Path, command: str
) -> None:
    """``command`` is how to run discovery again, which the page shows after saving."""
    rows = results.rows
    suspects = results.suspects[:MOST_SUSPECTS_SHOWN]
    # The report is passed on, and what was discarded may be pictures of people.
    profiles = [
        profile if outcome.label else profile._replace(typical=[], borderline=[])
        for outcome, profile in zip(results.outcomes, results.profiles, strict=True)
    ]
    shown = {row for profile in profiles for row in profile.typical + profile.borderline}
    shown |= {row for row, _ in results.to_label} | {suspect.row for suspect in suspects}
    shown |= set(range(min(MAP_PHOTOS, len(rows.paths))))  # the order of hashes is a random one
    shown = {row for row in shown if results.predictions[row].label}
    pictures = thumbnails({rows.hashes[row]: root / rows.paths[row] for row in shown}, path.parent)
    filled = [index for index, profile in enumerate(results.profiles) if profile.photos]
    centres = class_sums(rows.features, results.assigned, len(results.profiles))[filled]
    problems = [
        {**problem, "cases": problem["cases"][:MOST_CASES_SHOWN], "count": len(problem["cases"])}
        for problem in summary["problems"]
    ]
    sheet = path.parent.resolve() / f"more-labels-{summary['labelled']}.csv"
    data = {
        "title": root.resolve().name,
        "command": command,
        "keepCase": memory.keep_case,
        "hasBoxes": bool(memory.boxes),
        "labelSheet": sheet.name,
        "labelCommand": f"{command} {command_line(['--labels', str(sheet)])}",
        "originals": quote(os.fsencode(link_to(root, path.parent))) + "/",
        "summary": {**summary, "problems": problems, "suspect_labels": len(results.suspects)},
        "classes": [
            {**outcome._asdict(), **profile._asdict()}
            for outcome, profile in zip(results.outcomes, profiles, strict=True)
        ],
        "columns": COLUMNS,
        "groups": group_rows(results, memory),
        "tree": {"leaves": filled, "joins": class_tree(centres)},
        "suspects": suspects,
        "toLabel": results.to_label,
        "photos": {
            "path": rows.paths,
            "class": results.assigned.tolist(),
            "confidence": [round(100 * row.confidence) for row in results.predictions],
            "given": [int(row.kind == "given") for row in results.predictions],
            "unsure": [int(row.unsure) for row in results.predictions],
            "place": np.round(memory.positions * 4000).astype(int).ravel().tolist(),
        },
        "pictures": {row: pictures.get(rows.hashes[row], "") for row in sorted(shown)},
    }
    write_text(path, render_page(data))


def render_page(data: dict[str, Any]) -> str:
    return assemble(resources.files("owcd.discovery.page"), "report", _SCRIPTS, data)
