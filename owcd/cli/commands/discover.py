"""Sort a folder of photos into the known classes and new groups, and write a report.

Run it again after naming groups, or adding labels or photos: it embeds only what is new, and keeps
your labels and the groups' ids and names. An interrupted run goes on where it stopped.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from owcd.cli import photos as shared
from owcd.cli.run_options import add_import_argument, import_plugins
from owcd.errors import OwcdError
from owcd.fileio.problems import command_line, count_of

if TYPE_CHECKING:
    from owcd.discovery.memory import Memory
    from owcd.photos.boxes import BoxOptions

_MOST_GUESSES_LISTED = 40
_REPEATED = (
    *("path_column", "label_column", "worksheet", "encoding", "unlabelled", "classes", "method"),
    *("seed", "keep_case", "no_trust_checks", "max_classes", "no_bursts"),
    *("sequence_column", "site_column"),
)
_BURST_SOURCES = {
    "sheet": "the sheet's sequences",
    "time": "capture time and folder",
    "looks": "being nearly identical",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_photo_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="the folder for results")
    add("--classes", metavar="N", type=int, help="known and new together (default: estimated)")
    add("--max-classes", metavar="N", type=int, help="the most that the estimate may come to")
    add("--method", metavar="NAME", help="auto (default), trailer, tida, ..., or a config FILE.py")
    add_import_argument(parser)
    add("--groups", metavar="FILE", type=Path, help="a groups.csv that was saved outside DIR")
    add("--names", metavar="FILE", type=Path, help="a list from which to guess the groups' names")
    add("--seed", metavar="N", type=int, default=0)
    add("--no-bursts", action="store_true", help="count every photo as an observation of its own")
    add("--no-trust-checks", action="store_true", help="skip the fits with hidden labels")
    add(
        "--forget-sheets",
        action="store_true",
        help="drop the labels of earlier sheets that are not given now (by default they stay)",
    )


def run(arguments: argparse.Namespace) -> None:
    from owcd.cli.progress import progress_reporter
    from owcd.discovery.storage import read_state
    from owcd.photos.name_lists import read_names

    import_plugins(arguments)
    folder = arguments.output
    for sheet in arguments.labels or ():
        if sheet.resolve() == (folder / "predictions.csv").resolve():
            raise OwcdError(f"This run would overwrite {sheet}. Copy it, and give the copy.")
    earlier = read_state(folder).memory
    encoder, image_size = shared.choose_encoder(arguments, earlier.encoder, earlier.image_size)
    names = arguments.names and read_names(arguments.names, arguments.encoding)
    photos = shared.read_photos(arguments, _earlier_boxes(arguments, earlier))
    shared.print_photos(photos)

    from owcd.discovery.pipeline import Settings, discover

    settings = Settings(
        encoder=encoder,
        image_size=image_size,
        method=arguments.method or "auto",
        classes=arguments.classes,
        seed=arguments.seed,
        trust_checks=not arguments.no_trust_checks,
        groups_file=arguments.groups,
        command=_command(
            argparse.Namespace(**{**vars(arguments), "unlabelled": photos.unlabelled})
        ),
        forget_sheets=arguments.forget_sheets,
        max_classes=arguments.max_classes,
        find_bursts=not arguments.no_bursts,
        precision=arguments.precision,
        frame=arguments.frame,
        names=names,
    )
    summary = discover(photos, folder, settings, shared.say, progress_reporter)
    for problem in summary["problems"][len(photos.problems) :]:
        shared.say(f"Warning: {problem['message']}")
    _print_summary(summary)
    shared.say(f"{folder / 'report.html'} shows the result. To name the groups and check it, run:")
    shared.say(f"  {_review_command(arguments)}")


def _earlier_boxes(arguments: argparse.Namespace, earlier: "Memory") -> "BoxOptions | None":
    """The earlier file is not looked for if the options have replaced it."""
    from owcd.photos.boxes import BoxOptions

    if earlier.boxes and arguments.boxes:
        return BoxOptions(**{**earlier.boxes, "file": arguments.boxes})
    return None if arguments.no_boxes else earlier.box_options(arguments.output)


def _command(arguments: argparse.Namespace) -> str:
    """Return the command that repeats this run. The folder remembers the other options."""
    words = ["owcd", "discover", str(arguments.images), "-o", str(arguments.output)]
    for sheet in arguments.labels or ():
        words += ["--labels", str(sheet)]
    for module in arguments.custom_imports:
        words += ["--custom-imports", module]
    for name in _REPEATED:
        if value := getattr(arguments, name):
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    if arguments.empty_labels:  # in one word, since it may begin with -1
        words.append(f"--empty-labels={arguments.empty_labels}")
    return command_line(words)


def _review_command(arguments: argparse.Namespace) -> str:
    words = ["owcd", "review", str(arguments.output)]
    if (arguments.method or "").endswith(".py"):
        words += ["--method", arguments.method]
    for module in arguments.custom_imports:
        words += ["--custom-imports", module]
    return command_line(words)


def _print_summary(summary: dict[str, Any]) -> None:
    low, high = summary["num_classes_range"]
    span = f" (plausibly {low} to {high})" if low < high else ""
    shared.say()
    one, many = ("box", "boxes") if summary["boxes"] else ("photo", "photos")
    shared.say(f"Embedded {count_of(summary['embedded'], f'new {one}', f'new {many}')}.")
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
