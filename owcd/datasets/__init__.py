"""Datasets, their seeded splits, and the batches drawn from them."""

from owcd.datasets.base import Dataset
from owcd.datasets.cifar import CIFAR10, CIFAR100
from owcd.datasets.digits import Digits
from owcd.datasets.fashion_mnist import FashionMNIST
from owcd.datasets.features import Features
from owcd.datasets.split import Split, SplitRule

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "Dataset",
    "Digits",
    "FashionMNIST",
    "Features",
    "Split",
    "SplitRule",
]
