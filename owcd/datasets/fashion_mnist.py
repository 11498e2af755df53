"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from its idx files."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np
import torch

from owcd.datasets.base import Dataset
from owcd.datasets.download import download
from owcd.errors import OwcdError
from owcd.registry import DATASETS
from owcd.structures import Corpus, Samples

SYSTEM_FOLDER = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
LAYOUT = (
    "Fashion-MNIST is expected as {train,t10k}-images-idx3-ubyte and {train,t10k}-labels-idx1-"
    "ubyte, with or without .gz, in the data root or in its fashion-mnist/ or FashionMNIST/raw/."
)
CLASS_NAMES = [
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
]


@DATASETS.register_module()
class FashionMNIST(Dataset):
    """``pool="test"`` trains on the 10,000 test images alone, and leaves no test set."""

    def __init__(self, data_root: str = "data", pool: str = "train") -> None:
        super().__init__(data_root)
        if pool not in ("train", "test"):
            raise OwcdError(f"FashionMNIST's 'pool' is 'train' or 'test', not {pool!r}.")
        self.pool = pool

    def load(self) -> Corpus:
        test = self._read_part("t10k")
        self.check_size("test", test, 10_000)
        if self.pool == "test":
            return Corpus(test, None, CLASS_NAMES)
        train = self._read_part("train")
        self.check_size("training", train, 60_000)
        return Corpus(train, test, CLASS_NAMES)

    def _read_part(self, part: str) -> Samples:
        images = read_idx(self._find(f"{part}-images-idx3-ubyte"), dimensions=3)
        labels = read_idx(self._find(f"{part}-labels-idx1-ubyte"), dimensions=1).long()
        if len(images) != len(labels) or (labels >= len(CLASS_NAMES)).any():
            raise OwcdError(f"The {part} labels do not belong to the {part} images. {LAYOUT}")
        return Samples(images[:, None], labels)

    def _find(self, name: str) -> Path:
        own_folder = self.data_root / "fashion-mnist"
        folders = (self.data_root, own_folder, self.data_root / "FashionMNIST/raw", SYSTEM_FOLDER)
        for folder in folders:
            for path in (folder / name, folder / f"{name}.gz"):
                if path.is_file():
                    return path
        from torchvision.datasets import FashionMNIST as Official

        name = f"{name}.gz"
        md5 = dict(Official.resources)[name]
        download(Official.mirrors[0] + name, own_folder / name, md5, LAYOUT)
        return own_folder / name


def read_idx(path: Path, dimensions: int) -> torch.Tensor:
    """Read an idx file of unsigned bytes."""
    content = path.read_bytes()
    try:
        # Browsers unpack .gz files and keep the name, so the content decides.
        content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
        magic, *shape = struct.unpack_from(f">{dimensions + 1}I", content)
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise OwcdError(f"{path} is damaged ({error}). {LAYOUT}") from error
    values = np.frombuffer(content, np.uint8, offset=4 * (dimensions + 1))
    if magic != 0x800 + dimensions or len(values) != math.prod(shape):
        raise OwcdError(f"{path} is damaged: its header does not fit its content. {LAYOUT}")
    return torch.from_numpy(values.reshape(shape).copy())
