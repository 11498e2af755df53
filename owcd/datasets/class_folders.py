"""Read small images of one size from ``<folder>/<class>/`` into memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from owcd.errors import OwcdError
from owcd.fileio.images import UnreadableImage, read_image
from owcd.fileio.scan import find_images
from owcd.structures import Samples


def list_class_folders(
    folder: Path, layout: str, class_names: Sequence[str] | None = None
) -> tuple[list[str], torch.Tensor, list[str]]:
    """Return the images' paths relative to ``folder``, their labels [N], and the class names."""
    paths = [path for path in find_images(folder) if "/" in path]
    if not paths:
        raise OwcdError(f"{folder} holds no images in class folders. {layout}")
    owners = [path.partition("/")[0] for path in paths]
    names = sorted(set(owners)) if class_names is None else list(class_names)
    index = {name: label for label, name in enumerate(names)}
    if strangers := sorted(set(owners) - set(index)):
        raise OwcdError(f"{folder} has unexpected classes: {', '.join(strangers[:5])}. {layout}")
    return paths, torch.tensor([index[owner] for owner in owners]), names


def read_class_folders(
    folder: Path, size: int, layout: str, class_names: Sequence[str] | None = None
) -> tuple[Samples, list[str]]:
    """Return uint8 images [N,3,size,size] with their labels, and the class names."""
    paths, labels, names = list_class_folders(folder, layout, class_names)
    images = np.empty((len(paths), 3, size, size), np.uint8)
    for row, path in enumerate(paths):
        try:
            image = read_image(folder / path)
        except UnreadableImage as error:
            raise OwcdError(f"Cannot read {folder / path}: {error.reason}. {layout}") from error
        if image.size != (size, size):
            raise OwcdError(f"{folder / path} is {image.width} x {image.height} pixels. {layout}")
        images[row] = np.asarray(image).transpose(2, 0, 1)
    return Samples(torch.from_numpy(images), labels, paths=paths), names
