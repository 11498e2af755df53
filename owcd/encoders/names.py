"""What is known about an encoder without loading it. This module imports no torch."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from owcd.encoders.cards import (
    AS_DINO,
    CONFIG,
    Card,
    files_needed,
    read_card,
    require_known_type,
    require_library,
)
from owcd.encoders.processor import has_vnni
from owcd.errors import OwcdError, require_extra, suggest
from owcd.fileio.checkpoints import list_checkpoints
from owcd.fileio.hub import (
    HUB_NAMES,
    WEIGHTS_SUFFIXES,
    fetch_beside,
    fetch_weights,
    local_weights,
    peek,
)


class EncoderFacts(NamedTuple):
    width: int
    patch_size: int
    #: Roughly, in float32 at 224 px on two laptop-class cores.
    images_per_second: float
    megabytes: int  # of the download


DEFAULT_ENCODER = "dinov2-small"
SIGLIP = "siglip-base"
ENCODERS = {
    "dinov2-small": EncoderFacts(384, 14, 9.0, 88),
    "dinov2-base": EncoderFacts(768, 14, 2.6, 346),
    "dino-vitb16": EncoderFacts(768, 16, 3.4, 343),
    "dinov2-with-registers-small": EncoderFacts(384, 14, 8.0, 88),
    "dinov2-with-registers-base": EncoderFacts(768, 14, 2.3, 346),
    SIGLIP: EncoderFacts(768, 16, 3.2, 813),
}
#: Not an encoder, but the request to choose among the `CANDIDATES`.
AUTO = "auto"
CANDIDATES = (DEFAULT_ENCODER, SIGLIP)
MOST_TRIED = 400  # labelled photos that each candidate gets to see
PHOTOS_SAMPLED = 64  # and photos from anywhere
#: Their features in int8 have been compared with the exact ones.
SOUND_IN_INT8 = (AUTO, *CANDIDATES, "dinov2-base")
PRECISIONS = ("float32", "float16", "int8")
SUBJECT = "subject"
FRAMES = (AUTO, SUBJECT, "whole", "centre")
#: The model whose attention finds the subject for every encoder, and its input's height and width.
FINDER, FINDER_SIZE = DEFAULT_ENCODER, (280, 378)
#: The image size of each preset.
PRESETS = {"default": 224, "medium": 168, "fast": 112}
MAX_IMAGE_SIZE = 1036
_DECODED_MEGABYTES_PER_SECOND = 160
# Of int8 over float32, with and without instructions for 8-bit dot products.
_GAIN_WITH_VNNI, _GAIN_WITHOUT = 3.0, 1.2


def images_per_second(
    encoder: str = DEFAULT_ENCODER,
    image_size: int = 224,
    megabytes: float = 0.0,
    precision: str = "float32",
) -> float:
    """Return a rough rate on two cores for files of that mean size, for a time estimate."""
    facts = facts_of(encoder) or ENCODERS[DEFAULT_ENCODER]
    seconds = (image_size / 224) ** 2 / facts.images_per_second
    if precision == "int8":
        seconds /= _GAIN_WITH_VNNI if has_vnni() else _GAIN_WITHOUT
    return 1 / (seconds + megabytes / _DECODED_MEGABYTES_PER_SECOND)


def cpu_precision(encoder: str) -> str:
    return "int8" if encoder in SOUND_IN_INT8 and has_vnni() else "float32"


def weights_at_hand(encoder: str = DEFAULT_ENCODER) -> bool:
    """Say whether ``encoder`` works without a network. A wrong name or path is an error."""
    if encoder == AUTO:
        return all(map(weights_at_hand, CANDIDATES))
    return card_at_hand(encoder) is not None


def megabytes_to_download(encoder: str) -> int:
    """It is 0 too where the size is not known."""
    if encoder == AUTO:
        return sum(map(megabytes_to_download, CANDIDATES))
    facts = facts_of(encoder)
    return facts.megabytes if facts and not weights_at_hand(encoder) else 0


def download_encoder(encoder: str, say: Callable[[str], None]) -> None:
    if size := megabytes_to_download(encoder):
        say(f"Downloading the encoder {encoder}, once: {size} MB.")
    encoder_file(encoder)


def card_at_hand(encoder: str) -> Card | None:
    """Return the encoder's card, or None if something has yet to be downloaded."""
    if _last_checkpoint(encoder):
        return Card()
    name = full_name(encoder)
    weights = local_weights(name.removeprefix(AS_DINO))
    if weights and all(weights.with_name(each).exists() for each in files_needed(name, weights)):
        return read_card(name, weights)
    return None


def encoder_file(encoder: str) -> Path:
    """Return the file with the encoder's weights, downloading it and its configs if need be."""
    if checkpoint := _last_checkpoint(encoder):
        return checkpoint
    name = full_name(encoder)
    source = name.removeprefix(AS_DINO)
    if not (weights := local_weights(source)):
        # What cannot run is refused before the long download.
        require_library(name)
        if not facts_of(source):
            require_known_type(encoder, peek(source, CONFIG))
        weights = fetch_weights(source)
    for _ in range(2):  # the config tells what else is needed
        fetch_beside(weights, source, files_needed(name, weights))
    return weights


def full_name(encoder: str) -> str:
    """Return the hub id of a model that is named as timm names it, and any other name as it is."""
    if encoder in HUB_NAMES or encoder.endswith(WEIGHTS_SUFFIXES) or Path(encoder).exists():
        return encoder
    name = re.sub(r"^hf[-_]hub:", "", encoder)
    found = re.fullmatch(r"(?:timm[:/])?([a-z][a-z\d_]*)(\.[\w.-]+)?", name)
    if not found:
        return name
    if found[2]:
        return f"timm/{found[1]}{found[2]}"

    misspelt = f"'{encoder}' is none of owcd's encoders. {suggest(encoder, ENCODERS)}"
    require_extra(f"{misspelt} A model of timm", extra="timm", module="timm")
    import timm  # only its registry knows which weights an architecture has by default

    weights = timm.is_model(found[1]) and timm.get_pretrained_cfg(found[1])
    return weights.hf_hub_id if weights and weights.hf_hub_id else encoder


def check_image_size(encoder: str, image_size: int, patch_size: int = 1) -> None:
    """Refuse a size that the encoder cannot take, as far as its name or ``patch_size`` tells."""
    facts = facts_of(encoder)
    step = facts.patch_size if facts else patch_size
    if not step <= image_size <= MAX_IMAGE_SIZE or image_size % step:
        multiple = f"a multiple of {step} " if step > 1 else ""
        raise OwcdError(
            f"The image size for {encoder} must be {multiple}from {step} to {MAX_IMAGE_SIZE}, "
            f"such as 112 or 224, not {image_size}."
        )


def fitting_size(encoder: str, image_size: int) -> int:
    """Return the largest size up to ``image_size`` that is a whole number of patches."""
    known = facts_of(encoder) or (encoder != AUTO and card_at_hand(encoder)) or Card()
    if isinstance(known, Card) and image_size == known.image_size:
        return image_size  # some models' own size is none
    return max(image_size // known.patch_size, 1) * known.patch_size


def facts_of(encoder: str) -> EncoderFacts | None:
    return next((ENCODERS[name] for name in ENCODERS if encoder in (name, HUB_NAMES[name])), None)


def _last_checkpoint(folder: str) -> Path | None:
    if folder in ENCODERS:  # A run's folder may well be named after its backbone.
        return None
    paths = list_checkpoints(Path(folder))
    return paths[-1] if paths else None
