"""Find each photo's boxes in a detector's file, and tell what is to be sorted from what is not."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError, check_choice
from owcd.fileio.problems import Problem, summarise
from owcd.photos.box_formats import Detection, Entry, read_box_file
from owcd.photos.class_names import EMPTY, PERSON, VEHICLE, kind_of_word
from owcd.photos.images import read_geometry
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.regions import Box, file_of, join_box, split_box
from owcd.photos.scan import is_video

DEFAULT_CONFIDENCE = 0.2
ORIENTATIONS = ("upright", "stored")
UNLISTED = "unlisted"
ASIDE_KINDS = (PERSON, VEHICLE, EMPTY, UNLISTED)
#: The kinds of problem that `find_boxes` reports.
BOX_PROBLEMS = ("box_orientation", "unlisted_photo", "stray_boxes", "ambiguous_boxes")
CHANGED = "may hold something: it differs from its camera's other frames"
_SAME_BOX = 0.5  # the least overlap, as detectors are usually scored
_BOXED_TWICE = 0.8  # two animals side by side overlap far less
_SLACK = 0.02  # by which a box may overshoot its photo, or two shapes may differ

Size = tuple[float, float]


@dataclass(frozen=True)
class BoxOptions:
    file: Path
    confidence: float = DEFAULT_CONFIDENCE  # the least that a box needs
    orientation: str | None = None  # of the pixels that the boxes refer to; None to work it out
    #: The boxes that an earlier run sorted, where a label may have overruled the detector.
    sorted_before: Collection[str] = field(default=(), compare=False, repr=False)


class Aside(NamedTuple):
    """A row of the results that no model had a part in."""

    kind: str
    confidence: int | float  # a stored 1 comes back as 1, and not as 1.0
    note: str = ""
    unsure: bool = False
    id: str = ""  # by which a typed label finds it, and which it has if it comes to be sorted

    @property
    def label(self) -> str:
        return "" if self.kind == UNLISTED else self.kind


@dataclass(frozen=True)
class Boxes:
    options: BoxOptions
    subjects: list[str]  # the boxes to sort, as paths
    aside: dict[str, Aside]  # by path: people, vehicles, and photos without a box
    problems: list[Problem]
    confidences: dict[str, float] = field(default_factory=dict)  # of the subjects

    def place(self, path: str) -> str:
        """Return the one of these boxes that covers the same as one that a person drew."""
        file, drawn = split_box(path)
        own = self._rows.get(file, ())
        rated = [
            (drawn.overlap(box), each) for each in own if drawn and (box := split_box(each)[1])
        ]
        overlap, best = max(rated, default=(0, path))
        return best if overlap >= _SAME_BOX else path

    def overruled_by(self, labels: Mapping[str, str]) -> "Boxes":
        """Sort what the detector took for a person or a vehicle, if a label says otherwise."""
        mistaken = {path for path in self.options.sorted_before if path in self.aside}
        for path, name in labels.items():
            box, *others = self._rows.get(path, [path])
            if box in self.aside and box != file_of(box) and not others:
                agrees = kind_of_word(name) == self.aside[box].kind
                (mistaken.discard if agrees else mistaken.add)(box)
        return replace(
            self,
            subjects=sorted({*self.subjects, *mistaken}),
            aside={path: each for path, each in self.aside.items() if path not in mistaken},
            confidences=self.confidences | {path: self.aside[path].confidence for path in mistaken},
        )

    def hand_down(self, labels: Mapping[str, str]) -> tuple[dict[str, str], list[Problem]]:
        """Turn labels of photos and of boxes into those of the ``subjects``.

        A photo's label goes to its box if only one can be meant.
        """
        subjects = set(self.subjects)
        given = {path: name for path, name in labels.items() if path in subjects}
        shared, boxless = [], []
        for path, name in labels.items():
            rows = self._rows.get(path, [])
            own = [each for each in rows if each in subjects]
            if not rows or kind_of_word(name) in {self.aside[at].kind for at in {*rows} - {*own}}:
                continue
            if len(own) == 1:
                given.setdefault(own[0], name)
            elif not own:
                boxless.append(f"{path} ({name})")
            elif any(each not in given for each in own):
                shared.append(f"{path} ({name})")
        headline = "Labels that count in exports but do not teach the model, as the photo has"
        return dict(sorted(given.items())), [
            *summarise("several_boxes", f"{headline} several boxes", shared),
            *summarise("label_without_box", f"{headline} no box for them", boxless),
        ]

    @cached_property
    def _rows(self) -> dict[str, list[str]]:
        rows = defaultdict(list)
        for path in (*self.subjects, *self.aside):
            rows[file_of(path)].append(path)
        return dict(rows)


def count_boxes(subjects: Sequence[str], aside: Mapping[str, Aside]) -> dict[str, int]:
    kinds = Counter(each.kind for each in aside.values())
    return {
        "photos": len({file_of(path) for path in (*subjects, *aside)}),
        "sorted": len(subjects),
        **{kind: kinds[kind] for kind in ASIDE_KINDS},
    }


def find_boxes(
    options: BoxOptions, root: Path, photos: Sequence[str], others: Sequence[str] = ()
) -> Boxes:
    """Give each of the readable ``photos`` its rows. ``others`` are there too, but unreadable."""
    if not 0 <= options.confidence <= 1:
        raise OwcdError(f"--box-confidence must be from 0 to 1, not {options.confidence}.")
    if options.orientation is not None:
        check_choice("orientation", options.orientation, ORIENTATIONS)
    listed = read_box_file(options.file)
    entries, problems = _match(listed.entries, PhotoIndex(root, [*photos, *others]), options)
    entries = {path: entries[path] for path in photos if path in entries}
    for path in filter(is_video, photos):  # a box belongs to one frame, which may not be the best
        entries[path] = Entry(path, [], "--boxes takes no videos")
    if not entries:
        example = f" Its first is {listed.entries[0].file}." if listed.entries else ""
        raise OwcdError(f"{options.file} names none of the readable photos in {root}.{example}")

    # Most of MegaDetector's files need no look at the photos.
    is_plain = (options.orientation or listed.orientation) == "upright"
    opened = [
        path
        for path, each in entries.items()
        if each.detections and (each.in_pixels or not is_plain)
    ]
    with ThreadPoolExecutor(4) as pool:  # the wait is for the disk
        geometry = dict(
            zip(opened, pool.map(lambda path: read_geometry(root / path), opened), strict=True)
        )
    turned = [path for path, (_, turn) in geometry.items() if turn != 1]
    signs = {_orientation_shown(entries[path], *geometry[path]) for path in turned} - {None}
    orientation = options.orientation or (signs.pop() if len(signs) == 1 else None)
    if orientation is None:
        orientation = listed.orientation
        [other] = set(ORIENTATIONS) - {orientation}
        headline = (
            f"Photos with an EXIF rotation, whose boxes are taken to refer to the {orientation} "
            f"pixels (if the report shows wrong crops, give --box-orientation {other})"
        )
        problems += summarise("box_orientation", headline, turned)

    subjects, aside = {}, {}
    for path in photos:
        entry = entries.get(path, Entry(path, [], f"{options.file.name} does not list it"))
        size: Size
        size, turn = geometry.get(path, ((1, 1), 1))
        if orientation == "upright":
            size, turn = _upright(size, turn), 1
        boxes = [_box(each, _scale(entry, size), turn) for each in entry.detections]
        if failure := entry.failure or _misfit(entry, size, boxes):
            aside[path] = Aside(UNLISTED, 0, failure)
            continue
        if not boxes:
            aside[path] = Aside(EMPTY, 1)
        for detection, box in _once_each(entry.detections, boxes):
            if kind := kind_of_word(detection.category):
                aside[join_box(path, box)] = Aside(kind, round(detection.confidence, 3))
            else:
                subjects[join_box(path, box)] = detection.confidence
    unlisted = [f"{path}: {each.note}" for path, each in aside.items() if each.kind == UNLISTED]
    problems += summarise(
        "unlisted_photo", "Photos left out, with no word on their boxes", unlisted
    )
    return Boxes(options, sorted(subjects.keys() - aside.keys()), aside, problems, subjects)


def _once_each(
    detections: Sequence[Detection], boxes: Sequence[Box]
) -> list[tuple[Detection, Box]]:
    """Of boxes that nearly coincide, keep the one that the detector was surest of."""
    kept: list[tuple[Detection, Box]] = []
    for each, box in sorted(
        zip(detections, boxes, strict=True), key=lambda pair: -pair[0].confidence
    ):
        rivals = (other for earlier, other in kept if earlier.category == each.category)
        if all(box.overlap(other) < _BOXED_TWICE for other in rivals):
            kept.append((each, box))
    return kept


def _match(
    entries: Sequence[Entry], index: PhotoIndex, options: BoxOptions
) -> tuple[dict[str, Entry], list[Problem]]:
    """Return each photo's entry, with only those detections that are confident enough."""
    matched: dict[str, Entry] = {}
    strays: list[str] = []
    ambiguous: list[str] = []
    for entry, match in zip(entries, index.match([each.file for each in entries]), strict=True):
        if len(match.photos) != 1:
            (ambiguous if match.photos else strays).append(entry.file)
            continue
        confident = [
            each
            for each in entry.detections
            if each.confidence >= options.confidence
            and each.corners[0] < each.corners[2]
            and each.corners[1] < each.corners[3]
        ]
        entry = entry._replace(file=match.photos[0], detections=confident)
        if matched.setdefault(entry.file, entry) != entry:
            matched[entry.file] = Entry(entry.file, [], "it is listed twice, with different boxes")
    name = options.file.name
    return matched, [
        *summarise("stray_boxes", f"Entries of {name} that match no photo", strays),
        *summarise("ambiguous_boxes", f"Entries of {name} that fit several photos", ambiguous),
    ]


