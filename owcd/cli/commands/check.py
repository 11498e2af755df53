"""Check a folder of photos and its labels, in seconds.

Tells what is readable, which rows match which photos, the classes and their counts, names and
duplicates that look like mistakes, and about how long `owcd discover` will take.
"""

import argparse
import json
from functools import partial

from owcd.cli import photos as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_photo_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print every finding as JSON")


def run(arguments: argparse.Namespace) -> None:
    from owcd.discovery.check import (
        describe_photos,
        estimate_seconds,
        possible_frames,
        require_usable,
    )
    from owcd.encoders.names import (
        PRESETS,
        cpu_precision,
        fitting_size,
        megabytes_to_download,
        weights_at_hand,
    )

    encoder, image_size = shared.choose_encoder(arguments)
    image_size = image_size or PRESETS["default"]
    precision = arguments.precision or cpu_precision(encoder)  # the estimate is for a CPU
    at_hand = weights_at_hand(encoder)
    photos = shared.read_photos(arguments)
    frames = possible_frames(photos, encoder, arguments.frame)
    seconds_with = partial(estimate_seconds, photos, frames, encoder)
    seconds = seconds_with(image_size=image_size, precision=precision)
    if arguments.json:
        findings = {"estimated_seconds": seconds, "encoder_at_hand": at_hand}
        print(
            json.dumps({**describe_photos(photos), **findings, "labels": photos.labels}, indent=2)
        )
    else:
        shared.print_photos(photos)
    require_usable(photos)
    if arguments.json:
        return
    if not photos.problems:
        shared.say("No problems found.")
    estimate = f"A first `owcd discover` takes about {shared.duration(seconds)}"
    if seconds > 300 and precision == "float32":
        quicker = shared.duration(seconds_with(image_size=image_size, precision="int8"))
        estimate += f", or {quicker} with --precision int8"
    for preset, side in PRESETS.items():
        if seconds > 300 and side < image_size:
            side = fitting_size(encoder, side)
            quicker = shared.duration(seconds_with(image_size=side, precision=precision))
            estimate += f", or {quicker} with --preset {preset}"
    shared.say(f"{estimate}.")
    if not at_hand:
        amount = f"{size} MB" if (size := megabytes_to_download(encoder)) else "the encoder"
        shared.say(f"It will first download {amount}, which needs a network.")
