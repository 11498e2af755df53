"""Sheets and class folders as a source of edits."""

from collections import Counter
from pathlib import Path

from owcd.discovery.edits import Edit, Given, label_edits
from owcd.discovery.edits.decisions import as_group
from owcd.discovery.store.state import Place
from owcd.discovery.table import Table
from owcd.fileio.cells import name_key
from owcd.fileio.problems import Problem, count_of, summarise
from owcd.photos.labels import PhotoSet

CLASS_FOLDERS = "the class folders"


def sheet_edits(photos: PhotoSet, table: Table, folder: Path, forget_others: bool) -> list[Edit]:
    """Return the edits that bring the log up to date with the sheets behind ``photos``.

    A sheet that is given speaks for itself in full: a row that has left it takes its label along.
    The labels of a sheet that is not given stay, unless ``forget_others``.
    """
    catalogue, logged = table.catalogue, table.ledger.sheet_labels
    sheet_of = {
        path: _name(source, folder) for source, paths in photos.listed_in.items() for path in paths
    }
    wanted = {
        catalogue.key_of(path): Given.parse(label, table.members, sheet_of[path])
        for path, label in photos.labels.items()
        if path in catalogue.row_of
    }
    given_now = _sheets_given(photos, folder)
    changes = {
        key: Given(sheet=before.sheet)
        for key, before in logged.items()
        if key not in wanted
        # The label of a photo that is away waits for it.
        and (forget_others or (before.sheet in given_now and catalogue.rows_of(key)))
    }
    changes |= {key: given for key, given in wanted.items() if logged.get(key) != given}
    return label_edits(changes, table.members)


def describe_labels(photos: PhotoSet, table: Table, folder: Path) -> list[Problem]:
    """Say where the labels in force are not simply those of the sheets behind ``photos``."""
    labels, given_now = table.given, _sheets_given(photos, folder) | {""}
    kept = Counter(given.sheet for given in labels.values() if given.sheet not in given_now)
    overruled = [
        f"{path} ({labels[path].text}, not {name})"
        for path, name in photos.labels.items()
        if path in labels and name_key(labels[path].text) != name_key(name)
    ]
    in_groups = Counter(given.group for given in labels.values() if given.group)
    return [
        *summarise(
            "kept_labels",
            "Earlier sheets that still count, though not given now (--forget-sheets drops them)",
            [f"{count_of(count, 'label')} from {sheet}" for sheet, count in kept.items()],
        ),
        *summarise("answered_otherwise", "Rows overruled by your own answers", overruled),
        *summarise(
            "group_labels",
            "Labels that are a group's id, and so put their photos in that group",
            [f"{group} ({count_of(count, 'photo')})" for group, count in in_groups.items()],
        ),
        *summarise(
            "group_like_labels",
            "Labels that look like a group's id, but are none here and so count as classes",
            list(filter(as_group, table.known)),
        ),
    ]


def _name(source: Path | None, folder: Path) -> str:
    return CLASS_FOLDERS if source is None else Place.of(source, folder).link


def _sheets_given(photos: PhotoSet, folder: Path) -> set[str]:
    # The oldest logs know their sheets only by their description.
    return {*(_name(source, folder) for source in photos.listed_in), photos.source}
