"""Lay out what a structured file says of each photo as the rows of a sheet."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import Row, name_key
from owcd.fileio.problems import Problem, summarise
from owcd.photos.photo_table import Layout, SheetOptions
from owcd.photos.regions import Box
from owcd.photos.written_times import describe_unread, read_times

PERSON, MODEL = "person", "model"  # as owcd's exports say who gave a label
_OWN_COLUMNS = ("file", "label", "sequence", "site", "box", "individuals")


class Record(NamedTuple):
    """One label of one photo. A photo without any has a record with an empty one."""

    number: int  # of the photo's entry, from 1
    file: str
    label: str = ""
    sequence: str = ""
    site: str = ""
    box: Box | None = None
    time: str = ""  # as the file has it
    individuals: str = ""
    fields: Mapping[str, Any] = {}  # all else that it says of the photo


def lay_out(
    path: Path,
    format: str,
    records: Sequence[Record],
    options: SheetOptions,
    problems: Sequence[Problem] = (),
) -> Layout:
    """The options may name another of the records' fields for the sequence or the site."""
    further = [key for each in records for key in each.fields if key not in _OWN_COLUMNS]
    further = list(dict.fromkeys(further))
    rows = [
        Row(
            each.number,
            [
                *each[1:5],
                str(each.box or ""),
                each.individuals,
                *(text_of(each.fields.get(key)) for key in further),
            ],
        )
        for each in records
    ]
    header = [*_OWN_COLUMNS, *further]

    def column(wanted: str) -> int:
        if (key := name_key(wanted)) not in (keys := list(map(name_key, header))):
            raise OwcdError(f"{path} has no field '{wanted}'. {suggest(wanted, header)}")
        return keys.index(key)

    written = [each.time for each in records]
    times = read_times(written)
    return Layout(
        header=Row(0, header),
        rows=rows,
        path=0,
        label=1,
        folder=None,
        from_text=False,
        description=f"{path.name} ({format})",
        sequence=column(options.sequence_column or "sequence"),
        site=column(options.site_column or "site"),
        times=times,
        individuals=column("individuals"),
        format=format,
        problems=[*problems, *describe_unread(path, written, times)],
    )


def text_of(value: Any) -> str:
    """Return a single value as a sheet would show it, and nothing for a list or a record."""
    if value is None or isinstance(value, dict | list):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def box_in_pixels(corner_and_size: Any, width: Any, height: Any) -> Box | None:
    """Return None where the photo's size is not stated. The label is then the whole photo's."""
    if not (corner_and_size and width and height):
        return None
    sides = (float(width), float(height)) * 2
    shares = [float(value) / side for value, side in zip(corner_and_size, sides, strict=True)]
    return Box(*(min(share, 1.0) if share > 0 else 0.0 for share in shares))


def turned_box(corner_and_size: Any, degrees: Any) -> list[float]:
    """Return the upright box around one that was turned about its middle, as CVAT allows."""
    left, top, width, height = map(float, corner_and_size)
    cosine, sine = (abs(each(math.radians(float(degrees or 0)))) for each in (math.cos, math.sin))
    across, down = width * cosine + height * sine, width * sine + height * cosine
    return [left + (width - across) / 2, top + (height - down) / 2, across, down]


def describe_unchecked(path: Path, files: Sequence[str]) -> list[Problem]:
    headline = f"Predictions in {path.name} that no person has validated, and that are not used"
    return summarise("unvalidated_labels", headline, files)


def describe_unsigned(path: Path, column: str) -> Problem:
    return Problem(
        "unsigned_labels",
        f"{path.name} does not say in {column} who gave its labels, so they are taken as a "
        "person's. Remove any that a model gave.",
    )
