"""The handwritten digits that ship inside scikit-learn (Alpaydin and Kaynak, 1998)."""

import torch

from owcd.datasets.base import Dataset
from owcd.registry import DATASETS
from owcd.structures import Corpus, Samples


@DATASETS.register_module()
class Digits(Dataset):
    """1,797 grey images of 8 x 8 pixels. There is no test set, and ``data_root`` is not read."""

    def load(self) -> Corpus:
        from sklearn.datasets import load_digits

        digits = load_digits()
        images = torch.from_numpy(digits.images * (255 / 16)).round().to(torch.uint8)
        samples = Samples(images[:, None], torch.from_numpy(digits.target).long())
        return Corpus(samples, None, [str(name) for name in digits.target_names])
