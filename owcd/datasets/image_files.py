"""Images that stay on disk until a batch asks for them, and the datasets made of them."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from owcd.datasets.base import Dataset
from owcd.datasets.class_folders import list_class_folders
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.ops import strips
from owcd.photos.images import read_image, resize_and_crop
from owcd.structures import Corpus, Inputs, Samples

MAX_IMAGE_SIZE = 2048
# Each image's path below the dataset's folder, with its class id.
Entries = list[tuple[str, int]]


class ImageFiles:
    """Decodes rows on demand: the central square of each file, as uint8 [B,3,size,size]."""

    def __init__(self, folder: Path, paths: Sequence[str], size: int) -> None:
        self.folder, self.paths, self.size = folder, paths, size
        self.shape = (len(paths), 3, size, size)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: Tensor) -> Tensor:
        images = np.empty((len(rows), *self.shape[1:]), np.uint8)
        for place, row in enumerate(rows.tolist()):
            image = read_image(self.folder / self.paths[row], min_side=self.size)
            images[place] = resize_and_crop(image, self.size).transpose(2, 0, 1)
        return torch.from_numpy(images)

    def whole(self) -> Inputs:
        return WholeImageFiles(self.folder, self.paths, self.size)


class WholeImageFiles(ImageFiles):
    """Decodes rows as `owcd.ops.strips`, from all of which a random crop can be drawn."""

    def __init__(self, folder: Path, paths: Sequence[str], size: int) -> None:
        super().__init__(folder, paths, size)
        self.shape = (len(paths), *strips.strip_shape(size))

    def __getitem__(self, rows: Tensor) -> Tensor:
        packed = torch.empty((len(rows), *self.shape[1:]), dtype=torch.uint8)
        for place, row in enumerate(rows.tolist()):
            image = read_image(self.folder / self.paths[row], min_side=self.size)
            height, width = (
                min(side * self.size // min(image.size), strips.LONGEST * self.size)
                for side in (image.height, image.width)
            )
            pixels = torch.from_numpy(resize_and_crop(image, (height, width)))
            packed[place] = strips.pack(pixels.permute(2, 0, 1))
        return packed


class FileDataset(Dataset):
    """A dataset of image files.

    Args:
        image_size: The short side at which images are read.
        in_memory: Decode every image's central square once, at the start, and use that alone.
    """

    def __init__(
        self, data_root: str = "data", image_size: int = 256, in_memory: bool = False
    ) -> None:
        super().__init__(data_root)
        if not 1 <= image_size <= MAX_IMAGE_SIZE:
            raise OwcdError(f"image_size must be from 1 to {MAX_IMAGE_SIZE}, not {image_size}.")
        self.image_size, self.in_memory = image_size, in_memory

    def samples(self, folder: Path, entries: Entries) -> Samples:
        paths = [path for path, _ in entries]
        _require_files(folder, paths)
        inputs: Inputs = ImageFiles(folder, paths, self.image_size)
        if self.in_memory:
            inputs = inputs[torch.arange(len(paths))]
        return Samples(inputs, torch.tensor([label for _, label in entries]).long(), paths=paths)


def _require_files(folder: Path, paths: Sequence[str]) -> None:
    """Find an unfinished download now, and not hours into training."""

    def has_content(path: str) -> bool:
        try:
            return os.stat(os.path.join(folder, path)).st_size > 0
        except OSError:
            return False

    if absent := [path for path in paths if not has_content(path)]:
        raise OwcdError(
            f"Of {count_of(len(paths), 'image')} listed for {folder}, "
            f"{count_of(len(absent), 'is', 'are')} missing or empty: "
            f"{', '.join(absent[:3])}{', ...' if len(absent) > 3 else ''}. Unpack them again."
        )


class Listing(NamedTuple):
    """What a benchmark's annotations say."""

    train: Entries
    test: Entries
    class_names: Sequence[str]


