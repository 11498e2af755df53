"""The CSV file that Timelapse exports: its own columns, and those of the user's template."""

from owcd.errors import OwcdError
from owcd.photos.label_choice import holds_marks
from owcd.photos.label_formats import plain
from owcd.photos.label_formats.records import describe_times
from owcd.photos.photo_table import Layout, SheetOptions, Table

FORMAT = "Timelapse"
_OWN_COLUMNS = (
    *("rootfolder", "folder", "relativepath", "datetime", "utcoffset", "deleteflag"),
    *("imagequality", "dark", "episode", "duplicate", "duplicates"),
)


def is_its_table(table: Table) -> bool:
    signs = (("file",), ("relativepath",), ("rootfolder", "deleteflag", "imagequality", "datetime"))
    return all(table.find(*names) is not None for names in signs)


def read_labels(table: Table, options: SheetOptions, needs_labels: bool) -> Layout:
    own = {table.find(name) for name in _OWN_COLUMNS}
    layout = plain.read_labels(table, options, FORMAT, own, needs_labels)
    is_guess = not options.label_column and layout.label in table.all
    if is_guess and _is_counter(table, layout.label):
        name = table.name(layout.label)
        raise OwcdError(
            f"In {table.path}, {table.title(layout.label)} is a counter or a flag, and no other "
            f'column looks like labels. If it marks the class {name}, give --label-column "{name},"'
            f' with the comma. If its values are the classes, give --label-column "{name}".'
        )
    clock = plain.time_columns(table)
    written = [" ".join(map(row.cell, clock)) for row in layout.rows] if clock else []
    doubts = describe_times(table.path, written, layout.times)
    return layout._replace(problems=[*layout.problems, *doubts])


def _is_counter(table: Table, column: int) -> bool:
    is_named = bool({"species", "label", "class", "category"} & set(table.words(column)))
    return bool(table.values(column)) and holds_marks(table, column) and not is_named
