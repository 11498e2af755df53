"""The options and the printed findings that the commands for photo folders share."""

import argparse
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from owcd.encoders.names import (
    AUTO,
    FRAMES,
    PRECISIONS,
    PRESETS,
    card_at_hand,
    check_image_size,
    facts_of,
    fitting_size,
)
from owcd.errors import OwcdError
from owcd.fileio.problems import Problem, count_of
from owcd.photos.class_names import NO_LABEL_WORDS

if TYPE_CHECKING:
    from owcd.photos.boxes import BoxOptions
    from owcd.photos.labels import PhotoSet
    from owcd.photos.moved_rows import EarlierSheet
    from owcd.photos.occasions import Placing

_MOST_CLASSES_LISTED = 40
_BOX_OPTIONS = {"file": "boxes", "confidence": "box_confidence", "orientation": "box_orientation"}


def add_photo_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="IMAGES", type=Path, help="the folder of photos; it is never changed")
    add(
        "--labels",
        metavar="SHEET",
        type=Path,
        action="append",
        help="a CSV or xlsx file with file names and labels, a labelling program's export, or a "
        "folder of photos with keywords; may be repeated",
    )
    add(
        "--encoder",
        metavar="NAME",
        help="auto (default) chooses by your photos and labels; or dinov2-small, siglip-base, "
        "dinov2-base, a timm model's name or a local path",
    )
    add_view_arguments(parser)
    size = parser.add_mutually_exclusive_group().add_argument
    size("--preset", choices=PRESETS, help="the faster ones are less accurate")
    size("--image-size", metavar="N", type=int, help="the size that the encoder sees (default 224)")
    add_box_arguments(parser)
    doubt = parser.add_argument_group("where the labels leave room for doubt")
    add = doubt.add_argument
    add("--path-column", metavar="NAME", help="the column of photos, by name or number from 1")
    add(
        "--label-column",
        metavar="NAME",
        help="the column of labels, by name or number from 1; or fox,hare with one for each class",
    )
    add(
        "--empty-labels",
        metavar="WORDS",
        nargs="?",
        const=",".join(NO_LABEL_WORDS),
        help="labels that stand for none, between commas (default: %(const)s)",
    )
    add("--sequence-column", metavar="NAME", help="the column that names each photo's burst")
    add("--site-column", metavar="NAME", help="the column that names each photo's site")
    add("--worksheet", metavar="NAME", help="the worksheet of an xlsx file")
    add_encoding_argument(doubt)
    add_class_folder_arguments(doubt)
    add_placing_arguments(parser)


def add_placing_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sites and clocks of camera traps").add_argument
    add(
        "--site-level",
        metavar="N",
        choices=("auto", *map(str, range(10))),
        help="which folders are the sites: 1 for the outermost, 0 for one site, or auto (default)",
    )
    add(
        "--shift-clock",
        metavar="PLACE=SHIFT",
        action="append",
        help="a site or folder and its error, as in north=+1h, or a photo and its true time, as in "
        '"north/a.jpg=2026-05-31 14:30"; may be repeated',
    )


def placing_of(arguments: argparse.Namespace, earlier: "Placing") -> "Placing":
    """What the options leave open stays as ``earlier``. An empty shift takes one back."""
    shifts = {**earlier.shifts, **shifts_of(arguments)}
    if level := arguments.site_level:
        earlier = earlier._replace(site_level=None if level == "auto" else int(level))
    return earlier._replace(shifts={place: shift for place, shift in shifts.items() if shift})


def shifts_of(arguments: argparse.Namespace) -> dict[str, str]:
    shifts = {}
    for text in arguments.shift_clock or ():
        place, _, shift = text.rpartition("=")
        if not place:
            raise OwcdError(
                f"--shift-clock takes a place and a shift, as in north=+1h, not {text}."
            )
        shifts[place.replace("\\", "/").strip("/ ")] = shift.strip()
    return shifts


def add_view_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--precision", choices=PRECISIONS, help="by default, the quickest that is sound here")
    add(
        "--frame",
        type=lambda text: text.replace("center", "centre"),
        choices=FRAMES,
        help="what the encoder sees: auto (default) chooses between each photo's subject and the "
        "whole photo; centre is its central square",
    )


def add_box_arguments(parser: argparse.ArgumentParser, can_be_dropped: bool = True) -> None:
    group = parser.add_argument_group("boxes from a detector")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    either("--boxes", metavar="FILE", type=Path, help="a detector's JSON, or COCO's")
    if can_be_dropped:
        either(
            "--no-boxes", action="store_true", help="whole photos, though DIR was made with boxes"
        )
    add("--box-confidence", metavar="P", type=float, help="the least for a box (default 0.2)")
    add(
        "--box-orientation",
        choices=("upright", "stored"),
        help="whether the boxes were drawn after or before the photos' EXIF rotation",
    )


