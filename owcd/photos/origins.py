"""Read from a sheet each photo's sequence, site and time."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from owcd.fileio.cells import is_error_cell, name_key, tidy
from owcd.fileio.problems import Problem
from owcd.photos.photo_table import Layout
from owcd.photos.statements import Sightings

_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "-", "-1", "unknown"}
_PLACE_IN_SEQUENCE = re.compile(r"\d+ ?(/|of|\|) ?\d+|Single")  # as cameras and Timelapse write it
_EPISODE = re.compile(r"(\d+):\d+\|\d+")  # the episode, the photo's place in it, and its length
_WHOLE_NUMBER = re.compile(r"(\d+)(\.0*)?")


class Origins(NamedTuple):
    """By path. A photo for which the sheet has no value is left out."""

    sequences: dict[str, str]
    sites: dict[str, str]
    times: dict[str, str]  # as `owcd.photos.written_times.read_times` gives them
    sightings: dict[str, Sightings] = {}

    def renamed(self, names: Iterable[tuple[str, str]]) -> "Origins":
        """Return the values of the second of each pair of ``names``, under the first."""
        pairs = list(names)
        return Origins._make({new: own[old] for new, old in pairs if old in own} for own in self)


def join_origins(sheets: Iterable[Origins]) -> Origins:
    """Return what all sheets together say. A later one wins."""
    joined = Origins({}, {}, {}, {})
    for sheet in sheets:
        for values, further in zip(joined, sheet, strict=True):
            values.update(further)  # type: ignore[attr-defined]
    return joined


def read_origins(
    layout: Layout, paths: Sequence[str | None], sheet: str
) -> tuple[Origins, list[Problem]]:
    """``paths`` holds the photo of each of the layout's rows, or None where there is none."""
    sequences, sites = {}, {}
    times = {path: time for path, time in zip(paths, layout.times, strict=False) if path and time}
    for row, path in zip(layout.rows, paths, strict=True):
        if path is None:
            continue
        if site := _value(row.cell(layout.site)):
            sites[path] = site
        if sequence := _value(row.cell(layout.sequence)):
            if number := _EPISODE.fullmatch(sequence) or _WHOLE_NUMBER.fullmatch(sequence):
                # Counting starts again at each camera.
                sequence = f"{site}/{PurePosixPath(path).parent}/{int(number[1])}"
            sequences[path] = sequence
    if not _are_places(sequences):
        return Origins(sequences, sites, times), []
    message = (
        f"The sequence column of {sheet} seems to give each photo's place in its sequence, and not "
        "which sequence that is, so it is not used. Choose another with --sequence-column."
    )
    return Origins({}, sites, times), [Problem("sequence_column", message)]


def _value(cell: str) -> str:
    return "" if is_error_cell(cell) or name_key(cell) in _NO_VALUE else tidy(cell)


def _are_places(sequences: dict[str, str]) -> bool:
    """Tell whether values are like 1, 2, 3, 1, 2, 3, which would join every third photo."""
    values = [sequences[path] for path in sorted(sequences)]
    if 2 * sum(bool(_PLACE_IN_SEQUENCE.fullmatch(value)) for value in values) > len(values):
        return True
    counts = Counter(values)
    steps = [
        (before.rpartition("/"), after.rpartition("/"))
        for before, after in zip(values, values[1:], strict=False)
    ]
    # In the order of file names, a place mostly goes up by one. A sequence's id mostly stays.
    rises = sum(
        before[0] == after[0] != ""
        and f"{before[2]}{after[2]}".isdecimal()
        and int(after[2]) == int(before[2]) + 1
        for before, after in steps
    )
    return len(values) > 3 * len(counts) and rises > 0.45 * len(steps)
