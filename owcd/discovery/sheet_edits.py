"""Sheets and class folders as a source of edits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from owcd.discovery.edits import Edit, Given, PhotoKey, label_edits
from owcd.discovery.groups_file import looks_like_group
from owcd.discovery.memory import link_to
from owcd.discovery.said import Said
from owcd.fileio.problems import Problem, count_of, summarise
from owcd.fileio.sheets import name_key
from owcd.photos.labels import PhotoSet

CLASS_FOLDERS = "the class folders"
PASSED_IN = "labels that a program passed in"


def sheet_edits(
    photos: PhotoSet,
    keys: Sequence[PhotoKey],
    said: Said,
    members: Mapping[str, Sequence[str]],
    folder: Path,
    forget_others: bool = False,
) -> list[Edit]:
    """Return the edits that bring the log up to date with the sheets behind ``photos``.

    A sheet that is given speaks for itself in full: a row that has left it takes its label along.
    The labels of a sheet that is not given stay, unless ``forget_others``.
    """
    sheet_of = {
        path: _name(source, folder) for source, paths in photos.listed_in.items() for path in paths
    }
    wanted = {
        (path, photo): Given.parse(photos.labels[path], members, sheet_of.get(path, PASSED_IN))
        for path, photo in keys
        if path in photos.labels
    }
    given_now, present = _sheets_given(photos, folder), {photo for _, photo in keys}
    changes = {
        key: Given(sheet=before.sheet)
        for key, before in said.sheet_labels.items()
        if key not in wanted
        # The label of a photo that is away waits for it.
        and (forget_others or (before.sheet in given_now and key[1] in present))
    }
    changes |= {key: given for key, given in wanted.items() if said.sheet_labels.get(key) != given}
    return label_edits(changes, members)


def describe_labels(photos: PhotoSet, labels: Mapping[str, Given], folder: Path) -> list[Problem]:
    """Say where the ``labels`` in force are not simply those of the sheets behind ``photos``."""
    given_now = _sheets_given(photos, folder) | {""}
    kept = Counter(given.sheet for given in labels.values() if given.sheet not in given_now)
    overruled = [
        f"{path} ({labels[path].text}, not {name})"
        for path, name in photos.labels.items()
        if path in labels and name_key(labels[path].text) != name_key(name)
    ]
    in_groups = Counter(given.group for given in labels.values() if given.group)
    names = sorted({given.name for given in labels.values()})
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
            [name for name in names if looks_like_group(name)],
        ),
    ]


def _name(source: Path | None, folder: Path) -> str:
    return CLASS_FOLDERS if source is None else link_to(source, folder)


def _sheets_given(photos: PhotoSet, folder: Path) -> set[str]:
    # A folder of version 1 knows its sheets only by their description.
    return {*(_name(source, folder) for source in photos.listed_in), photos.source, PASSED_IN}