def box_options(
    arguments: argparse.Namespace, earlier: "BoxOptions | None" = None
) -> "BoxOptions | None":
    """Return the boxes that the options ask for. What they leave open stays as ``earlier``."""
    from owcd.photos.boxes import BoxOptions

    chosen = {
        field: value
        for field, option in _BOX_OPTIONS.items()
        if (value := getattr(arguments, option, None)) is not None
    }
    if earlier is not None and not getattr(arguments, "no_boxes", False):
        return replace(earlier, **chosen)
    if chosen and "file" not in chosen:
        raise OwcdError("--box-confidence and --box-orientation go with --boxes FILE.")
    return BoxOptions(**chosen) if chosen else None


def add_encoding_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="of sheets and groups.csv, if not UTF-8, UTF-16 or Windows-1252; e.g. cp1251 or gbk",
    )


def add_class_folder_arguments(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--class-level", type=int, choices=(1, 2), help="of nested folders, the outer or the inner")
    add("--unlabelled", metavar="FOLDER", help="the sub-folder beside the class folders, or .")
    add(
        "--keep-case", action=argparse.BooleanOptionalAction, help="keep Fox and fox as two classes"
    )


def read_photos(
    arguments: argparse.Namespace,
    boxes: "BoxOptions | None" = None,
    earlier: "dict[Path, EarlierSheet] | None" = None,
    placing: "Placing | None" = None,
) -> "PhotoSet":
    from owcd.discovery import check
    from owcd.photos.labels import SheetOptions, read_photo_set
    from owcd.photos.occasions import Placing

    options = SheetOptions(
        path_column=arguments.path_column,
        label_column=arguments.label_column,
        worksheet=arguments.worksheet,
        encoding=arguments.encoding,
        sequence_column=arguments.sequence_column,
        site_column=arguments.site_column,
        empty_labels=None if arguments.empty_labels is None else arguments.empty_labels.split(","),
    )
    photos = read_photo_set(
        arguments.images,
        arguments.labels,
        options,
        unlabelled=arguments.unlabelled,
        keep_case=bool(arguments.keep_case),
        limit=check.MAX_PHOTOS,
        boxes=boxes or box_options(arguments),
        earlier=earlier,
        class_level=arguments.class_level,
        placing=placing_of(arguments, placing or Placing()),
    )
    photos.occasions.require_places(shifts_of(arguments))
    return photos


def choose_encoder(
    arguments: argparse.Namespace, encoder: str = "", image_size: int = 0
) -> tuple[str, int | None]:
    """Return the encoder and image size: from the options, else the given ones, else defaults.

    A size of None is that of a model which has yet to be downloaded.
    """
    encoder = arguments.encoder or encoder or AUTO
    if arguments.image_size is not None:
        image_size = arguments.image_size
    elif arguments.preset or image_size:
        image_size = fitting_size(encoder, PRESETS.get(arguments.preset, image_size))
    elif encoder == AUTO or facts_of(encoder):
        image_size = PRESETS["default"]
    elif card := card_at_hand(encoder):
        image_size = card.image_size
    else:
        return encoder, None
    check_image_size(encoder, image_size)
    return encoder, image_size


def say(text: str = "") -> None:
    """Print a line that may hold users' names, without letting them control the terminal."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text), flush=True)


def describe_boxes(counts: dict[str, int]) -> str:
    return (
        f"{count_of(counts['sorted'], 'box', 'boxes')} to sort. Set apart: "
        f"{count_of(counts['person'], 'person', 'people')}, "
        f"{count_of(counts['vehicle'], 'vehicle')} and {count_of(counts['empty'], 'empty photo')}."
    )


def print_photos(photos: "PhotoSet") -> None:
    from owcd.photos.boxes import count_boxes

    unreadable = f", and {len(photos.unreadable):,} unreadable" if photos.unreadable else ""
    boxes = photos.boxes and count_boxes(photos.paths, photos.boxes.aside)
    readable = boxes["photos"] if boxes else len(photos.paths)
    say(f"{count_of(readable, 'readable photo')} in {photos.root}{unreadable}")
    if boxes:
        say(describe_boxes(boxes))
    for path, reading in photos.readings.items():
        say(f"{path.name or path} is read as {reading}")
    if photos.source:
        classes = count_of(len(photos.classes), "class", "classes")
        say(f"{len(photos.labels):,} labelled, in {classes}, from {photos.source}")
        print_counts(photos.classes)
    else:
        say("No labels. Give --labels SHEET, or put class folders beside one named 'unlabelled'.")
    if sites := photos.occasions.describe_sites():
        say(sites)
    print_problems(photos.problems)


def print_counts(counts: dict[str, int]) -> None:
    for name, count in list(counts.items())[:_MOST_CLASSES_LISTED]:
        say(f"{count:>9,}  {name}")
    if len(counts) > _MOST_CLASSES_LISTED:
        say(f"{'':>9}  and {len(counts) - _MOST_CLASSES_LISTED:,} more")


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        say(f"Warning: {problem.message}")


def duration(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    return count_of(minutes, "minute") if minutes < 100 else f"{seconds / 3600:.1f} hours"
