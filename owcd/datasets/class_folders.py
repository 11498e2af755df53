"""Read small images of one size from ``<folder>/<class>/`` into memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from owcd.errors import OwcdError
from owcd.photos.images import UnreadableImage, read_image
from owcd.photos.scan import find_images, is_video
from owcd.structures import Samples


def list_class_folders(
    folder: Path, layout: str, class_names: Sequence[str] | None = None
) -> tuple[list[str], torch.Tensor, list[str]]:
    """Return the images' paths relative to ``folder``, their labels [N], and the class names."""
    paths = [path for path in find_images(folder) if "/" in path and not is_video(path)]
    if not paths:
        raise OwcdError(f"{folder} holds no images in class folders. {layout}")
    owners = [path.partition("/")[0] for path in paths]
    names = sorted(set(owners)) if class_names is None else list(class_names)
    index = {name: label for label, name in enumerate(names)}
    if strangers := sorted(set(owners) - set(index)):
        raise OwcdError(f"{folder} has unexpected classes: {', '.join(strangers[:5])}. {layout}")
    return paths, torch.tensor([index[owner] for owner in owners]), names


class SmallImages:
    """Image files of one size. A split decodes those that it uses, once, and keeps the pixels."""

    def __init__(self, folder: Path, paths: list[str], size: int, layout: str) -> None:
        self.folder, self.paths, self.layout = folder, paths, layout
        self.shape = (len(paths), 3, size, size)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: torch.Tensor) -> torch.Tensor:
        images = np.empty((len(rows), *self.shape[1:]), np.uint8)
        for place, row in enumerate(rows.tolist()):
            path = self.folder / self.paths[row]
            try:
                image = read_image(path)
            except UnreadableImage as error:
                raise OwcdError(f"Cannot read {path}: {error.reason}. {self.layout}") from error
            if image.size != self.shape[2:]:
                raise OwcdError(f"{path} is {image.width} x {image.height} pixels. {self.layout}")
            images[place] = np.asarray(image).transpose(2, 0, 1)
        return torch.from_numpy(images)


def read_class_folders(
    folder: Path, size: int, layout: str, class_names: Sequence[str] | None = None
) -> tuple[Samples, list[str]]:
    """Return images [N,3,size,size] with their labels, and the class names."""
    paths, labels, names = list_class_folders(folder, layout, class_names)
    return Samples(SmallImages(folder, paths, size, layout), labels, paths=paths), names
