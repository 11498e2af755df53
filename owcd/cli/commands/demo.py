"""Try discovery and the review page on made-up pictures.

It draws 240 pictures of six kinds, labels a few of three kinds, and runs `owcd discover` and
`owcd review` on them. The first run downloads an encoder of 88 MB.
"""

import argparse
from pathlib import Path

from owcd.cli import photos as shared
from owcd.encoders.names import DEFAULT_ENCODER
from owcd.errors import OwcdError
from owcd.fileio.problems import command_line

_MARKER = ".owcd-demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        metavar="DIR",
        type=Path,
        nargs="?",
        default="owcd-demo",
        help="default: owcd-demo",
    )
    add("--photos-only", action="store_true", help="write the pictures and the sheets, and stop")
    add("--cards", action="store_true", help="lay them out as a month of camera traps' cards")
    add("--no-browser", action="store_true", help="only print the review page's address")


def run(arguments: argparse.Namespace) -> int:
    from owcd.cli.main import main
    from owcd.fileio.atomic import write_text
    from owcd.photos.samples import write_survey

    folder = arguments.folder
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise OwcdError(f"{folder} holds other files. Name a new folder for the demo.")
    photos, sheet, results = (str(folder / name) for name in ("photos", "labels.csv", "results"))
    if not Path(sheet).exists():  # it is written last
        write_text(folder / _MARKER, "owcd demo\n")
        write_survey(folder, arguments.cards)
    shared.say(f"The pictures are in {photos}, and the labels of a few in {sheet}.")
    commands = [
        ["discover", photos, "--labels", sheet, "-o", results, "--encoder", DEFAULT_ENCODER],
        ["review", results, *(["--no-browser"] if arguments.no_browser else [])],
    ]
    for words in [] if arguments.photos_only else commands:
        shared.say()
        shared.say(f"> {command_line(['owcd', *words])}")
        if status := main(words):
            return status
    return 0
