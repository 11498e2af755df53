"""The choices for one run of discovery, and the checks on them that come before the long step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from owcd.discovery.check import MAX_CLASSES, require_usable
from owcd.encoders.names import DEFAULT_ENCODER, PRESETS
from owcd.encoders.recipe import check_options
from owcd.errors import OwcdError
from owcd.estimator.methods import admit_method
from owcd.fileio.problems import count_of
from owcd.photos.labels import PhotoSet
from owcd.photos.name_lists import tidy_names


@dataclass(frozen=True)
class Settings:
    encoder: str = DEFAULT_ENCODER
    image_size: int | None = PRESETS["default"]  # None for the encoder's own
    method: str = "auto"
    classes: int | None = None  # known and new together
    seed: int = 0
    trust_checks: bool = True
    groups_file: Path | None = None  # edits from elsewhere than the folder's own groups.csv
    command: str = ""  # shown in the report as the way to run again
    forget_sheets: bool = False  # drop the labels of earlier sheets that are not given now
    max_classes: int | None = None
    find_bursts: bool = True
    # For these three, None keeps what the folder has.
    precision: str | None = None  # a new folder takes float16 on a GPU, and else float32
    frame: str | None = None  # a new folder takes the whole photo
    names: Sequence[str] | None = None  # from which to guess the new groups' names


def check_settings(settings: Settings, photos: PhotoSet) -> None:
    require_usable(photos)
    check_options(
        settings.encoder, settings.image_size, settings.precision or "float32", settings.frame
    )
    if settings.names:
        tidy_names(settings.names)
    admit_method(settings.method)
    if not 0 <= settings.seed < 2**31:
        raise OwcdError(f"--seed must be from 0 to {2**31 - 1}.")
    known = len(photos.classes)
    low, high = max(known, 1), min(known + len(photos.paths) - len(photos.labels), MAX_CLASSES)
    if settings.classes is not None and not low <= settings.classes <= high:
        raise OwcdError(
            "--classes counts known and new classes together. With "
            f"{count_of(known, 'known class', 'known classes')} and these photos it must be from "
            f"{low} to {high}, not {settings.classes}."
        )
    least = max(low, settings.classes or 0)
    if settings.max_classes is not None and settings.max_classes < least:
        raise OwcdError(
            f"--max-classes counts known and new classes together. Here it must be {least} or "
            f"more, not {settings.max_classes}."
        )