def _upright(size: Size, turn: int) -> Size:
    return (size[1], size[0]) if turn >= 5 else size


def _scale(entry: Entry, size: Size) -> Size:
    return (entry.size or size) if entry.in_pixels else (1, 1)


def _orientation_shown(entry: Entry, size: Size, turn: int) -> str | None:
    """Return the orientation in which alone the entry fits its photo, if there is one."""
    sizes = {"stored": size, "upright": _upright(size, turn)}
    fitting = [
        name
        for name, each in sizes.items()
        if not _has_other_shape(entry, each) and _lies_within(entry, each)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _has_other_shape(entry: Entry, size: Size) -> bool:
    """The photos may have been shrunk since, which does no harm."""
    return bool(entry.size and abs(entry.size[0] / entry.size[1] * size[1] / size[0] - 1) > _SLACK)


def _lies_within(entry: Entry, size: Size, slack: float = _SLACK) -> bool:
    width, height = (side * (1 + slack) for side in _scale(entry, size))
    return all(each.corners[2] <= width and each.corners[3] <= height for each in entry.detections)


def _misfit(entry: Entry, size: Size, boxes: Sequence[Box]) -> str:
    """Say why the boxes cannot be those of this photo as it is now, or return ""."""
    if boxes and _has_other_shape(entry, size):
        return "its boxes are for an image of another shape"
    is_outside = not all(box.width and box.height for box in boxes)
    if is_outside or (entry.in_pixels and not entry.size and not _lies_within(entry, size, 0.1)):
        return "a box lies outside it, so it may have been resized since"
    return ""


def _box(detection: Detection, scale: Size, turn: int) -> Box:
    """Return the part of the detection that lies in the photo, turned as EXIF says."""
    left, top, right, bottom = (
        min(max(value / side, 0.0), 1.0)
        for value, side in zip(detection.corners, scale * 2, strict=True)
    )
    if turn >= 5:
        left, top, right, bottom = top, left, bottom, right
    if turn in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if turn in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return Box(abs(left), abs(top), right - left, bottom - top)
