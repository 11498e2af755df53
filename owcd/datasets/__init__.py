"""Datasets, their seeded splits, and the batches drawn from them."""

from owcd.datasets.base import Dataset
from owcd.datasets.cars import StanfordCars
from owcd.datasets.cifar import CIFAR10, CIFAR100
from owcd.datasets.digits import Digits
from owcd.datasets.fashion_mnist import FashionMNIST
from owcd.datasets.features import Features
from owcd.datasets.fine_grained import CUB, FGVCAircraft, Herbarium19, OxfordPets
from owcd.datasets.imagenet import ImageNet100GCD, ImageNet100ORCA, TinyImageNet
from owcd.datasets.photos import ClassFolders, PhotoFolder
from owcd.datasets.split import Split, SplitRule

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "CUB",
    "ClassFolders",
    "Dataset",
    "Digits",
    "FGVCAircraft",
    "FashionMNIST",
    "Features",
    "Herbarium19",
    "ImageNet100GCD",
    "ImageNet100ORCA",
    "OxfordPets",
    "PhotoFolder",
    "Split",
    "SplitRule",
    "StanfordCars",
    "TinyImageNet",
]
