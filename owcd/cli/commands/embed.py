"""Turn a folder of images, or a dataset, into a file of features.

Features are cached by file content, so a second run embeds only what is new, and an interrupted
one carries on. Sub-folders name the classes, except one such as "unlabelled" or "unsorted".
"""

import argparse
import sys
from pathlib import Path

from owcd.cli import photos as shared
from owcd.cli.run_options import add_device_argument, add_import_argument, import_plugins
from owcd.encoders.names import (
    AUTO,
    DEFAULT_ENCODER,
    ENCODERS,
    PRESETS,
    download_encoder,
    fitting_size,
)
from owcd.fileio.problems import count_of

_MOST_PROBLEMS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="IMAGES", help="a folder, or a dataset's name such as cifar10")
    add("-o", "--output", type=Path, required=True, metavar="FILE.npz")
    add(
        "--encoder",
        default=DEFAULT_ENCODER,
        metavar="NAME",
        help=f"{', '.join(ENCODERS)}, a timm model's name, a file or folder of weights, an owcd "
        "checkpoint or run folder, or auto to choose by the class folders (default: %(default)s)",
    )
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--image-size", type=int, metavar="N", help="the size that the encoder sees")
    size.add_argument(
        "--preset",
        choices=PRESETS,
        help=", ".join(f"{name}: {side} pixels" for name, side in PRESETS.items()),
    )
    shared.add_view_arguments(parser)
    shared.add_box_arguments(parser, can_be_dropped=False)
    add("--views", type=int, default=0, metavar="N", help="also embed N augmented views of each")
    add("--cache-dir", type=Path, metavar="DIR", help="default: $OWCD_CACHE, or the user's cache")
    add("--data-root", metavar="DIR", help="where the dataset lies (default: data)")
    add("--subset", choices=("train", "test"), help="the dataset's part (default: train)")
    shared.add_class_folder_arguments(parser)
    add_device_argument(parser)
    add_import_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from owcd.cli.progress import progress_reporter
    from owcd.encoders.collections import check_output, open_collection, write_collection
    from owcd.encoders.framing import choose_frame
    from owcd.encoders.sharing import is_first_process

    import_plugins(arguments)
    check_output(arguments.output)
    collection = open_collection(
        arguments.images,
        arguments.data_root,
        arguments.subset,
        unlabelled=arguments.unlabelled,
        keep_case=arguments.keep_case,
        boxes=shared.box_options(arguments),
        class_level=arguments.class_level,
    )
    encoder, size = shared.choose_encoder(arguments)
    frame = arguments.frame
    if frame in (None, AUTO) and collection.folder:  # a dataset is framed as the encoder prescribes
        choice = choose_frame(collection.files, encoder, arguments.cache_dir, shared.say)
        frame = choice.frame
        shared.say(str(choice))
    options = {"precision": arguments.precision, "frame": frame}
    if encoder == AUTO:
        with progress_reporter("Trying the encoders") as report:
            selection = collection.choose_encoder(
                image_size=size,
                cache_dir=arguments.cache_dir,
                on_progress=report,
                say=shared.say,
                **options,
            )
        shared.say(selection.reason)
        encoder, size = selection.encoder, size and fitting_size(selection.encoder, size)
    download_encoder(encoder, shared.say)
    with progress_reporter("Embedding") as report:
        embeddings = collection.embed(
            encoder, size, arguments.views, arguments.cache_dir, report, **options
        )
    if not is_first_process():
        return
    unreadable = write_collection(arguments.output, collection, embeddings, encoder)
    shared.print_problems([*collection.problems, *embeddings.cache_problems])
    for name, reason in list(unreadable.items())[:_MOST_PROBLEMS_SHOWN]:
        print(f"Left out {name}: {reason}.", file=sys.stderr)
    if unreadable:
        print(
            f"{len(unreadable):,} unreadable in all; the file lists them under 'unreadable'.",
            file=sys.stderr,
        )
    count, width = embeddings.features.shape
    contents = [count_of(count - len(unreadable), "image"), f"{width} features each"]
    if collection.classes:
        contents.append(count_of(len(collection.classes), "class", "classes"))
    print(
        f"Wrote {arguments.output}: {', '.join(contents)}. "
        f"Newly embedded: {embeddings.num_embedded:,}."
    )
