"""A sheet that follows no program's rules. The readers of other tables build on this one."""

from collections.abc import Collection, Sequence

from owcd.errors import OwcdError
from owcd.fileio.cells import UNCOMPUTED
from owcd.fileio.problems import Problem
from owcd.photos.capture import iso_time
from owcd.photos.label_choice import (
    find_label_column,
    gather_marks,
    holds_json,
    seems_predicted,
    spread_over,
)
from owcd.photos.photo_table import (
    COMPUTE_FIRST,
    FOLDER_NAMES,
    Layout,
    SheetOptions,
    Table,
    is_own_sheet,
)

_SEQUENCE_NAMES = ("seqid", "sequenceid", "burstid", "eventid", "sequence", "seq", "burst")
_EVENT_NAMES = ("event", "episode")  # a sequence too, unless the sheet has no other labels
_SITE_NAMES = ("site", "siteid", "station", "stationid", "location", "locationid", "camera")
# "timestamp" is not among them, since it is as often the time at which the row was written.
_TIME_NAMES = ("datetime", "datetimeoriginal", "datecaptured", "capturetime")


def read_labels(
    table: Table,
    options: SheetOptions,
    format: str = "",
    not_labels: Collection[int | None] = (),
    needs_labels: bool = True,
    takes_json: bool = False,
) -> Layout:
    """Find the other columns of a ``table`` whose column of photos is known."""
    options = SheetOptions() if is_own_sheet(table) else options
    path, photos, details, from_text = table.path, table.photos, table.details, table.from_text
    sequence = table.chosen(
        options.sequence_column, "--sequence-column", (*_SEQUENCE_NAMES, *_EVENT_NAMES)
    )
    problems = []
    label = len(table.all)  # beyond the last, and so empty
    if marks := spread_over(table, options.label_column or ""):
        details = [f"labels in {len(marks)} columns", *details]
        table, from_text = gather_marks(table, marks), False
    elif options.label_column:
        label = table.named(options.label_column, "--label-column")
        if label == photos:
            raise OwcdError(f"In {path}, {table.title(label)} holds the photos, not labels.")
    elif needs_labels:
        label = _guess_label_column(table, sequence, not_labels)
        if seems_predicted(table, label):
            message = (
                f"The labels in {table.title(label)} of {path.name} seem to be a model's. They are "
                "taken as true, so give only those that a person has checked."
            )
            problems.append(Problem("predicted_labels", message))
    _require_names(table, label, takes_json)

    folders = (table.find(name) for name in FOLDER_NAMES)
    folder = next((at for at in folders if at not in (None, photos, label)), None)
    site = table.chosen(options.site_column, "--site-column", _SITE_NAMES)
    sequence, site = (None if at in (photos, label) else at for at in (sequence, site))
    clock = time_columns(table)
    times = [iso_time(" ".join(map(row.cell, clock))) for row in table.rows] if clock else []
    roles = {"photos": photos, "labels": None if marks else label, "sequences": sequence}
    roles |= {"sites": site, "times": clock[0] if any(times) else None}
    listed = [
        f"{role} in {table.title(at)}"
        for role, at in roles.items()
        if at is not None and at in table.all
    ]
    return Layout(
        header=table.header,
        rows=table.rows,
        path=photos,
        label=label,
        folder=folder,
        from_text=from_text,
        description=f"{path.name} ({', '.join(filter(None, [format, *listed, *details]))})",
        sequence=sequence,
        site=site,
        times=times,
        format=format,
        problems=problems,
    )


def time_columns(table: Table) -> Sequence[int]:
    """Return the column with the time of capture, or those with its date and its time of day."""
    whole, parts = table.find(*_TIME_NAMES), (table.find("date"), table.find("time"))
    if whole is not None:
        return [whole]
    return [] if None in parts else [at for at in parts if at is not None]


def _guess_label_column(
    table: Table, sequence: int | None, not_labels: Collection[int | None]
) -> int:
    """A sheet may give sequences alone. Its labels are then in an empty column beyond the last."""
    label = find_label_column(table, {sequence, *not_labels})
    if label is not None:
        return label
    if sequence is not None:
        is_name = "".join(table.words(sequence)) in _EVENT_NAMES and sequence not in not_labels
        return sequence if is_name else len(table.all)
    raise OwcdError(
        f"{table.path} has no column that looks like labels beside the photos in "
        f"{table.title(table.photos)}. Add one, or choose one with --label-column."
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
