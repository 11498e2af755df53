"""A folder's options, which it remembers, and the checks on them that come before the long step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from owcd.discovery.check import MAX_CLASSES, require_usable
from owcd.encoders import Embeddings, embed_files
from owcd.encoders.names import AUTO, PRESETS
from owcd.encoders.pipeline import Progress
from owcd.encoders.recipe import check_options
from owcd.errors import OwcdError
from owcd.estimator.methods import stored_method
from owcd.fileio.problems import count_of
from owcd.photos.labels import PhotoSet


class Encoder(NamedTuple):
    """All that decides a photo's features. The first embedding settles what is left open."""

    name: str = AUTO
    image_size: int | None = PRESETS["default"]  # None for the encoder's own
    id: str = ""  # the fingerprint of its weights and preprocessing
    precision: str | None = None
    frame: str = AUTO

    def embed(self, files: Sequence[Path], on_progress: Progress | None = None) -> Embeddings:
        return embed_files(
            files,
            self.name,
            self.image_size,
            on_progress=on_progress,
            precision=self.precision,
            frame=self.frame,
        )


@dataclass(frozen=True)
class Settings:
    encoder: Encoder = Encoder()
    method: str = "auto"  # as `admit_method` returns it
    classes: int | None = None  # known and new together
    max_classes: int | None = None
    seed: int = 0
    find_bursts: bool = True
    find_empties: bool = True
    keep_case: bool = False
    names: Sequence[str] = ()  # from which to guess the new groups' names
    # These three are of the last run, and last until the next.
    trust_checks: bool = True
    encoding: str | None = None  # of the files that the user saves
    command: str = ""  # shown in the report as the way to run again


def check_settings(settings: Settings, photos: PhotoSet) -> None:
    require_usable(photos)
    encoder = settings.encoder
    check_options(encoder.name, encoder.image_size, encoder.precision or "float32", encoder.frame)
    stored_method(settings.method)
    if not 0 <= settings.seed < 2**31:
        raise OwcdError(f"--seed must be from 0 to {2**31 - 1}.")
    known = len(photos.classes)
    low, high = max(known, 1), min(known + len(photos.paths) - len(photos.labels), MAX_CLASSES)
    if settings.classes is not None and not low <= settings.classes <= high:
        raise OwcdError(
            "--classes counts known and new classes together. With "
            f"{count_of(known, 'known class', 'known classes')} and these photos it must be from "
            f"{low} to {high}, or auto, not {settings.classes}."
        )
    least = max(low, settings.classes or 0)
    if settings.max_classes is not None and settings.max_classes < least:
        raise OwcdError(
            f"--max-classes counts known and new classes together. Here it must be {least} or "
            f"more, or auto, not {settings.max_classes}."
        )