class Benchmark(FileDataset):
    """A public dataset, read as it was downloaded. A subclass states its facts and lists it."""

    #: Where it may lie below the data root, apart from the root itself.
    folder_names: ClassVar[tuple[str, ...]]
    #: Any one of these files or folders marks its folder.
    markers: ClassVar[tuple[str, ...]]
    #: Its layout, as messages show it.
    contents: ClassVar[str]
    num_classes: ClassVar[int]
    num_train: ClassVar[int]
    num_test: ClassVar[int]

    @abstractmethod
    def list_images(self, folder: Path) -> Listing:
        """Read the annotations. Whatever a damaged one raises becomes a clear message."""

    @property
    def layout(self) -> str:
        return (
            f"{type(self).__name__} is expected, unpacked, in the data root (--data-root) or in "
            f"its {self.folder_names[0]}/ folder, as:\n{self.contents}"
        )

    def load(self) -> Corpus:
        folder = self._find_folder()
        try:
            listing = self.list_images(folder)
        except OwcdError:
            raise
        except OSError as error:
            cause = f"Cannot read {error.filename or folder}: {error.strerror or error}"
            raise OwcdError(f"{cause}. {self.layout}") from error
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise OwcdError(
                f"The annotations in {folder} are damaged ({type(error).__name__}: {error}). "
                f"{self.layout}"
            ) from error
        self._check_classes(folder, listing)
        # Sorted, so that a seed's split does not depend on the order of the annotations.
        train = self.samples(folder, sorted(listing.train, key=_class_and_name))
        test = self.samples(folder, sorted(listing.test, key=_class_and_name))
        self.check_size("training", train, self.num_train)
        self.check_size("test", test, self.num_test)
        return Corpus(train, test if listing.test else None, listing.class_names)

    def _find_folder(self) -> Path:
        for folder in (*(self.data_root / name for name in self.folder_names), self.data_root):
            if any((folder / marker).exists() for marker in self.markers):
                return folder
        raise OwcdError(f"{self.data_root} does not hold the dataset. {self.layout}")

    def _check_classes(self, folder: Path, listing: Listing) -> None:
        """Splits name classes by id, so one class too few would shift all those after it."""
        ids = set(range(self.num_classes))
        if len(listing.class_names) != self.num_classes:
            found = count_of(len(listing.class_names), "class", "classes")
            fault = f"has {found}, not {self.num_classes}"
        elif not {label for _, label in listing.train + listing.test} <= ids:
            fault = f"has class numbers outside its {self.num_classes} classes"
        elif empty := sorted(ids - {label for _, label in listing.train}):
            names = ", ".join(listing.class_names[label] for label in empty[:3])
            fault = f"has no training images of {len(empty)} of its classes, such as {names}"
        else:
            return
        raise OwcdError(f"{folder} {fault}. {self.layout}")


def _class_and_name(entry: tuple[str, int]) -> tuple[int, str]:
    return entry[1], entry[0]


def read_lines(path: Path) -> list[str]:
    """Return an annotation file's lines, without blank ones and comments."""
    lines: Iterable[str] = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def read_pairs(path: Path) -> dict[str, str]:
    """Return the lines of an annotation file as first word -> the rest."""
    rows = [line.split(maxsplit=1) for line in read_lines(path)]
    if short := [row[0] for row in rows if len(row) < 2]:
        raise ValueError(f"the line '{short[0][:40]}' of {path.name} is incomplete")
    return {key: rest for key, rest in rows}


def list_train_and_test(folder: Path, train: str, test: str, layout: str) -> Listing:
    """List ``<train>/<class>/`` and, if it exists, ``<test>/<class>/``. Classes are sorted."""
    paths, labels, names = list_class_folders(folder / train, layout)
    listing = Listing(_entries(train, paths, labels.tolist()), [], names)
    if (folder / test).is_dir():
        paths, labels, _ = list_class_folders(folder / test, layout, names)
        listing.test.extend(_entries(test, paths, labels.tolist()))
    return listing


def _entries(part: str, paths: list[str], labels: list[int]) -> Entries:
    return [(f"{part}/{path}", label) for path, label in zip(paths, labels, strict=True)]
