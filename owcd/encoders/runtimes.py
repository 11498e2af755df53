"""Choose what runs an encoder: ONNX Runtime in int8, and otherwise PyTorch."""

import dataclasses
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from owcd.encoders.interface import Encoder
from owcd.encoders.names import cpu_precision
from owcd.encoders.processor import may_have_gpu
from owcd.encoders.recipe import Recipe
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes

if TYPE_CHECKING:
    from owcd.encoders.network import Network

#: The number rises with any change to how models are exported.
EXPORTS = "onnx-1"


def open_encoder(recipe: Recipe, cache_dir: Path) -> Encoder:
    if recipe.precision == "int8":
        path = cache_dir / EXPORTS / f"{recipe.network_id}.onnx"
        return _open_export(path) or _export_int8(recipe, path)
    network = _load(recipe)
    half = recipe.precision == "float16" and network.device.type != "cpu"
    return dataclasses.replace(network, half=half)


def usual_precision(encoder: str) -> str:
    """Return the precision that suits this computer, and changes no feature to speak of."""
    # Asking first spares a rerun from the cache the seconds that torch takes.
    if may_have_gpu() or os.environ.get("OWCD_DEVICE", "") not in ("", "auto", "cpu"):
        from owcd.encoders.network import best_device

        if best_device().type != "cpu":
            return "float16"
    return cpu_precision(encoder)


def _load(recipe: Recipe) -> "Network":
    from owcd.encoders import network

    if recipe.finds_subject:
        from owcd.encoders.attention import load_attention

        return load_attention(recipe)
    return network.load_network(recipe.weights, recipe.image_size, recipe.name)


def _open_export(path: Path) -> Encoder | None:
    """A damaged export is as good as none. Most damage would not keep it from running."""
    from owcd.encoders.onnx_runtime import OnnxEncoder

    with suppress(Exception):  # the runtime's errors have no common class
        content = path.read_bytes()
        if path.with_suffix(".crc").read_bytes() == b"%d" % zlib.crc32(content):
            return OnnxEncoder(content)
    return None


def _export_int8(recipe: Recipe, path: Path) -> Encoder:
    from owcd.encoders.onnx_export import export_int8
    from owcd.encoders.onnx_runtime import OnnxEncoder

    network = _load(recipe).on_cpu()
    try:
        content = export_int8(network)
    except OwcdError as error:
        raise OwcdError(
            f"Cannot export {recipe.name} in int8: {error}. Use --precision float32."
        ) from error
    write_bytes(path, content)
    write_bytes(path.with_suffix(".crc"), b"%d" % zlib.crc32(content))
    return OnnxEncoder(content)
