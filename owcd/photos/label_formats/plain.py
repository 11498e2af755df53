"""Find the columns of a table, by its program's `Dialect` or else by their names and content."""

from collections.abc import Collection

from owcd.errors import OwcdError
from owcd.fileio.cells import UNCOMPUTED, Row, name_key
from owcd.photos.label_choice import (
    find_label_column,
    gather_marks,
    holds_json,
    holds_marks,
    seems_predicted,
    spread_over,
)
from owcd.photos.label_formats.dialects import Dialect
from owcd.photos.label_formats.guesses import find_guesses
from owcd.photos.label_formats.records import describe_unchecked
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import (
    COMPUTE_FIRST,
    FOLDER_NAMES,
    Layout,
    SheetOptions,
    Table,
    is_own_sheet,
    looks_like_photo,
)
from owcd.photos.taxon_names import whole_names
from owcd.photos.written_times import describe_unread, read_times

_EVENT_NAMES = ("event", "episode")  # a sequence too, unless the sheet has no other labels
_DAY_NAMES = ("date", "datum", "fecha", "eventdate", "capturedate", "datecaptured")
_CLOCK_NAMES = ("time", "uhrzeit", "zeit", "heure", "hora", "eventtime", "capturetime")


def read_labels(
    table: Table,
    index: PhotoIndex,
    options: SheetOptions,
    dialect: Dialect,
    not_labels: Collection[int | None] = (),
    needs_labels: bool = True,
    takes_json: bool = False,
) -> Layout:
    """Find the other columns of a ``table`` whose column of photos is known."""
    options = SheetOptions() if is_own_sheet(table) else options
    path, photos, details, from_text = table.path, table.photos, table.details, table.from_text
    sequence = table.chosen(options.sequence_column, "--sequence-column", dialect.sequences)
    site, count = _site_column(table, options, dialect), table.find(*dialect.counts)
    clock = _time_columns(table, dialect)
    label = len(table.all)  # beyond the last, and so empty
    if marks := spread_over(table, options.label_column or ""):
        details = [f"labels in {len(marks)} columns", *details]
        table, from_text, count = gather_marks(table, marks), False, label + 1
    elif options.label_column:
        label = table.named(options.label_column, "--label-column")
        if label == photos:
            raise OwcdError(f"In {path}, {table.title(label)} holds the photos, not labels.")
    elif (stated := table.find(*dialect.labels)) is not None:
        label = stated
    elif needs_labels:
        taken = {*not_labels, *map(table.find, dialect.own), site, *clock}
        label = _guess_label_column(
            table, sequence, taken, may_lack=site is not None or bool(clock)
        )
        _require_no_counter(table, label, dialect)
    _require_names(table, label, takes_json)
    rows, unchecked = _labelled_by_a_person(table, label, dialect)
    if not (options.label_column or unchecked or dialect.labels) and seems_predicted(table, label):
        raise OwcdError(
            f"The labels in {table.title(label)} of {path} seem to be a model's. If a person has "
            f'checked them all, say so with --label-column "{table.name(label)}".'
        )

    sequence, site, count = (
        None if at in (photos, label) else at for at in (sequence, site, count)
    )
    written = [[row.cell(at) for row in rows] for at in clock]
    times = read_times(*written) if clock else []
    unread = describe_unread(path, list(map(" ".join, zip(*written, strict=True))), times)
    roles = {"photos": photos, "labels": None if marks else label, "sequences": sequence}
    roles |= {"sites": site, "times": clock[0] if any(times) else None}
    listed = [
        f"{role} in {table.title(at)}"
        for role, at in roles.items()
        if at is not None and at in table.all
    ]
    return Layout(
        header=table.header,
        rows=rows,
        path=photos,
        label=label,
        folder=_folder_column(table, index, dialect, label),
        from_text=from_text,
        description=f"{path.name} ({', '.join(filter(None, [dialect.name, *listed, *details]))})",
        sequence=sequence,
        site=site,
        individuals=count,
        annotator=table.find(*dialect.annotators),
        times=times,
        format=dialect.name,
        problems=[*describe_unchecked(path, unchecked), *unread],
    )


