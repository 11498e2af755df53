"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009): from the official archives or from class folders."""

import pickle
import tarfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from owcd.datasets.arrays_only import unpickle_arrays
from owcd.datasets.base import Dataset
from owcd.datasets.class_folders import read_class_folders
from owcd.datasets.download import download
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.registry import DATASETS
from owcd.structures import Corpus, Samples


def _unpickle(content: bytes) -> dict[str, Any]:
    return {_text(key): value for key, value in unpickle_arrays(content).items()}


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


@DATASETS.register_module()
class CIFAR10(Dataset):
    """60,000 colour images of 32 x 32 pixels, downloaded on first use."""

    num_classes = 10
    archive = "cifar-10-python.tar.gz"
    unpacked = "cifar-10-batches-py"
    train_files = tuple(f"data_batch_{number}" for number in range(1, 6))
    test_file = "test_batch"
    names_file = "batches.meta"
    label_prefix = ""

    @property
    def layout(self) -> str:
        return (
            f"CIFAR-{self.num_classes} is expected in the data root (--data-root), or in its "
            f"cifar{self.num_classes}/ folder, as one of:\n"
            f"  {self.archive}\n  {self.unpacked}/\n"
            "  train/<class>/*.png and test/<class>/*.png, 32 x 32 pixels (or .jpg)"
        )

    def load(self) -> Corpus:
        corpus = self._read()
        if len(corpus.class_names) != self.num_classes:
            raise OwcdError(
                f"Found {count_of(len(corpus.class_names), 'class', 'classes')} "
                f"in {self.data_root}, not {self.num_classes}. {self.layout}"
            )
        self.check_size("training", corpus.train, 50_000)
        self.check_size("test", corpus.test, 10_000)
        return corpus

    def _read(self) -> Corpus:
        root = self.data_root
        if root.is_file() or (root / self.names_file).is_file():
            return self._read_official(root)
        for folder in (root / f"cifar{self.num_classes}", root):
            for official in (folder / self.unpacked, folder / self.archive):
                if official.exists():
                    return self._read_official(official)
            if (folder / "train").is_dir():
                return self._read_folders(folder)
        import torchvision.datasets

        source = getattr(torchvision.datasets, f"CIFAR{self.num_classes}")
        download(source.url, root / self.archive, source.tgz_md5, self.layout)
        return self._read_official(root / self.archive)

    def _read_folders(self, folder: Path) -> Corpus:
        # Both datasets number their classes in alphabetical order, as sorted folders do.
        train, names = read_class_folders(folder / "train", 32, self.layout)
        if not (folder / "test").is_dir():
            return Corpus(train, None, names)
        return Corpus(train, read_class_folders(folder / "test", 32, self.layout, names)[0], names)

    def _read_official(self, source: Path) -> Corpus:
        wanted = (*self.train_files, self.test_file, self.names_file)
        try:
            files = {name: _unpickle(content) for name, content in _contents(source, wanted)}
            if missing := [name for name in wanted if name not in files]:
                raise ValueError(f"it lacks {', '.join(missing)}")
            train = self._join([files[name] for name in self.train_files])
            test = self._join([files[self.test_file]])
            names = files[self.names_file][f"{self.label_prefix}label_names"]
        except (
            *(OSError, EOFError, tarfile.TarError, zlib.error, pickle.UnpicklingError),
            *(AttributeError, IndexError, KeyError, TypeError, ValueError),
        ) as error:
            raise OwcdError(f"{source} is damaged: {error}. {self.layout}") from error
        return Corpus(train, test, [_text(name) for name in names])

    def _join(self, batches: list[dict[str, Any]]) -> Samples:
        labels = np.concatenate([batch[f"{self.label_prefix}labels"] for batch in batches])
        images = np.concatenate([batch["data"] for batch in batches])
        images = images.reshape(len(labels), 3, 32, 32)
        return Samples(torch.from_numpy(images), torch.from_numpy(labels).long())


def _contents(source: Path, wanted: tuple[str, ...]) -> list[tuple[str, bytes]]:
    """Return the ``wanted`` files of a folder or an archive. Nothing is unpacked to disk."""
    if source.is_dir():
        return [(path.name, path.read_bytes()) for path in source.iterdir() if path.name in wanted]
    with tarfile.open(source) as archive:
        return [
            (Path(member.name).name, stream.read())
            for member in archive
            if Path(member.name).name in wanted and (stream := archive.extractfile(member))
        ]


@DATASETS.register_module()
class CIFAR100(CIFAR10):
    num_classes = 100
    archive = "cifar-100-python.tar.gz"
    unpacked = "cifar-100-python"
    train_files = ("train",)
    test_file = "test"
    names_file = "meta"
    label_prefix = "fine_"
