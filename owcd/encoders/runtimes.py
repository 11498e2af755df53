"""Choose what runs an encoder: PyTorch on a GPU, and on a CPU whichever is faster there."""

import dataclasses
import time
import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from owcd.encoders.interface import Encoder
from owcd.encoders.recipe import Recipe
from owcd.errors import OwcdError, OwcdWarning
from owcd.fileio.atomic import write_bytes, write_text

if TYPE_CHECKING:
    from owcd.encoders.network import Network

#: The number rises with any change to how models are exported.
EXPORTS = "onnx-1"
#: In images times bytes of weights at 224 pixels. This is 1,000 images for DINOv2-small.
WORTH_AN_EXPORT = 1000 * 88e6


def open_encoder(recipe: Recipe, cache_dir: Path, count: int) -> Encoder:
    """Return the encoder that is quickest for about ``count`` images."""
    path = cache_dir / EXPORTS / f"{recipe.network_id}.onnx"
    if recipe.precision == "int8":
        return _open_export(path) or _export_int8(recipe, path)

    from owcd.encoders.network import best_device

    if best_device().type != "cpu":
        return dataclasses.replace(_load(recipe), half=recipe.precision == "float16")
    if exported := _open_export(path):
        return exported
    network, loser = _load(recipe), path.with_suffix(".unused")
    work = count * recipe.weights.stat().st_size * (recipe.image_size / 224) ** 2
    if work < WORTH_AN_EXPORT or loser.exists() or not network.can_be_exported:
        return network
    return _race(network, path, loser)


def usual_precision() -> str:
    """Return the precision that suits this computer, and changes no feature to speak of."""
    from owcd.encoders.network import best_device

    return "float32" if best_device().type == "cpu" else "float16"


def _load(recipe: Recipe) -> "Network":
    from owcd.encoders import network

    return network.load_network(recipe.weights, recipe.image_size, recipe.name)


def _open_export(path: Path) -> Encoder | None:
    """A damaged export is as good as none. Most damage would not keep it from running."""
    from owcd.encoders.onnx_runtime import OnnxEncoder

    with suppress(Exception):  # the runtime's errors have no common class
        content = path.read_bytes()
        if path.with_suffix(".crc").read_bytes() == b"%d" % zlib.crc32(content):
            return OnnxEncoder(content)
    return None


def _store_export(path: Path, content: bytes) -> None:
    write_bytes(path, content)
    write_bytes(path.with_suffix(".crc"), b"%d" % zlib.crc32(content))


def _export_int8(recipe: Recipe, path: Path) -> Encoder:
    from owcd.encoders.onnx_export import export
    from owcd.encoders.onnx_runtime import OnnxEncoder

    network = _load(recipe).on_cpu()
    try:
        content = export(network, "int8")
    except OwcdError as error:
        raise OwcdError(
            f"Cannot export {recipe.name} in int8: {error}. Use --precision float32."
        ) from error
    _store_export(path, content)
    return OnnxEncoder(content)


def _race(network: "Network", path: Path, loser: Path) -> Encoder:
    """Both give the same features. ONNX Runtime tends to win on AMD's CPUs, and lose on Intel's."""
    from owcd.encoders.onnx_export import export
    from owcd.encoders.onnx_runtime import OnnxEncoder

    try:
        content = export(network, "float32")
    except OwcdError as error:
        message = f"The export to ONNX failed ({error}), so PyTorch runs the encoder."
        warnings.warn(message, OwcdWarning, stacklevel=1)
        write_text(loser, message + "\n")
        return network
    exported = OnnxEncoder(content)
    own, theirs = np.min([[_seconds(network), _seconds(exported)] for _ in range(2)], axis=0)
    if theirs >= own:
        write_text(loser, f"Seconds an image: PyTorch {own:.3g}, ONNX Runtime {theirs:.3g}.\n")
        return network
    _store_export(path, content)
    return exported


def _seconds(encoder: Encoder) -> float:
    pixels = np.random.default_rng(0).integers(256, size=(encoder.batch_size, *encoder.size, 3))
    started = time.perf_counter()
    encoder(pixels.astype(np.uint8))
    return (time.perf_counter() - started) / len(pixels)