def _labelled_by_a_person(
    table: Table, label: int, dialect: Dialect
) -> tuple[list[Row], list[str]]:
    """Return the rows, with whole names and without a model's, and the photos that had those."""
    is_guess, is_by_a_person = find_guesses(table), dialect.is_by_a_person
    if is_by_a_person:

        def is_guess(row: Row) -> bool:
            return not is_by_a_person(lambda *names: row.cell(table.find(*names)))

    rows, unchecked = [], []
    for row, name in zip(table.rows, whole_names(table, label), strict=True):
        if name.strip() and is_guess(row):
            unchecked.append(row.cell(table.photos))
            name = ""
        elif name_key(name) in dialect.no_labels:
            name = ""
        rows.append(row.with_cell(label, name))
    return rows, unchecked


def _site_column(table: Table, options: SheetOptions, dialect: Dialect) -> int | None:
    """A ``location`` may be that of the file."""
    if options.site_column:
        return table.named(options.site_column, "--site-column")
    for column in map(table.find, dialect.sites):
        if column is not None and (values := set(table.values(column))):
            files = sum("://" in each or looks_like_photo(each) for each in values)
            if table.words(column) != ["location"] or 2 * files < len(values):
                return column
    return None


def _folder_column(table: Table, index: PhotoIndex, dialect: Dialect, label: int) -> int | None:
    stated = table.find(*dialect.folders)
    if stated is not None and any(
        index.has_ending(f"{row.cell(stated)}/{row.cell(table.photos)}") for row in table.rows
    ):
        return stated
    usual = map(table.find, FOLDER_NAMES)
    return next((at for at in usual if at not in (None, table.photos, label)), None)


def _time_columns(table: Table, dialect: Dialect) -> list[int]:
    """Return the column with the time of capture, or those with its date and its time of day."""
    whole, day, clock = (table.find(*each) for each in (dialect.times, _DAY_NAMES, _CLOCK_NAMES))
    if whole is not None and (whole not in (day, clock) or None in (day, clock)):
        return [whole]
    if day is not None and clock is not None and not any(read_times(table.values(clock))):
        return [day, clock]
    # Either may hold the whole time. A column of days alone gives none, and is no fault.
    return [at for at in (clock, day) if at is not None and _holds_times(table.values(at))][:1]


def _holds_times(values: list[str]) -> bool:
    return any(":" in value and len(value) > len("11:45:00 PM") for value in values) or any(
        read_times(values)
    )


def _guess_label_column(
    table: Table, sequence: int | None, not_labels: Collection[int | None], may_lack: bool
) -> int:
    """A sheet may give sequences, sites or times alone. Its labels are then beyond its columns."""
    label = find_label_column(table, {sequence, *not_labels})
    if label is not None:
        return label
    if sequence is not None:
        is_name = "".join(table.words(sequence)) in _EVENT_NAMES and sequence not in not_labels
        return sequence if is_name else len(table.all)
    if may_lack:
        return len(table.all)
    raise OwcdError(
        f"{table.path} has no column that looks like labels beside the photos in "
        f"{table.title(table.photos)}. Add one, or choose one with --label-column."
    )


def _require_no_counter(table: Table, label: int, dialect: Dialect) -> None:
    is_named = bool({"species", "label", "class", "category"} & set(table.words(label)))
    if dialect.has_counters and table.values(label) and holds_marks(table, label) and not is_named:
        name = table.name(label)
        raise OwcdError(
            f"In {table.path}, {table.title(label)} is a counter or a flag, and no other "
            f'column looks like labels. If it marks the class {name}, give --label-column "{name},"'
            f' with the comma. If its values are the classes, give --label-column "{name}".'
        )


def _require_names(table: Table, label: int, takes_json: bool) -> None:
    for at in (table.photos, label):
        if UNCOMPUTED in table.values(at):
            raise OwcdError(f"In {table.path}, {table.title(at)} has {COMPUTE_FIRST}")
    if not takes_json and holds_json(table, label):
        raise OwcdError(
            f"In {table.path}, {table.title(label)} holds JSON and not plain names, such as "
            f"{table.values(label)[0][:60]}. Put each photo's class into a column of its own, and "
            "choose that with --label-column. Label Studio's exports are read if they are whole."
        )
