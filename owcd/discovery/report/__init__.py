"""The files that people read: groups.csv, summary.json, and report.html with all inside it."""

import math
from importlib import resources
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from owcd.discovery.browse import Screens
from owcd.discovery.edits.decisions import UNDECIDED
from owcd.discovery.fit.checks import valid_checks
from owcd.discovery.fit.layout import class_tree
from owcd.discovery.labels.groups_file import COLUMNS
from owcd.discovery.report.activity import daily_activity
from owcd.discovery.report.profiles import place_of_column, profile_classes, worth_labelling
from owcd.discovery.report.summary import summarise
from owcd.discovery.report.thumbnails import thumbnails
from owcd.discovery.store.folder import Folder
from owcd.discovery.store.state import Place
from owcd.fileio.atomic import write_json, write_text
from owcd.fileio.problems import command_line
from owcd.pages import assemble

MOST_SUSPECTS_SHOWN = 48
MOST_CASES_SHOWN = 200
FURTHER_PHOTOS = 1000  # for the map and the cards, so that a small collection is there whole
HURRIED_PICTURE_SECONDS = 0.7
_SCRIPTS = (
    *("common.js", "drafts.js", "groups.js", "cards.js"),
    *("map.js", "tree.js", "activity.js", "sections.js"),
)


class Report:
    """One that ``is_hurried`` does without the pictures that it has no time to make."""

    def __init__(self, folder: Folder, features: np.ndarray, is_hurried: bool = False) -> None:
        self._picture_seconds = HURRIED_PICTURE_SECONDS if is_hurried else math.inf
        self._folder, self._table, self._features = folder, folder.table, features
        self._profiles = profile_classes(folder.table, features)

    def groups(self) -> list[list[Any]]:
        """Return the rows of groups.csv. A settled group stays listed when its photos are away."""
        table, rows = self._table, []
        details = {
            each.outcome.group: [
                each.photos,
                each.nearest_known,
                table.catalogue.paths[each.typical[0]],
            ]
            for each in self._profiles.classes
            if each.outcome.group and each.photos
        }
        for group in sorted({*details, *table.settled}, key=lambda group: (len(group), group)):
            name, merge_into, discard = table.ledger.decisions.get(group, UNDECIDED)
            decision = [name, merge_into, "yes" if discard else ""]
            rows.append([group, *decision, *details.get(group, [0, "", ""]), table.ledger.run])
        return rows

    def write(self, facts: dict[str, Any]) -> dict[str, Any]:
        """Write the summary and the page, and return the first. ``facts`` are about the run."""
        table, features = self._table, self._features
        folder, root = self._folder.path, self._folder.find_images()
        to_label = worth_labelling(table, Screens(table, lambda: features).open_rows()[0])
        summary = summarise(table, features, self._profiles.assigned) | facts
        summary |= {"folder": str(root), "encoder": self._folder.encoder.name}
        summary["label_next"] = [
            {"path": table.catalogue.paths[row], "reason": reason} for row, reason in to_label
        ]
        write_json(folder / "summary.json", summary)
        data = self._page_data(folder, root, summary, to_label)
        files = resources.files(__name__) / "page"
        write_text(folder / "report.html", assemble(files, "report", _SCRIPTS, data))
        return summary

    def _page_data(
        self, folder: Path, root: Path, summary: dict[str, Any], to_label: list[tuple[int, str]]
    ) -> dict[str, Any]:
        table, (profiles, assigned, centres) = self._table, self._profiles
        rows, ids, command = table.sorted_rows, table.catalogue.ids, table.settings.command
        places = place_of_column(table).tolist()
        suspects = [(row, places[rival]) for row, rival in table.doubted.items()][
            :MOST_SUSPECTS_SHOWN
        ]
        contacts = zip_longest(*(each.typical + each.borderline for each in profiles))
        wanted = [row for row, _ in (*to_label, *suspects)]
        wanted += [row for rank in contacts for row in rank if row is not None]
        wanted += range(min(FURTHER_PHOTOS, len(rows)))  # the order of ids is a random one
        # The report is passed on, and what was discarded may be pictures of people.
        files = {ids[row]: root / rows[row].path for row in wanted if rows[row].label}
        subjects = table.catalogue.subjects
        pictures = thumbnails(files, subjects, folder, self._picture_seconds)
        shown = {row for row in wanted if rows[row].label and ids[row] in pictures}
        classes = [
            each._replace(
                typical=[row for row in each.typical if row in shown],
                borderline=[row for row in each.borderline if row in shown],
            )
            for each in profiles
        ]
        positions = valid_checks(table).positions
        filled = [index for index, each in enumerate(profiles) if each.photos]
        problems = [
            {**each, "cases": each["cases"][:MOST_CASES_SHOWN], "count": len(each["cases"])}
            for each in summary["problems"]
        ]
        sheet = folder.resolve() / f"more-labels-{summary['labelled']}.csv"
        return {
            "title": root.resolve().name,
            "command": command,
            "keepCase": table.settings.keep_case,
            "hasBoxes": bool(table.catalogue.boxes),
            "labelSheet": sheet.name,
            "labelCommand": f"{command} {command_line(['--labels', str(sheet)])}",
            "originals": Place.of(root, folder).address + "/",
            "summary": {**summary, "problems": problems, "suspect_labels": len(table.doubted)},
            "classes": [
                {**each._asdict(), **each.outcome._asdict(), "label": each.outcome.pile.label}
                for each in classes
            ],
            "discardedClasses": sorted(table.discarded),
            "columns": COLUMNS,
            "groups": self.groups(),
            "tree": {"leaves": filled, "joins": class_tree(centres[filled])},
            "activity": daily_activity(table),
            "suspects": suspects,
            "toLabel": to_label,
            "photos": {
                "path": table.catalogue.paths,
                "class": assigned.tolist(),
                "confidence": [round(100 * row.confidence) for row in rows],
                "given": [int(row.kind == "given") for row in rows],
                "unsure": [int(row.unsure) for row in rows],
                "place": np.round(positions * 4000).astype(int).ravel().tolist(),
            },
            "subjects": {row: str(subjects[ids[row]]) for row in shown if ids[row] in subjects},
            "pictures": {row: pictures[ids[row]] for row in sorted(shown)},
        }
