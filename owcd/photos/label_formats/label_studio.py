"""Label Studio's exports: JSON, JSON-MIN, CSV and TSV. Only submitted annotations count."""

import json
from collections.abc import Collection, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from owcd.fileio.cells import Row, Sheet, is_json_cell
from owcd.fileio.json_files import expecting, parse_json
from owcd.photos.label_formats import plain
from owcd.photos.label_formats.dialects import Dialect
from owcd.photos.label_formats.records import box_in_pixels, describe_unchecked, text_of
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions, Table, find_table
from owcd.photos.regions import Box

FORMAT = "Label Studio"
_OWN_COLUMNS = (
    *("id", "annotationid", "annotator", "createdat", "updatedat", "leadtime", "agreement"),
    *("historyid", "reviews"),
)


def is_its_table(table: Table) -> bool:
    signs = (("annotationid",), ("annotator",), ("leadtime",))
    return sum(table.find(*names) is not None for names in signs) >= 2


def is_its_content(content: Any) -> bool:
    tasks = content if isinstance(content, list) else [content]
    return any(
        isinstance(task, dict) and ("annotation_id" in task or isinstance(task.get("data"), dict))
        for task in tasks
    )


def read_tasks(path: Path, content: Any, index: PhotoIndex, options: SheetOptions) -> Layout:
    """Read either JSON export, by way of the table that the CSV export would be."""
    entries: list[tuple[int, dict[Any, Any]]] = []
    unchecked = []
    with expecting(path, f"an export of {FORMAT}"):
        for number, task in enumerate(content if isinstance(content, list) else [content], 1):
            if "data" not in task:  # JSON-MIN is flat already
                entries.append((number, dict(task)))
                continue
            answers = list(_answers(task))
            data = {("data", name): value for name, value in task["data"].items()}
            entries += [(number, {**data, **each}) for each in answers or [{}]]
            if task.get("predictions") and not answers:
                unchecked.append(f"task {task.get('id', number)}")
        # A control may have the name of a field of the data, and must not be mixed up with it.
        keys = list(dict.fromkeys(key for _, entry in entries for key in entry))
        rows = [Row(number, [_cell(entry.get(key)) for key in keys]) for number, entry in entries]
    given = {at for at, key in enumerate(keys) if isinstance(key, tuple)}
    names = [
        key if at not in given else f"data.{key[1]}" if key[1] in keys else key[1]
        for at, key in enumerate(keys)
    ]
    photos = find_table(path, Sheet("", [Row(0, names), *rows]), index, None).photos if names else 0
    table = Table(path, Row(0, names), rows, photos)
    if options.path_column:
        table.photos = table.named(options.path_column, "--path-column")
    # What came in with a task is no annotation, and may well be a model's guess.
    layout = read_table(table, index, options, given)
    return layout._replace(problems=[*layout.problems, *describe_unchecked(path, unchecked)])


def read_table(
    table: Table, index: PhotoIndex, options: SheetOptions, given: Collection[int] = ()
) -> Layout:
    dialect = Dialect(FORMAT, own=_OWN_COLUMNS, is_by_a_person=lambda cell: True)
    layout = plain.read_labels(table, index, options, dialect, given, takes_json=True)
    annotation, width, rows = table.find("annotationid"), len(table.all), []
    times: list[str] = []
    for answer, (row, time) in enumerate(
        zip(layout.rows, layout.times or repeat(""), strict=False)
    ):
        cells, cell = [row.cell(at) for at in range(width)], row.cell(layout.label)
        cells[layout.path] = _file_name(cells[layout.path])
        if annotation is not None and not row.cell(annotation).strip():
            cell = ""
        with expecting(table.path, f"an export of {FORMAT} (row {row.number})"):
            place = f"{table.path}, row {row.number},"
            found = list(_labels(parse_json(cell, place) if is_json_cell(cell) else cell))
        rows += [
            Row(row.number, [*cells, name, str(box or ""), str(answer)])
            for name, box in found or [("", None)]
        ]
        times += [time] * (len(rows) - len(times))
    header = Row(0, [*(table.name(at) for at in range(width)), "", "box"])
    return layout._replace(
        header=header,
        rows=rows,
        label=width,
        box=width + 1,
        annotator=width + 2,
        from_text=False,
        times=times,
    )


def _answers(task: dict[str, Any]) -> Iterator[dict[str, list[Any]]]:
    """Yield each annotation's values by the control that they were given with."""
    done = task.get("annotations") or task.get("completions") or ()
    done = [each for each in done if not each.get("was_cancelled")]
    for annotation in [each for each in done if each.get("ground_truth")] or done:
        values: dict[str, list[Any]] = {}
        for result in annotation["result"]:
            if any(_labels(value := result.get("value"))):
                values.setdefault(str(result["from_name"]), []).append(value)
        yield values


def _labels(value: Any, box: Box | None = None) -> Iterator[tuple[str, Box | None]]:
    if isinstance(value, list):
        for each in value:
            yield from _labels(each, box)
    elif isinstance(value, dict):
        if {"x", "y", "width", "height"} <= value.keys():  # in percent
            box = box_in_pixels([value[key] for key in ("x", "y", "width", "height")], 100, 100)
        for key, names in value.items():
            if key == "taxonomy":  # each is a path from the root
                yield from _labels([lineage[-1] for lineage in names], box)
            elif key == "choices" or key.endswith("labels"):
                yield from _labels(names, box)
    elif name := text_of(value):
        yield name, box


def _cell(value: Any) -> str:
    return json.dumps(value) if value and isinstance(value, dict | list) else text_of(value)


def _file_name(address: str) -> str:
    """Files on the server's own disk are given as /data/local-files/?d=folder/a%20b.jpg."""
    _, mark, path = address.partition("/local-files/?d=")
    return unquote(path) if mark else address
