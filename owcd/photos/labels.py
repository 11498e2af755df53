"""Turn a folder of photos, and a sheet or class folders, into paths, labels and problems."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from owcd.fileio.problems import Problem, summarise
from owcd.photos.boxes import Boxes, BoxOptions, find_boxes
from owcd.photos.class_folders import read_class_folders
from owcd.photos.class_names import stands_for_none, unify_names
from owcd.photos.images import content_hash
from owcd.photos.label_columns import SheetOptions, find_layout
from owcd.photos.moved_rows import EarlierSheet, ReadSheet, follow_pictures
from owcd.photos.origins import Origins, read_origins
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.regions import file_of
from owcd.photos.scan import scan_folder
from owcd.photos.sheet_rows import read_rows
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
    origins: dict[Path, Origins] = field(default_factory=dict)  # of each sheet
    boxes: Boxes | None = None
    formats: dict[Path, str] = field(default_factory=dict)  # of each sheet; empty for a plain one
    options: SheetOptions = SheetOptions()
    sheets: dict[Path, ReadSheet] = field(default_factory=dict)  # for a later run's ``earlier``

    @property
    def classes(self) -> dict[str, int]:
        """The number of labelled photos in each class."""
        return dict(sorted(Counter(self.labels.values()).items()))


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
    typed_in: dict[Path | None, list[tuple[str, str]]] = {}
    if with_labels and (unlabelled or not sheets):
        pairs, unlabelled = read_class_folders(found, unlabelled, class_level)
        if pairs:
            sources.append(f"the class folders beside '{unlabelled}'")
            typed_in[None] = pairs
    origins, formats, read = {}, {}, {}
    index = PhotoIndex(root, found if sheets else [])
    for sheet in map(Path, sheets):
        before = (earlier or {}).get(sheet, EarlierSheet(SheetOptions(), {}))
        own = options.on_top_of(before.options)
        layout = find_layout(sheet, index, own)
        matches = index.match([layout.path_in(row) for row in layout.rows])
        matches, rows, moves = follow_pictures(layout, matches, before.rows, root, found)
        read[sheet] = ReadSheet(own, rows)
        prefix = f"{sheet.name} " if len(sheets) > 1 else ""
        typed_in[sheet], faults = read_rows(layout, matches, prefix)
        matched = [match.photos[0] if len(match.photos) == 1 else None for match in matches]
        origins[sheet], doubts = read_origins(layout, matched, sheet.name)
        formats[sheet] = layout.format
        problems += [*layout.problems, *moves, *faults, *doubts]
        sources.append(layout.description)

    unreadable, passed_over = survey(root, scan)
    paths = [path for path in found if path not in unreadable]
    detected = find_boxes(boxes, root, paths, list(unreadable)) if boxes else None
    for source, pairs in typed_in.items():
        if source and formats[source]:  # whose boxes are a person's own, and not owcd's
            pairs = (
                detected.place(pairs) if detected else [(file_of(at), name) for at, name in pairs]
            )
        words = (read[source].options if source else options).empty_labels
        empty = sorted(name for name in {name for _, name in pairs} if stands_for_none(name, words))
        typed_in[source] = [(path, name) for path, name in pairs if name not in empty]
        headline = "Words that are read as no label (--empty-labels= makes classes of them)"
        problems += summarise("missing_words", headline, empty if words is None else [])
    listed_in = {source: [path for path, _ in pairs] for source, pairs in typed_in.items()}
    typed = [pair for pairs in typed_in.values() for pair in pairs]
    typed = [(path, label) for path, label in typed if file_of(path) not in unreadable]
    names, name_problems = unify_names((label for _, label in typed), keep_case)
    labels, conflicts = _one_label_each([(path, names[label]) for path, label in typed])
    problems += [
        *describe_unreadable(unreadable),
        *name_problems,
        *conflicts,
        *_conflicting_copies(root, labels),
        *passed_over,
    ]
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
        formats=formats,
        options=options,
        sheets=read,
    )
    return _in_boxes(whole, detected)


def _in_boxes(photos: PhotoSet, boxes: Boxes | None) -> PhotoSet:
    """Put the boxes in the place of their photos, with what the sheets say of those."""
    rows = {*boxes.subjects, *boxes.aside} if boxes else set()
    lost = {path for path in photos.labels if path != file_of(path) and path not in rows}
    labels = {path: name for path, name in photos.labels.items() if path not in lost}
    headline = "Rows for a box that --boxes does not give"
    problems = [*photos.problems, *summarise("missing_box", headline, sorted(lost))]
    if boxes is None:
        return replace(photos, labels=labels, problems=problems)

    def of_boxes(values: dict[str, str]) -> dict[str, str]:
        return {path: values[file_of(path)] for path in sorted(rows) if file_of(path) in values}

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
        origins={sheet: Origins(*map(of_boxes, each)) for sheet, each in photos.origins.items()},
        boxes=boxes,
    )


def describe_unreadable(causes: dict[str, str]) -> list[Problem]:
    cases = [f"{path}: {cause}" for path, cause in sorted(causes.items())]
    return summarise("unreadable", "Photos that cannot be read", cases)


def _one_label_each(pairs: list[tuple[str, str]]) -> tuple[dict[str, str], list[Problem]]:
    names: dict[str, set[str]] = defaultdict(set)
    for path, name in sorted(pairs):
        names[path].add(name)
    torn = [
        f"{path} ({' or '.join(sorted(each))})" for path, each in names.items() if len(each) > 1
    ]
    labels = {path: min(each) for path, each in names.items() if len(each) == 1}
    return labels, summarise("conflicting_rows", "Photos with two labels, left unlabelled", torn)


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
