"""Turn a folder of photos, and a sheet or class folders, into paths, labels and problems."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from owcd.fileio.cells import name_key
from owcd.fileio.problems import Problem, summarise
from owcd.photos.boxes import Aside, Boxes, BoxOptions, find_boxes
from owcd.photos.class_folders import read_class_folders
from owcd.photos.class_names import says_cannot_tell, stands_for_none
from owcd.photos.images import content_hash
from owcd.photos.label_columns import find_layout
from owcd.photos.moved_rows import EarlierSheet, ReadSheet, follow_pictures
from owcd.photos.occasions import Occasions, Placing
from owcd.photos.origins import Origins, join_origins, read_origins
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import SheetOptions
from owcd.photos.regions import file_of
from owcd.photos.scan import scan_folder
from owcd.photos.sheet_rows import Reading, read_rows
from owcd.photos.statements import (
    CANNOT_TELL,
    Statement,
    in_one_spelling,
    one_label_each,
    sightings_by_file,
)
from owcd.photos.survey import require_photos, survey


@dataclass(frozen=True)
class PhotoSet:
    """The photos of a folder. Every path is relative to ``root``, with forward slashes.

    With ``boxes``, the paths name boxes and not whole photos: see `owcd.photos.regions`.
    """

    root: Path
    paths: list[str]  # the readable photos, sorted
    labels: dict[str, str]  # path to class name, for the labelled ones among them
    unreadable: dict[str, str]  # path to cause
    problems: list[Problem]
    source: str  # where the labels came from, in words
    unlabelled: str | None  # the folder beside the class folders, if those gave labels
    #: The photos that each source gave a label: a sheet, or None for the class folders.
    listed_in: dict[Path | None, list[str]] = field(default_factory=dict)
    encoding: str | None = None  # that the user named for text files
    keep_case: bool = False
    origins: dict[Path, Origins] = field(default_factory=dict)  # of each sheet, by file
    boxes: Boxes | None = None
    empties: dict[str, Aside] = field(default_factory=dict)  # frames that have left ``paths``
    readings: dict[Path, Reading] = field(default_factory=dict)  # of each sheet
    times: dict[str, float | None] = field(default_factory=dict)  # of each file, by its camera
    placing: Placing = Placing()
    options: SheetOptions = SheetOptions()
    sheets: dict[Path, ReadSheet] = field(default_factory=dict)  # for a later run's ``earlier``

    @property
    def classes(self) -> dict[str, int]:
        """The number of labelled photos in each class."""
        return dict(sorted(Counter(self.labels.values()).items()))

    @property
    def aside(self) -> dict[str, Aside]:
        return self.boxes.aside if self.boxes else self.empties

    @cached_property
    def occasions(self) -> Occasions:
        return Occasions(self.times, join_origins(self.origins.values()), self.placing)


def read_photo_set(
    root: str | Path,
    sheets: str | Path | Sequence[str | Path] | None = None,
    options: SheetOptions | None = None,
    unlabelled: str | None = None,
    keep_case: bool = False,
    limit: int | None = None,
    with_labels: bool = True,
    boxes: BoxOptions | None = None,
    skip: Sequence[Path] = (),
    earlier: Mapping[Path, EarlierSheet] | None = None,
    class_level: int | None = None,
    placing: Placing | None = None,
) -> PhotoSet:
    """Find the photos below ``root`` and their labels. Only the photos' headers are decoded.

    Labels come from ``sheets``; without any, from the class folders beside a folder that is named
    ``unlabelled`` or has one of the usual names. Names that differ in case alone are one class
    unless ``keep_case``. More than ``limit`` photos raise `TooManyPhotos` before any is opened.
    Unless ``with_labels``, no folder is taken for a class. The folders ``skip`` are left out.
    ``earlier`` is how a discovery folder last read the sheets. ``class_level`` says whether the
    outer (1) or the inner (2) of nested folders are the classes.
    """
    root = Path(root)
    options = options or SheetOptions()
    scan = scan_folder(root, skip, limit)
    require_photos(root, scan)
    found = scan.images
    sheets = [sheets] if isinstance(sheets, str | Path) else sheets or []
    problems, sources = [], []
    typed_in: dict[Path | None, list[Statement]] = {}
    if with_labels and (unlabelled or not sheets):
        pairs, unlabelled = read_class_folders(found, unlabelled, class_level)
        if pairs:
            sources.append(f"the class folders beside '{unlabelled}'")
            typed_in[None] = [Statement(path, name) for path, name in pairs]
    origins, readings, read = {}, {}, {}
    index = PhotoIndex(root, found if sheets else [])
    for sheet in map(Path, sheets):
        before = (earlier or {}).get(sheet, EarlierSheet(SheetOptions(), {}))
        own = options.on_top_of(before.options)
        layout = find_layout(sheet, index, own)
        matches = index.match([layout.path_in(row) for row in layout.rows])
        matches, rows, moves = follow_pictures(layout, matches, before.rows, root, found)
        read[sheet] = ReadSheet(own, rows)
        prefix = f"{sheet.name} " if len(sheets) > 1 else ""
        typed_in[sheet], readings[sheet], faults = read_rows(
            sheet, layout, matches, own.empty_labels, prefix
        )
        matched = [match.photos[0] if len(match.photos) == 1 else None for match in matches]
        origins[sheet], doubts = read_origins(layout, matched, sheet.name)
        problems += [*layout.problems, *moves, *faults, *doubts]
        sources.append(layout.description)

    unreadable, passed_over, times = survey(root, scan)
    paths = [path for path in found if path not in unreadable]
    detected = find_boxes(boxes, root, paths, list(unreadable)) if boxes else None
    typed, unnamed = [], {}
    for source, said in typed_in.items():
        words = (read[source].options if source else options).empty_labels
        empty = sorted(
            name for name in {each.name for each in said} if stands_for_none(name, words)
        )
        typed += [each for each in said if each.name not in empty and file_of(each.path) in times]
        doubts_in_words = set(filter(says_cannot_tell, empty))
        unnamed[source] = {file_of(each.path) for each in said if each.name in doubts_in_words}
        headline = "Words that are read as no label (--empty-labels= makes classes of them)"
        problems += summarise("missing_words", headline, empty if words is None else [])
    statements, name_problems = in_one_spelling(typed, keep_case)
    sightings = sightings_by_file(statements)
    # In a program's export, the boxes are a person's own, and not owcd's.
    drawn = {sheet for sheet, reading in readings.items() if reading.format}
    place = detected.place if detected else file_of
    statements = [
        each._replace(path=place(each.path)) if each.source in drawn else each
        for each in statements
    ]
    labels, conflicts = one_label_each(statements, sightings)
    listed_in = {
        source: [each.path for each in statements if each.source == source] for source in typed_in
    }
    for sheet, listed in origins.items():
        seen = {file: {CANNOT_TELL: 0} for file in unnamed[sheet] - sightings.keys()}
        seen |= {file: sightings.get(file, {}) for file in map(file_of, listed_in[sheet])}
        origins[sheet] = listed._replace(sightings=seen)
    whole = PhotoSet(
        root=root,
        paths=paths,
        labels=labels,
        unreadable=unreadable,
        problems=problems,
        source=" and ".join(sources),
        unlabelled=unlabelled,
        listed_in=listed_in,
        encoding=options.encoding,
        keep_case=keep_case,
        origins=origins,
        readings=readings,
        times=times,
        placing=_with_class_folders(placing or Placing(), statements),
        options=options,
        sheets=read,
    )
    problems += [
        *describe_unreadable(unreadable),
        *name_problems,
        *conflicts,
        *_conflicting_copies(root, labels),
        *passed_over,
        *whole.occasions.problems,
    ]
    return _in_boxes(whole, detected)


def _with_class_folders(placing: Placing, statements: Sequence[Statement]) -> Placing:
    """A class may be named like a site by chance, as 1 is. Then its photos lie elsewhere."""
    inside = Counter(
        (each.name, name_key(each.name) in name_key(each.path).split("/")[:-1])
        for each in statements
    )
    classes = {name for name, _ in inside if inside[name, True] > inside[name, False]}
    return placing._replace(classes=sorted({*placing.classes, *classes}))


def _in_boxes(photos: PhotoSet, boxes: Boxes | None) -> PhotoSet:
    """Put the boxes in the place of their photos, with what the sheets say of those."""
    rows = {*boxes.subjects, *boxes.aside} if boxes else set()
    lost = {path for path in photos.labels if path != file_of(path) and path not in rows}
    labels = {path: name for path, name in photos.labels.items() if path not in lost}
    headline = "Rows for a box that --boxes does not give"
    problems = [*photos.problems, *summarise("missing_box", headline, sorted(lost))]
    if boxes is None:
        return replace(photos, labels=labels, problems=problems)
    boxes = boxes.overruled_by(labels)
    labels, doubts = boxes.hand_down(labels)
    listed_in = {source: set(paths) for source, paths in photos.listed_in.items()}
    return replace(
        photos,
        paths=boxes.subjects,
        labels=labels,
        problems=[*problems, *boxes.problems, *doubts],
        listed_in={
            source: [path for path in labels if path in paths or file_of(path) in paths]
            for source, paths in listed_in.items()
        },
        boxes=boxes,
    )


def describe_unreadable(causes: dict[str, str]) -> list[Problem]:
    cases = [f"{path}: {cause}" for path, cause in sorted(causes.items())]
    return summarise("unreadable", "Photos that cannot be read", cases)


def _conflicting_copies(root: Path, labels: dict[str, str]) -> list[Problem]:
    by_size = defaultdict(list)
    for path in labels:
        by_size[(root / file_of(path)).stat().st_size].append(path)
    by_content = defaultdict(list)
    for paths in by_size.values():  # only files of one size can be copies, so few are read
        if len({labels[path] for path in paths}) > 1:
            for path in paths:
                by_content[content_hash(root / path)].append(path)
    cases = [
        " = ".join(f"{path} ({labels[path]})" for path in paths)
        for paths in by_content.values()
        if len({labels[path] for path in paths}) > 1
    ]
    return summarise("conflicting_duplicates", "Duplicate photos with different labels", cases)
