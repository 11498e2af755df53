"""Stored features as a dataset, for embedding mode."""

import torch

from owcd.datasets.base import Dataset
from owcd.errors import OwcdError
from owcd.fileio.features import read_features
from owcd.registry import DATASETS
from owcd.structures import Corpus, Samples


@DATASETS.register_module()
class Features(Dataset):
    """Feature files under ``data_root``, which may also be the training file itself.

    A file with a ``labelled`` mask, or with labels of -1, fixes its own split.
    """

    def __init__(
        self, data_root: str = "data", file: str = "features.npz", test_file: str | None = None
    ) -> None:
        super().__init__(data_root)
        self.file = self.data_root / file
        if self.data_root.is_file():
            self.file, self.data_root = self.data_root, self.data_root.parent
        self.test_file = None if test_file is None else self.data_root / test_file

    def load(self) -> Corpus:
        stored = read_features(self.file)
        labels = torch.from_numpy(stored.labels)
        labelled = labels >= 0 if (labels < 0).any() else None
        if stored.labelled is not None:
            labelled = torch.from_numpy(stored.labelled) & (labels >= 0)
        views = None if stored.views is None else torch.from_numpy(stored.views)
        train = Samples(torch.from_numpy(stored.features), labels, labelled, stored.paths, views)
        if self.test_file is None:
            return Corpus(train, None, stored.classes)
        held = read_features(self.test_file)
        if held.classes != stored.classes or held.features.shape[1] != stored.features.shape[1]:
            raise OwcdError(f"{self.test_file} and {self.file} differ in classes or in width.")
        features, labels = torch.from_numpy(held.features), torch.from_numpy(held.labels)
        return Corpus(train, Samples(features, labels, paths=held.paths), stored.classes)
