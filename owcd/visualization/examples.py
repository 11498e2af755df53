"""Get the images of a finished run back, where they are at hand."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from owcd.errors import OwcdError
from owcd.fileio.runs import Run
from owcd.photos.images import read_image, resize_and_crop

SIDE = 64
# Places in the unlabelled set [M] -> uint8 images [M,SIDE,SIDE,3]
Examples = Callable[[Sequence[int]], np.ndarray]


def load_examples(run: Run, data_root: str | None = None, photos: Path | None = None) -> Examples:
    """Rebuild the run's split, or raise an `OwcdError` that says why there are no images.

    Only registered dataset types are built: a run's ``custom_imports`` are never imported, and
    nothing is downloaded.

    Args:
        data_root: Where the dataset lies now, if it has moved.
        photos: For a run on features, the folder that they were made from.
    """
    import torch

    from owcd.datasets.download import no_downloads
    from owcd.engine.build import build_split

    config = copy.deepcopy(run.config)
    if data_root is not None:
        config["train_dataloader"]["dataset"]["data_root"] = data_root
    with no_downloads():
        split = build_split(config)
    if split.fingerprint != run.split["fingerprint"]:
        raise OwcdError("The dataset at hand is not the one that the run was trained on.")
    inputs, paths = split.data.inputs, split.answers["unlabelled"].paths

    def from_pixels(places: Sequence[int]) -> np.ndarray:
        pixels = inputs[torch.tensor(places) + len(split.data.labels)].expand(-1, 3, -1, -1)
        return _tiles([Image.fromarray(each) for each in pixels.permute(0, 2, 3, 1).numpy()])

    def from_files(places: Sequence[int]) -> np.ndarray:
        assert photos is not None and paths is not None
        return _tiles([read_image(photos / paths[place], SIDE) for place in places])

    if len(inputs.shape) == 4:
        return from_pixels
    if paths is None:
        raise OwcdError("The run was trained on features that do not name their images.")
    if photos is None:
        raise OwcdError("The run was trained on features. Name their photos with --images DIR.")
    from_files([0])  # a wrong folder shows now
    return from_files


def _tiles(images: list[Image.Image]) -> np.ndarray:
    return np.stack([resize_and_crop(image, SIDE) for image in images])
