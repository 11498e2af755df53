"""The options and the printed findings that the commands for photo folders share."""

import argparse
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from owcd.encoders.names import DEFAULT_ENCODER, PRESETS, check_image_size
from owcd.fileio.problems import Problem, count_of

if TYPE_CHECKING:
    from owcd.photos.labels import PhotoSet

_MOST_CLASSES_LISTED = 40


def add_photo_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="IMAGES", type=Path, help="the folder of photos; it is never changed")
    add(
        "--labels",
        metavar="SHEET",
        type=Path,
        action="append",
        help="a CSV, TSV, .txt or xlsx file with file names and labels; may be repeated",
    )
    add("--encoder", metavar="NAME", help="dinov2-small (default), dinov2-base, or a local path")
    size = parser.add_mutually_exclusive_group().add_argument
    size("--preset", choices=PRESETS, help="the faster ones are less accurate")
    size("--image-size", metavar="N", type=int, help="the size that the encoder sees (default 224)")
    doubt = parser.add_argument_group("where the labels leave room for doubt")
    add = doubt.add_argument
    add("--path-column", metavar="NAME", help="the column of photos, by name or number from 1")
    add("--label-column", metavar="NAME", help="the column of labels, by name or number from 1")
    add("--sequence-column", metavar="NAME", help="the column that names each photo's burst")
    add("--site-column", metavar="NAME", help="the column that names each photo's site")
    add("--worksheet", metavar="NAME", help="the worksheet of an xlsx file")
    add_encoding_argument(doubt)
    add_class_folder_arguments(doubt)


def add_encoding_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="of sheets and groups.csv, if not UTF-8, UTF-16 or Windows-1252; e.g. cp1251 or gbk",
    )


def add_class_folder_arguments(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--unlabelled", metavar="FOLDER", help="the sub-folder beside the class folders, or .")
    add("--keep-case", action="store_true", help="keep Fox and fox as two classes")


def read_photos(arguments: argparse.Namespace) -> "PhotoSet":
    from owcd.discovery import check
    from owcd.photos.labels import SheetOptions, read_photo_set

    options = SheetOptions(
        path_column=arguments.path_column,
        label_column=arguments.label_column,
        worksheet=arguments.worksheet,
        encoding=arguments.encoding,
        sequence_column=getattr(arguments, "sequence_column", None),
        site_column=getattr(arguments, "site_column", None),
    )
    return read_photo_set(
        arguments.images,
        arguments.labels,
        options,
        unlabelled=arguments.unlabelled,
        keep_case=arguments.keep_case,
        limit=check.MAX_PHOTOS,
    )


def choose_encoder(
    arguments: argparse.Namespace, encoder: str = "", image_size: int = 0
) -> tuple[str, int]:
    """Return the encoder and image size: from the options, else the given ones, else defaults."""
    encoder = arguments.encoder or encoder or DEFAULT_ENCODER
    if arguments.image_size is not None:
        image_size = arguments.image_size
    elif arguments.preset or not image_size:
        image_size = PRESETS[arguments.preset or "default"]
    check_image_size(encoder, image_size)
    return encoder, image_size


def say(text: str = "") -> None:
    """Print a line that may hold users' names, whatever they are and the terminal can show."""
    encoding = sys.stdout.encoding or "utf-8"
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def print_photos(photos: "PhotoSet") -> None:
    unreadable = f", and {len(photos.unreadable):,} unreadable" if photos.unreadable else ""
    say(f"{count_of(len(photos.paths), 'readable photo')} in {photos.root}{unreadable}")
    if photos.source:
        classes = count_of(len(photos.classes), "class", "classes")
        say(f"{len(photos.labels):,} labelled, in {classes}, from {photos.source}")
        print_counts(photos.classes)
    else:
        say("No labels. Give --labels SHEET, or put class folders beside one named 'unlabelled'.")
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
