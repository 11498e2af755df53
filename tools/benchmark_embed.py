"""Time JPEGs through the whole embedding pipeline, against the bare encoder in float32 PyTorch.

The two folders hold 12-megapixel photos, and "small_files" are of 500 by 375 pixels.
"""

import argparse
import io
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from owcd.encoders import embed_files, network
from owcd.encoders.cache import open_cache
from owcd.encoders.names import DEFAULT_ENCODER, FRAMES, PRECISIONS, SUBJECT, encoder_file
from owcd.encoders.processor import has_vnni
from owcd.encoders.recipe import make_recipe
from owcd.encoders.runtimes import open_encoder
from owcd.encoders.subject import Finder
from owcd.photos.scan import find_images

SIZE, SMALL_SIZE = (4000, 3000), (500, 375)


def make_photo(size: tuple[int, int] = SIZE) -> bytes:
    """Return a JPEG with detail at every scale and sensor noise. By default it is a phone's."""
    generator = np.random.default_rng(0)
    pixels = np.full((*size[::-1], 3), 128, np.float32)
    for step, strength in ((500, 0.5), (50, 0.25), (5, 0.12), (1, 0.075)):
        shape = max(size[1] // step, 1), size[0] // step, 3
        noise = generator.integers(0, 256, shape, np.uint8)
        layer = Image.fromarray(noise).resize(size, Image.Resampling.BILINEAR)
        pixels += strength * (np.asarray(layer, np.float32) - 128)
    stream = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(stream, "JPEG", quality=92)
    return stream.getvalue()


def fill_folder(folder: Path, photo: bytes, count: int) -> None:
    folder.mkdir()
    for index in range(count):
        # A comment of its own makes each file new to the cache.
        comment = b"\xff\xfe\x00\x22" + f"{folder.name} {index}".encode().ljust(32)
        (folder / f"{index}.jpg").write_bytes(photo[:2] + comment + photo[2:])


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def time_encoder(encoder: network.Network, count: int) -> float:
    """Return images a second on ready-made crops."""
    shape = (encoder.batch_size, *encoder.size, 3)
    batch = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    steps = max(count // len(batch), 1)
    start = time.perf_counter()
    for _ in range(steps):
        encoder(batch)
    return steps * len(batch) / (time.perf_counter() - start)


def time_folder(folder: Path, options: dict[str, Any]) -> dict[str, float]:
    """Scan, hash, decode, embed and cache a folder."""
    memory: list[float] = []
    start = time.perf_counter()
    paths = [folder / path for path in find_images(folder)]
    result = embed_files(
        paths,
        cache_dir=folder.with_name("cache"),
        on_progress=lambda done, total: memory.append(resident_megabytes()),
        **options,
    )
    return {
        "images": len(paths),
        "embedded": result.num_embedded,
        "images_per_second": round(len(paths) / (time.perf_counter() - start), 2),
        "peak_megabytes": round(max(memory)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--image-size", type=int, default=224)
    parser.add_argument("--precision", choices=PRECISIONS, default="float32")
    parser.add_argument("--frame", choices=FRAMES[1:], default="whole")
    parser.add_argument("--images", type=int, default=128, help="in the larger of two folders")
    arguments = parser.parse_args()
    name, size, count = arguments.encoder, arguments.image_size, arguments.images
    options = {key: value for key, value in vars(arguments).items() if key != "images"}

    photo, small_photo = make_photo(), make_photo(SMALL_SIZE)
    start = time.perf_counter()
    encoder = network.load_network(encoder_file(name), size, name)
    load_seconds = time.perf_counter() - start
    time_encoder(encoder, 1)
    # Loading and exporting happen once however large the folder is, so they are reported apart.
    loaded = mock.patch.object(network, "load_network", return_value=encoder)
    with tempfile.TemporaryDirectory() as scratch, loaded:
        cache = Path(scratch, "cache")
        with open_cache(cache) as opened:
            recipe = make_recipe(name, size, arguments.precision, arguments.frame, opened)
            finder = (
                Finder(arguments.precision, opened, cache) if arguments.frame == SUBJECT else None
            )
        start = time.perf_counter()
        runtime = type(open_encoder(recipe, cache)).__name__
        if finder:
            finder(Image.open(io.BytesIO(small_photo)))
        export_seconds = time.perf_counter() - start

        folders = {
            "small_folder": (photo, max(count // 4, 1)),
            "large_folder": (photo, count),
            "small_files": (small_photo, 2 * count),
        }
        runs, bare_rates = {}, [time_encoder(encoder, count // 4)]
        for title, (content, number) in folders.items():
            fill_folder(Path(scratch, title), content, number)
            runs[title] = time_folder(Path(scratch, title), options)
            bare_rates.append(time_encoder(encoder, count // 4))
        runs["cached_rerun"] = time_folder(Path(scratch, "large_folder"), options)
    bare = statistics.median(bare_rates)
    for title in folders:
        runs[title]["times_bare_encoder"] = round(runs[title]["images_per_second"] / bare, 2)
    report = {
        "jpeg_megabytes": round(len(photo) / 1e6, 1),
        "has_vnni": has_vnni(),
        "runtime": runtime,
        "load_seconds": round(load_seconds, 1),
        "export_seconds": round(export_seconds, 1),
        "bare_encoder_images_per_second": round(bare, 2),
        "percent_of_bare_encoder": round(100 * runs["large_folder"]["times_bare_encoder"]),
        **runs,
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
