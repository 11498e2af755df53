"""What can be said about a folder and its labels in seconds, without torch."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from owcd.encoders.framing import choose_by_cheap_signs
from owcd.encoders.names import (
    AUTO,
    CANDIDATES,
    DEFAULT_ENCODER,
    FINDER,
    FINDER_SIZE,
    MOST_TRIED,
    PHOTOS_SAMPLED,
    SUBJECT,
    check_image_size,
    fitting_size,
    images_per_second,
)
from owcd.errors import OwcdError
from owcd.photos.boxes import count_boxes
from owcd.photos.labels import PhotoSet
from owcd.photos.regions import file_of
from owcd.photos.scan import TooManyPhotos

MAX_PHOTOS = 500_000
MAX_CLASSES = 2000
# Rough costs on two cores of all that follows embedding.
_FIXED_SECONDS = 20
_SECONDS_PER_PHOTO = 0.006


def possible_frames(photos: PhotoSet, encoder: str, frame: str | None) -> list[str]:
    """Return the frame that a first run takes, or both that it may take."""
    if photos.boxes:  # a box is all subject, so none is looked for
        return ["whole"]
    if frame and frame != AUTO:
        return [frame]
    choice = choose_by_cheap_signs([photos.root / path for path in photos.paths], encoder)
    return [choice.frame] if choice else ["whole", SUBJECT]


def estimate_seconds(
    photos: PhotoSet, frames: Sequence[str], encoder: str, image_size: int, precision: str
) -> int:
    """Return about how long a first run takes with the slowest of ``frames``, and nothing cached.

    The encoder "auto" is taken to choose its slowest for whole photos, and DINOv2 for subjects.
    """
    check_image_size(encoder, image_size)
    sample = photos.paths[:: max(1, len(photos.paths) // 200)]
    sizes = [(photos.root / file_of(path)).stat().st_size for path in sample]
    megabytes = sum(sizes) / max(len(sizes), 1) / 1e6
    seconds_with = {
        name: 1 / images_per_second(name, fitting_size(name, image_size), megabytes, precision)
        for name in (CANDIDATES if encoder == AUTO else [encoder])
    }
    tried = min(len(photos.labels), MOST_TRIED) + PHOTOS_SAMPLED

    def seconds_in(frame: str) -> float:
        each, finding = max(seconds_with.values()), 0.0
        if frame == SUBJECT:
            each = seconds_with[DEFAULT_ENCODER if encoder == AUTO else encoder]
            side = round(math.sqrt(math.prod(FINDER_SIZE)))  # of a square with as many pixels
            finding = 1 / images_per_second(FINDER, side, megabytes, precision)
        trial = tried * (sum(seconds_with.values()) - each)
        return trial + len(photos.paths) * (finding + each + _SECONDS_PER_PHOTO)

    return round(_FIXED_SECONDS + max(map(seconds_in, frames)))


def describe_photos(photos: PhotoSet) -> dict[str, Any]:
    boxes = photos.boxes and count_boxes(photos.paths, photos.boxes.aside)
    return {
        "images": boxes["photos"] if boxes else len(photos.paths),
        **({"boxes": boxes} if boxes else {}),
        "unreadable": len(photos.unreadable),
        "labelled": len(photos.labels),
        "labels_from": photos.source,
        "sheets": {str(path): each._asdict() for path, each in photos.readings.items()},
        "classes": photos.classes,
        "problems": [asdict(problem) for problem in photos.problems],
    }


def require_usable(photos: PhotoSet) -> None:
    """Refuse what discovery can make nothing of."""
    if photos.boxes and len(photos.paths) < 2:
        options = photos.boxes.options
        raise OwcdError(
            f"{options.file} has fewer than two boxes of a confidence of {options.confidence} or "
            "more, other than people and vehicles. Lower it with --box-confidence."
        )
    if len(photos.paths) < 2:
        raise OwcdError(f"Discovery needs at least two readable photos in {photos.root}.")
    if len(photos.paths) > MAX_PHOTOS:
        raise TooManyPhotos(photos.root, MAX_PHOTOS)
    if photos.source and not photos.labels and not _gives_more_than_labels(photos):
        if any("unvalidated_labels" in each.set_aside for each in photos.readings.values()):
            raise OwcdError(
                f"The labels in {photos.source} are a model's predictions, as their scores or "
                "marks show, and no person has validated any. Leave out --labels. If you have "
                "checked them, give a sheet with the photos and the labels alone."
            )
        raise OwcdError(
            f"No readable photo in {photos.root} gets a label from {photos.source}. "
            "Are they the right folder and column? To work without labels, leave out --labels."
        )
    if len(photos.classes) > MAX_CLASSES:
        raise OwcdError(
            f"The labels name {len(photos.classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Is it the right column? Choose one with --label-column."
        )


def _gives_more_than_labels(photos: PhotoSet) -> bool:
    return any(each.sequences or each.sites or each.times for each in photos.origins.values())
