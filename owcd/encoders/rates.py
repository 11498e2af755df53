"""How long an image takes: as last measured on this computer, or else by a table."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from owcd.encoders.names import DEFAULT_ENCODER, ENCODERS, facts_of
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_text
from owcd.fileio.hub import HUB_NAMES, cache_folder

_DECODED_MEGABYTES_PER_SECOND = 160
# Of int8 over float32, with and without instructions for 8-bit dot products.
_GAIN_WITH_VNNI, _GAIN_WITHOUT = 3.0, 1.2
_DOT_PRODUCTS = ("AVX512VNNI", "ASIMDDP")


def seconds_per_image(encoder: str, image_size: int, precision: str, megabytes: float) -> float:
    """Return about what a file of that size costs. Without a measurement, it is for two cores."""
    seconds = measured_seconds(encoder, image_size, precision)
    if seconds is None:
        facts = facts_of(encoder) or ENCODERS[DEFAULT_ENCODER]
        seconds = (image_size / 224) ** 2 / facts.images_per_second
        if precision == "int8":
            seconds /= _GAIN_WITH_VNNI if has_vnni() else _GAIN_WITHOUT
    return seconds + megabytes / _DECODED_MEGABYTES_PER_SECOND


def measured_seconds(encoder: str, image_size: int, precision: str) -> float | None:
    """Return the network's time for one image in the last long run, on whichever device."""
    with suppress(OSError, ValueError):
        seconds = float(_file(cache_folder(), encoder, image_size, precision).read_bytes())
        if 0 < seconds < np.inf:
            return seconds
    return None


def note_seconds(
    folder: Path, encoder: str, image_size: int, precision: str, seconds: float
) -> None:
    with suppress(OwcdError):  # an estimate is not worth failing for
        write_text(_file(folder, encoder, image_size, precision), f"{seconds:.6g}\n")


def last_usual_precision() -> str:
    """Tell without torch whether a new folder would get float16: only if a GPU was timed here."""
    is_timed = any(measured_seconds(name, 224, "float16") for name in ENCODERS)
    return "float16" if is_timed else "float32"


def has_vnni() -> bool:
    """Tell whether the processor multiplies and adds 8-bit integers in one instruction."""
    # NumPy asks the processor at its start, on every system, but has no public name for the answer.
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return any(map(features.get, _DOT_PRODUCTS))


def _file(folder: Path, encoder: str, image_size: int, precision: str) -> Path:
    name = repr((HUB_NAMES.get(encoder, encoder), image_size, precision))
    return folder / "rates-1" / hashlib.sha256(name.encode()).hexdigest()[:16]
