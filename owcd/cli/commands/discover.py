"""Sort a folder of photos into the known classes and new groups, and write a report.

Run it again after naming groups, or adding labels or photos: it embeds only what is new, and keeps
your labels, your options and the groups' ids and names.
An interrupted run goes on where it stopped.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from owcd.cli import photos as shared
from owcd.cli.run_options import add_device_argument, add_import_argument, import_plugins
from owcd.encoders.names import AUTO
from owcd.errors import OwcdError
from owcd.fileio.problems import command_line, count_of

if TYPE_CHECKING:
    from owcd.discovery.settings import Settings

_MOST_GUESSES_LISTED = 40
#: The settings that last until they are given again, and how each is given.
_REMEMBERED = {
    "classes": "--classes {}",
    "max_classes": "--max-classes {}",
    "method": "--method {}",
    "seed": "--seed {}",
    "find_bursts": "--no-bursts",
    "find_empties": "--no-empties",
    "keep_case": "--keep-case",
}
_BURST_SOURCES = {
    "sheet": "the sheet's sequences",
    "time": "capture time and folder",
    "looks": "being nearly identical",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_photo_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="the folder for results")
    kept = partial(add, default=argparse.SUPPRESS)
    kept("--classes", metavar="N", type=count, help="known and new together, or auto (default)")
    kept("--max-classes", metavar="N", type=count, help="the most to estimate, or auto (default)")
    kept("--method", metavar="NAME", help="auto (default), trailer, tida, ..., or a config FILE.py")
    add_device_argument(parser)
    add_import_argument(parser)
    add("--groups", metavar="FILE", type=Path, help="a groups.csv that was saved outside DIR")
    add("--names", metavar="FILE", type=Path, help="a list from which to guess the groups' names")
    kept("--seed", metavar="N", type=int, help="default: 0")
    kept(
        "--bursts",
        dest="find_bursts",
        action=argparse.BooleanOptionalAction,
        help="count the frames of a burst as one observation (default)",
    )
    kept(
        "--empties",
        dest="find_empties",
        action=argparse.BooleanOptionalAction,
        help="tell a fixed camera's empty frames by its other frames (default)",
    )
    add("--no-trust-checks", action="store_true", help="skip the fits with hidden labels")
    add(
        "--forget-sheets",
        action="store_true",
        help="drop the labels of earlier sheets that are not given now (by default they stay)",
    )


def count(text: str) -> int | None:
    return None if text == "auto" else int(text)


def run(arguments: argparse.Namespace) -> None:
    from owcd.cli.progress import progress_reporter
    from owcd.discovery.labels.earlier_sheets import earlier_sheets
    from owcd.discovery.runs import discover
    from owcd.discovery.store.folder import Folder

    import_plugins(arguments)
    folder, sheets, forget = arguments.output, arguments.labels or [], arguments.forget_sheets
    if (own := folder / "predictions.csv").resolve() in [sheet.resolve() for sheet in sheets]:
        raise OwcdError(f"This run would overwrite {own}. What you type into it counts by itself.")
    earlier = Folder(folder).table.state
    settings = _settings(
        arguments, earlier.settings, is_chosen=bool(earlier.catalogue.encoder_choice)
    )
    # The earlier file of boxes is not looked for if the options have replaced it.
    before = None if arguments.no_boxes else earlier.catalogue.boxes
    boxes = shared.box_options(arguments, before and before.options(folder, arguments.boxes))
    photos = shared.read_photos(
        argparse.Namespace(**{**vars(arguments), "keep_case": settings.keep_case}),
        boxes,
        earlier_sheets(sheets, earlier, folder, arguments.images, boxes, forget),
        earlier.catalogue.placing,
    )
    shared.print_photos(photos)
    summary = discover(
        photos,
        folder,
        replace(settings, command=_command(arguments, photos.unlabelled)),
        further_groups=arguments.groups,
        forget_sheets=forget,
        say=shared.say,
        progress=progress_reporter,
    )
    for problem in summary["problems"][len(photos.problems) :]:
        shared.say(f"Warning: {problem['message']}")
    _print_summary(summary)
    shared.say(f"{folder / 'report.html'} shows the result. To name the groups and check it, run:")
    shared.say(f"  {command_line(['owcd', 'review', str(folder), *_code_options(arguments)])}")


def _settings(arguments: argparse.Namespace, earlier: "Settings", is_chosen: bool) -> "Settings":
    """What the options leave open stays as it was, and the run says so.

    An encoder that ``is_chosen`` by owcd, and was not named, is open to a better choice.
    """
    from owcd.estimator.methods import admit_method
    from owcd.photos.name_lists import read_names

    given = {name: value for name, value in vars(arguments).items() if name in _REMEMBERED}
    if given["keep_case"] is None:
        del given["keep_case"]
    if "method" in given:
        given["method"] = admit_method(given["method"])
    if arguments.names:
        given["names"] = read_names(arguments.names, arguments.encoding)
    if kept := [
        option.format(getattr(earlier, name))
        for name, option in _REMEMBERED.items()
        if name not in given and getattr(earlier, name) != getattr(type(earlier), name)
    ]:
        shared.say(f"As in the last run: {' '.join(kept)}")
    before = earlier.encoder
    size = before.image_size if before.id else None
    name, size = shared.choose_encoder(arguments, AUTO if is_chosen else before.name, size or 0)
    encoder = before._replace(
        name=name,
        image_size=size,
        precision=arguments.precision or before.precision,
        frame=arguments.frame or before.frame,
    )
    return replace(
        earlier,
        encoder=encoder,
        trust_checks=not arguments.no_trust_checks,
        encoding=arguments.encoding,
        **given,
    )


def _command(arguments: argparse.Namespace, unlabelled: str | None) -> str:
    """Return the command that repeats this run. The folder remembers the other options."""
    words = ["owcd", "discover", str(arguments.images), "-o", str(arguments.output)]
    for sheet in arguments.labels or ():
        words += ["--labels", str(sheet)]
    words += ["--unlabelled", unlabelled] if unlabelled else []
    words += ["--class-level", str(arguments.class_level)] if arguments.class_level else []
    words += ["--encoding", arguments.encoding] if arguments.encoding else []
    words += ["--no-trust-checks"] if arguments.no_trust_checks else []
    return command_line([*words, *_code_options(arguments)])


def _code_options(arguments: argparse.Namespace) -> list[str]:
    """owcd runs no code on the word of a stored file, so these are given every time."""
    method = getattr(arguments, "method", "")
    words = ["--method", method] if method.endswith(".py") else []
    for module in arguments.custom_imports:
        words += ["--custom-imports", module]
    return words


def _print_summary(summary: dict[str, Any]) -> None:
    low, high = summary["num_classes_range"]
    span = f" (plausibly {low} to {high})" if low < high else ""
    shared.say()
    one, many = ("box", "boxes") if summary["boxes"] else ("photo", "photos")
    shared.say(f"Embedded {count_of(summary['embedded'], f'new {one}', f'new {many}')}.")
    if empties := summary["empty_frames"]:
        shared.say(empties["verdict"])
    if bursts := summary["bursts"]:
        shared.say(_describe_bursts(bursts))
    shared.say(
        f"{count_of(summary['num_classes'], 'class', 'classes')}{span}: "
        f"{summary['num_known_classes']} known and {summary['num_new_classes']} new"
    )
    shared.print_counts(summary["classes"])
    shared.say(f"{count_of(summary['unsure'], one, many)} flagged as unsure.")
    if guesses := summary["name_guesses"]:
        shared.say(guesses["verdict"])
        for group, [(name, _), *_] in list(guesses["groups"].items())[:_MOST_GUESSES_LISTED]:
            shared.say(f"  {group} may be: {name}")
    if mixed := summary["mixed_groups"]:
        shared.say(f"Look twice before naming these groups, which seem mixed: {', '.join(mixed)}.")
    trust = summary["trust"] or {}
    for name, title in (("held_out", "Held-out labels"), ("held_out_sites", "Held-out sites")):
        if check := trust.get(name):
            shared.say(
                f"{title}: {check['accuracy']:.0f}% of {check['photos']:,} came back right "
                f"(likely {check['range'][0]:.0f} to {check['range'][1]:.0f}% of the others)."
            )
    if check := trust.get("hidden_classes"):
        shared.say(
            f"Known classes, when hidden: {check['accuracy']:.0f}% of their photos came back "
            "as a new group."
        )


def _describe_bursts(found: dict[str, Any]) -> str:
    if not found["bursts"]:
        return "No bursts were found."
    sources = [
        f"{count:,} by {_BURST_SOURCES[source]}"
        for source, count in found["photos_by_source"].items()
        if count
    ]
    return (
        f"{count_of(found['photos'], 'photo forms', 'photos form')} "
        f"{count_of(found['bursts'], 'burst')} "
        f"({', '.join(sources)}). Each burst counts once, which leaves "
        f"{count_of(found['observations'], 'observation')}."
    )
