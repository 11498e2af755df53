"""Write the results as class folders, a table for a paper, or a file for another program.

The photos stay as they are. Discarded and unreadable photos get no label.
"""

import argparse
from importlib import import_module
from pathlib import Path

from owcd.cli import photos as shared
from owcd.discovery.export import FORMATS, SIDECAR_NAMES, USUAL_GAP_MINUTES, ExportOptions
from owcd.errors import OwcdError

_OF_A_SURVEY = ("counts", "events", "history", "effort", "camtrap-dp")
# The formats that each option is for.
_OPTIONS = {
    "link": ("folders",),
    "by": ("counts",),
    **dict.fromkeys(("gap", "deployments", "site_level", "shift_clock"), _OF_A_SURVEY),
    "occasion": ("history", "effort"),
    "labels": (*_OF_A_SURVEY, "ecotaxa"),
    "sidecar_names": ("xmp",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="DIR", type=Path, help="a discovery folder, or a CSV from `owcd predict`")
    add(
        "-o",
        "--output",
        metavar="PATH",
        type=Path,
        required=True,
        help="a new folder for folders, xmp and camtrap-dp, and else a file",
    )
    add("--format", choices=FORMATS, default="folders", help="default: a folder for each class")
    add("--images", metavar="IMAGES", type=Path, help="the photos, for a CSV or if they have moved")
    add("--link", action="store_true", help="make symbolic links instead of copies")
    add(
        "--unsure",
        choices=("include", "apart", "skip"),
        default="include",
        help="apart puts unsure photos in a sub-folder of their class (default: include)",
    )
    add(
        "--by",
        metavar="NAME",
        action="append",
        help="count by folder, site, date, month, hour or a sheet's column; may be repeated",
    )
    add(
        "--gap",
        metavar="MINUTES",
        type=float,
        help=f"a longer pause begins a new event (default: {USUAL_GAP_MINUTES}; 0: bursts only)",
    )
    add(
        "--deployments",
        metavar="SHEET",
        type=Path,
        help="each camera's site, start, end and outages (default: its first and last photo)",
    )
    add("--occasion", metavar="DAYS", type=int, help="the length of an occasion (default: 1)")
    add(
        "--labels",
        metavar="SHEET",
        type=Path,
        action="append",
        help="a sheet of sites, times or columns for --by, or the file to fill in (default: DIR's)",
    )
    add(
        "--sidecar-names",
        choices=SIDECAR_NAMES,
        help="full is a.jpg.xmp, as digiKam has it (default); stem is a.xmp, as Lightroom has it",
    )
    shared.add_encoding_argument(parser)
    shared.add_placing_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    for option, formats in _OPTIONS.items():
        value = getattr(arguments, option, None)
        if value is not None and value is not False and arguments.format not in formats:
            name = option.replace("_", "-")
            raise OwcdError(f"--{name} goes with --format {' or '.join(formats)}.")

    from owcd.cli.progress import progress_reporter
    from owcd.discovery.export.outputs import find_occasions
    from owcd.discovery.export.results import read_results

    results = read_results(arguments.source, arguments.images, arguments.unsure, arguments.encoding)
    shared.print_problems(results.problems)
    writer = import_module(f"owcd.discovery.export.{arguments.format.replace('-', '_')}")
    options = ExportOptions(
        by=arguments.by or (),
        gap_minutes=arguments.gap,
        sheets=arguments.labels or (),
        placing=shared.placing_of(arguments, results.catalogue.placing),
        deployments=arguments.deployments,
        occasion_days=1 if arguments.occasion is None else arguments.occasion,
        sidecar_names=arguments.sidecar_names or SIDECAR_NAMES[0],
        link=arguments.link,
        unsure_apart=arguments.unsure == "apart",
        progress=progress_reporter,
    )
    if shifts := shared.shifts_of(arguments):
        find_occasions(results, options).require_places(shifts)
    written = writer.write(results, arguments.output, options)
    shared.print_problems(written.problems)
    shared.say(written.message)
    shared.print_counts(dict(written.counts))
