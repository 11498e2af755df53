"""Label further photos with the classes of a discovery folder.

Each photo gets its nearest class, and is flagged as unsure where it is a close call or fits none.
"""

import argparse
import os
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from owcd.cli import photos as shared
from owcd.cli.run_options import add_device_argument, add_import_argument, import_plugins
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of

if TYPE_CHECKING:
    from owcd.discovery.store.state import Detections
    from owcd.photos.boxes import BoxOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="a folder that `owcd discover` wrote")
    add("images", metavar="IMAGES", type=Path, help="the folder of photos to label")
    add("-o", "--output", metavar="FILE.csv", type=Path, required=True)
    add("--encoder", metavar="NAME", help="where the same encoder is now, if it has moved")
    shared.add_box_arguments(parser)
    shared.add_encoding_argument(parser)
    add_device_argument(parser)
    add_import_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from owcd.cli.progress import progress_reporter
    from owcd.discovery.labels.own_files import take_edits
    from owcd.discovery.predict import predict_rows
    from owcd.discovery.store.folder import Folder, not_finished
    from owcd.photos.labels import describe_unreadable, read_photo_set

    import_plugins(arguments)
    _check_output(arguments.output, arguments.folder)
    folder = Folder(arguments.folder, weights=arguments.encoder)
    if not folder.table.has_model:
        raise not_finished(folder.path)
    take_edits(folder, arguments.encoding or folder.table.settings.encoding)
    boxes = _boxes(arguments, folder.table.catalogue.boxes)
    photos = read_photo_set(arguments.images, with_labels=False, boxes=boxes, skip=[folder.path])
    shared.print_problems(problem for problem in photos.problems if problem.kind != "unreadable")
    with progress_reporter("Embedding") as on_progress:
        rows = predict_rows(folder, photos, arguments.output, on_progress)
    unreadable = {row.path: row.note for row in rows if row.kind == "unreadable"}
    rows = [row for row in rows if row.kind not in ("unreadable", "unlisted")]
    shared.print_problems(describe_unreadable(unreadable))
    files = {row.file for row in rows}
    shared.say(f"Labelled {count_of(len(files), 'photo')} in {arguments.output}")
    shared.print_counts(dict(Counter(row.label or "(discarded)" for row in rows).most_common()))
    misfits = sum(row.fits_no_class for row in rows)
    unsure = sum(row.unsure for row in rows)
    shared.say(f"Unsure: {unsure:,}, of which {count_of(misfits, 'fits', 'fit')} no class.")
    if misfits >= max(5, len(rows) / 20):
        shared.say(
            "There may be a new class. Add these photos to the others and run discover again."
        )


def _boxes(arguments: argparse.Namespace, learned: "Detections | None") -> "BoxOptions | None":
    """The threshold is the folder's, unless another is given."""
    from owcd.photos.boxes import BoxOptions

    if learned and not (arguments.boxes or arguments.no_boxes):
        raise OwcdError(
            f"The classes of {arguments.folder} were learned from boxes. Give those of these "
            "photos with --boxes, or --no-boxes if the photos are cut out already."
        )
    if arguments.boxes and not learned:
        shared.say(
            f"Warning: The classes of {arguments.folder} were learned from whole photos, and may "
            "not fit boxes."
        )
    usual = BoxOptions(arguments.boxes, learned.confidence) if learned and arguments.boxes else None
    return shared.box_options(arguments, usual)


def _check_output(output: Path, folder: Path) -> None:
    if output.suffix.lower() != ".csv" or output.is_dir():
        raise OwcdError(f"-o takes the name of a .csv file, not {output}.")
    if output.resolve() == (folder / "predictions.csv").resolve():
        raise OwcdError(f"{output} holds the discovery's own results. Choose another name.")
    if output.is_file() and output.stat().st_size:
        with output.open("rb") as stream:
            if not re.search(rb"path.label.kind.confidence", stream.read(100)):
                raise OwcdError(f"{output} exists and holds no predictions. Choose another name.")
    nearest = next(parent for parent in output.absolute().parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise OwcdError(f"Cannot write {output}: {nearest} is not a folder that can be written.")
