"""Turn a folder of photos, and a sheet or class folders, into paths, labels and problems."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from owcd.errors import OwcdError
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.sheets import Row, is_error_cell, name_key, tidy
from owcd.photos.boxes import Boxes, BoxOptions, find_boxes
from owcd.photos.class_folders import UNLABELLED_FOLDERS, read_class_folders
from owcd.photos.class_names import unify_names
from owcd.photos.images import content_hash, probe_image
from owcd.photos.label_columns import Layout, SheetOptions, find_layout
from owcd.photos.origins import Origins, read_origins
from owcd.photos.photo_index import Match, PhotoIndex, split_path
from owcd.photos.regions import Box, file_of, join_box, split_box
from owcd.photos.scan import find_images

__all__ = ["UNLABELLED_FOLDERS", "PhotoSet", "describe_unreadable", "read_photo_set"]

_ROW_PROBLEMS = {
    "missing_photo": "Rows that match no photo",
    "ambiguous_name": "Rows left out because they fit several photos (add the folder)",
    "matched_by_name": "Rows matched by file name alone, as the photo is in another folder",
    "broken_label": "Rows left out because a formula failed",
    "extra_cells": "Rows left out for having more cells than the header (put the label in quotes)",
}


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
) -> PhotoSet:
    """Find the photos below ``root`` and their labels. Only the photos' headers are decoded.

    Labels come from ``sheets``; without any, from the class folders beside a folder that is named
    ``unlabelled`` or has one of the usual names. Names that differ in case alone are one class
    unless ``keep_case``. More than ``limit`` photos raise `TooManyPhotos` before any is opened.
    Unless ``with_labels``, no folder is taken for a class. The folders ``skip`` are left out.
    """
    root = Path(root)
    options = options or SheetOptions()
    found = find_images(root, skip, limit)
    if not found:
        raise OwcdError(f"There are no photos in {root} or its sub-folders.")
    sheets = [sheets] if isinstance(sheets, str | Path) else sheets or []
    typed: list[tuple[str, str]] = []
    problems, sources = [], []
    listed_in: dict[Path | None, list[str]] = {}
    if with_labels and (unlabelled or not sheets):
        typed, unlabelled = read_class_folders(found, unlabelled)
        if typed:
            sources.append(f"the class folders beside '{unlabelled}'")
            listed_in[None] = [path for path, _ in typed]
    origins = {}
    index = PhotoIndex(root, found if sheets else [])
    for sheet in map(Path, sheets):
        layout = find_layout(sheet, index, options)
        if layout.header:  # pasted sheets repeat it
            layout = layout._replace(
                rows=[r for r in layout.rows if r.cells != layout.header.cells]
            )
        matches = index.match([_path_in(row, layout) for row in layout.rows])
        pairs, faults = _read_rows(layout, matches, f"{sheet.name} " if len(sheets) > 1 else "")
        matched = [match.photos[0] if len(match.photos) == 1 else None for match in matches]
        origins[sheet], doubts = read_origins(layout, matched, sheet.name)
        typed += pairs
        listed_in[sheet] = [path for path, _ in pairs]
        problems += faults + doubts
        sources.append(layout.description)

    with ThreadPoolExecutor(4) as pool:  # the wait is for the disk
        causes = pool.map(lambda path: probe_image(root / path), found)
        unreadable = {path: cause for path, cause in zip(found, causes, strict=True) if cause}
    typed = [(path, label) for path, label in typed if file_of(path) not in unreadable]
    names, name_problems = unify_names((label for _, label in typed), keep_case)
    labels, conflicts = _one_label_each([(path, names[label]) for path, label in typed])
    problems += [
        *describe_unreadable(unreadable),
        *name_problems,
        *conflicts,
        *_conflicting_copies(root, labels),
    ]
    paths = [path for path in found if path not in unreadable]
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
    )
    return _in_boxes(whole, find_boxes(boxes, root, paths, list(unreadable)) if boxes else None)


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
        return {path: values[file_of(path)] for path in boxes.subjects if file_of(path) in values}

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


def _path_in(row: Row, layout: Layout) -> str:
    name, folder = row.cell(layout.path), row.cell(layout.folder).strip()
    return f"{folder}/{name}" if folder and len(split_path(name)) == 1 else name


def _box_in(row: Row, layout: Layout) -> Box | None:
    """Read the column that owcd's own tables have. Any other of that name is passed over."""
    header = [name_key(cell) for cell in layout.header.cells] if layout.header else []
    cell = tidy(row.cell(header.index("box"))) if "box" in header else ""
    return split_box(join_box("photo", cell))[1]


def _read_rows(
    layout: Layout, matches: Sequence[Match], prefix: str
) -> tuple[list[tuple[str, str]], list[Problem]]:
    header = layout.header.cells if layout.header else []
    width = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)
    can_spill = layout.from_text and layout.label == width - 1
    pairs = []
    faults: dict[str, list[str]] = defaultdict(list)
    for row, match in zip(layout.rows, matches, strict=True):
        label = row.cell(layout.label)
        if not tidy(label):
            continue
        case = f"{prefix}row {row.number}, {tidy(_path_in(row, layout)) or 'no file name'}"
        if not match.photos:
            faults["missing_photo"].append(case)
        elif len(match.photos) > 1:
            others = " or ..." if len(match.photos) > 3 else ""
            faults["ambiguous_name"].append(f"{case} ({' or '.join(match.photos[:3])}{others})")
        elif is_error_cell(label):
            faults["broken_label"].append(f"{case} ({label})")
        elif can_spill and len(row.cells) > len(header) and row.cell(width).strip():
            faults["extra_cells"].append(case)
        else:
            pairs.append((join_box(match.photos[0], _box_in(row, layout)), label))
            if match.by_name_alone:
                faults["matched_by_name"].append(f"{case} ({match.photos[0]})")
    problems = [summarise(kind, text, faults[kind]) for kind, text in _ROW_PROBLEMS.items()]
    return pairs, [problem for each in problems for problem in each]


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
