"""Copy or link the photos into one folder for each class.

The originals stay as they are. Discarded and unreadable photos are left out.
"""

import argparse
from collections import Counter
from pathlib import Path

from owcd.cli import photos as shared
from owcd.fileio.problems import count_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="DIR", type=Path, help="a discovery folder, or a CSV from `owcd predict`")
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a new folder")
    add("--images", metavar="IMAGES", type=Path, help="the photos, for a CSV or if they have moved")
    add("--link", action="store_true", help="make symbolic links instead of copies")
    add(
        "--unsure",
        choices=("include", "apart", "skip"),
        default="include",
        help="apart puts unsure photos in a sub-folder of their class (default: include)",
    )
    shared.add_encoding_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from owcd.cli.progress import progress_reporter
    from owcd.discovery.export import plan_export, run_export

    plan = plan_export(arguments.source, arguments.images, arguments.unsure, arguments.encoding)
    shared.print_problems(plan.problems)
    with progress_reporter("Linking" if arguments.link else "Copying") as on_progress:
        run_export(plan, arguments.output, arguments.link, on_progress)
    shared.say(f"{count_of(len(plan.targets), 'photo')} in {arguments.output}")
    folders = Counter(target.split("/")[0] for target in plan.targets.values())
    shared.print_counts(dict(folders.most_common()))
