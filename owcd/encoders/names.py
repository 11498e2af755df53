"""What is known about an encoder without loading it. This module imports no torch."""

from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.checkpoints import list_checkpoints
from owcd.fileio.hub import HUB_NAMES, download_advice, fetch_weights, local_weights

__all__ = [
    "DEFAULT_ENCODER",
    "ENCODERS",
    "PRESETS",
    "check_image_size",
    "download_advice",
    "encoder_file",
    "images_per_second",
    "weights_at_hand",
]


class EncoderFacts(NamedTuple):
    width: int
    patch_size: int
    #: Roughly, at 224 px on two laptop-class cores.
    images_per_second: float


DEFAULT_ENCODER = "dinov2-small"
ENCODERS = {
    "dinov2-small": EncoderFacts(384, 14, 9.0),
    "dinov2-base": EncoderFacts(768, 14, 2.6),
    "dino-vitb16": EncoderFacts(768, 16, 3.4),
}
#: The image size of each preset. docs/embeddings.md gives their cost in accuracy.
PRESETS = {"default": 224, "medium": 168, "fast": 112}
MAX_IMAGE_SIZE = 1036
_DECODED_MEGABYTES_PER_SECOND = 160


def images_per_second(
    encoder: str = DEFAULT_ENCODER, image_size: int = 224, megabytes: float = 0.0
) -> float:
    """Return a rough rate on two CPU cores for files of that mean size, for a time estimate."""
    facts = _facts(encoder) or ENCODERS[DEFAULT_ENCODER]
    network_seconds = (image_size / 224) ** 2 / facts.images_per_second
    return 1 / (network_seconds + megabytes / _DECODED_MEGABYTES_PER_SECOND)


def weights_at_hand(encoder: str = DEFAULT_ENCODER) -> bool:
    """Say whether ``encoder`` works without a network. A wrong name or path is an error."""
    return (_last_checkpoint(encoder) or local_weights(encoder)) is not None


def encoder_file(encoder: str) -> Path:
    """Return the file with the encoder's weights, downloading it if need be."""
    return _last_checkpoint(encoder) or fetch_weights(encoder)


def check_image_size(encoder: str, image_size: int) -> None:
    """Refuse a size that the encoder cannot take, as far as its name tells."""
    facts = _facts(encoder)
    step = facts.patch_size if facts else 1
    if not step <= image_size <= MAX_IMAGE_SIZE or image_size % step:
        multiple = f"a multiple of {step} " if facts else ""
        raise OwcdError(
            f"The image size for {encoder} must be {multiple}from {step} to {MAX_IMAGE_SIZE}, "
            f"such as 112 or 224, not {image_size}."
        )


def _facts(encoder: str) -> EncoderFacts | None:
    return next((ENCODERS[name] for name in ENCODERS if encoder in (name, HUB_NAMES[name])), None)


def _last_checkpoint(folder: str) -> Path | None:
    if folder in ENCODERS:  # A run's folder may well be named after its backbone.
        return None
    paths = list_checkpoints(Path(folder))
    return paths[-1] if paths else None
