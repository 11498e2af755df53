"""What can be said about a folder and its labels in seconds, without torch."""

from dataclasses import asdict
from typing import Any

from owcd.encoders.names import check_image_size, images_per_second
from owcd.errors import OwcdError
from owcd.photos.labels import PhotoSet
from owcd.photos.scan import TooManyPhotos

MAX_PHOTOS = 500_000
MAX_CLASSES = 2000
# Rough costs on two cores of all that follows embedding.
_FIXED_SECONDS = 20
_SECONDS_PER_PHOTO = 0.006


def estimate_seconds(photos: PhotoSet, encoder: str, image_size: int) -> int:
    """Return about how long a first run takes on two CPU cores, with nothing cached."""
    check_image_size(encoder, image_size)
    sample = photos.paths[:: max(1, len(photos.paths) // 200)]
    megabytes = sum((photos.root / path).stat().st_size for path in sample) / 1e6
    rate = images_per_second(encoder, image_size, megabytes / max(len(sample), 1))
    return round(_FIXED_SECONDS + len(photos.paths) * (1 / rate + _SECONDS_PER_PHOTO))


def describe_photos(photos: PhotoSet) -> dict[str, Any]:
    return {
        "images": len(photos.paths),
        "unreadable": len(photos.unreadable),
        "labelled": len(photos.labels),
        "labels_from": photos.source,
        "classes": photos.classes,
        "problems": [asdict(problem) for problem in photos.problems],
    }


def require_usable(photos: PhotoSet) -> None:
    """Refuse what discovery can make nothing of."""
    if len(photos.paths) < 2:
        raise OwcdError(f"Discovery needs at least two readable photos in {photos.root}.")
    if len(photos.paths) > MAX_PHOTOS:
        raise TooManyPhotos(photos.root, MAX_PHOTOS)
    has_sequences = any(each.sequences for each in photos.origins.values())
    if photos.source and not photos.labels and not has_sequences:
        raise OwcdError(
            f"No readable photo in {photos.root} gets a label from {photos.source}. "
            "Are they the right folder and column? To work without labels, leave out --labels."
        )
    if len(photos.classes) > MAX_CLASSES:
        raise OwcdError(
            f"The labels name {len(photos.classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Is it the right column? Choose one with --label-column."
        )
