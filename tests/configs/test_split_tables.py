"""The shipped splits, applied to each dataset's class sizes, against the papers' tables."""

import pytest
import torch

from owcd.datasets import SplitRule
from owcd.engine.config import load_config
from owcd.structures import Corpus, Samples

# Training images in each class of Stanford Cars, from its devkit.
CARS = [
    45, 32, 43, 42, 41, 45, 39, 45, 41, 33, 38, 37, 41, 43, 43, 44, 41, 43, 41, 46, 42, 43, 40, 45,
    40, 34, 36, 41, 43, 42, 44, 42, 42, 45, 41, 41, 39, 41, 37, 39, 36, 35, 46, 45, 33, 44, 35, 43,
    38, 42, 43, 41, 45, 40, 40, 47, 38, 44, 45, 37, 43, 37, 44, 30, 45, 42, 39, 40, 38, 43, 35, 45,
    45, 44, 44, 44, 41, 38, 49, 43, 45, 45, 41, 42, 44, 43, 44, 40, 44, 41, 39, 40, 39, 44, 46, 41,
    42, 46, 28, 34, 42, 39, 40, 43, 44, 42, 45, 44, 45, 43, 42, 46, 43, 45, 45, 38, 43, 42, 68, 43,
    45, 40, 45, 39, 44, 42, 41, 39, 39, 41, 42, 44, 42, 34, 42, 24, 44, 40, 43, 42, 34, 33, 40, 47,
    44, 43, 45, 45, 43, 36, 44, 36, 45, 43, 43, 39, 37, 29, 36, 44, 48, 46, 37, 44, 45, 41, 48, 42,
    39, 44, 46, 44, 44, 41, 31, 39, 44, 42, 45, 43, 38, 46, 42, 41, 39, 39, 44, 44, 41, 43, 46, 43,
    42, 46, 43, 40,
]  # fmt: skip
# For these two, only the totals are facts: which classes are one image short is assumed.
AIRCRAFT = [66 if label % 3 == 2 else 67 for label in range(100)]
CUB = [29] * 6 + [30] * 194
CIFAR10, CIFAR100 = [5000] * 10, [500] * 100


def split_of(config, class_sizes):
    labels = torch.arange(len(class_sizes)).repeat_interleave(torch.tensor(class_sizes))
    names = [str(label) for label in range(len(class_sizes))]
    corpus = Corpus(Samples(labels[:, None], labels), None, names)
    return SplitRule(**load_config(config)["split"]).apply(corpus)


@pytest.mark.parametrize(
    ("config", "class_sizes", "known", "thousands"),
    [
        ("trailer/r18_cifar10", CIFAR10, 5, (12.5, 37.5)),
        ("trailer/r18_cifar100", CIFAR100, 50, (12.5, 37.5)),
        ("trailer/vitb16_cifar10", CIFAR10, 5, (12.5, 37.5)),
        ("trailer/vitb16_cifar100", CIFAR100, 80, (20.0, 30.0)),
        ("trailer/vitb16_cub", CUB, 100, (1.5, 4.5)),
        ("trailer/vitb16_cars", CARS, 98, (2.0, 6.1)),
        ("trailer/vitb16_aircraft", AIRCRAFT, 50, (1.7, 5.0)),
    ],
)
def test_trailer_table_12(config, class_sizes, known, thousands):
    sizes = split_of(config, class_sizes).sizes()
    assert sizes["known_classes"] == known == len(class_sizes) - sizes["novel_classes"]
    assert tuple(round(sizes[part] / 1000, 1) for part in ("labelled", "unlabelled")) == thousands


@pytest.mark.parametrize(
    ("config", "class_sizes", "expected"),
    [
        ("r18_cifar10", CIFAR10, (5, 2_500, 47_500)),
        ("r18_cifar100", CIFAR100, (50, 2_500, 47_500)),
        ("r18_tiny_imagenet", [500] * 200, (100, 5_000, 95_000)),
        ("r50_imagenet100", [1300] * 100, (50, 6_500, 123_500)),  # the table rounds classes up
        ("r18_aircraft", AIRCRAFT, (50, 1_684, 4_983)),
        ("r18_cars", CARS, (98, 2_054, 6_090)),
    ],
)
def test_tida_tables_1_and_2(config, class_sizes, expected):
    sizes = split_of(f"tida/{config}", class_sizes).sizes()
    assert (sizes["known_classes"], sizes["labelled"], sizes["unlabelled"]) == expected
    assert load_config(f"trssl/{config}")["split"] == load_config(f"tida/{config}")["split"]


@pytest.mark.parametrize(
    ("config", "num_classes", "known"),
    [
        ("trailer/r50_imagenet100", 100, 50),
        ("trailer/vitb16_imagenet100_gcd", 100, 50),
        ("trailer/vitb16_herbarium19", 683, 341),
        ("tida/r18_pets", 37, 19),
    ],
)
def test_class_counts_where_the_class_sizes_are_not_at_hand(config, num_classes, known):
    sizes = split_of(config, [10] * num_classes).sizes()
    assert (sizes["known_classes"], sizes["labelled"]) == (known, 5 * known)
    assert sizes["novel_classes"] == num_classes - known


@pytest.mark.parametrize("method", ["tida", "trssl"])
def test_the_long_tail_and_the_90_classes(method):
    split = split_of(f"{method}/r18_cifar100_longtail", CIFAR100)
    kept = torch.cat([split.data.labels, split.answers["unlabelled"].labels]).bincount()
    assert kept.tolist() == [int(500 * 10 ** (-label / 99) + 1e-9) for label in range(100)]
    split = split_of(f"{method}/r18_cifar100_90classes", CIFAR100)
    assert (split.data.num_known, len(split.class_names)) == (45, 90)
    assert not {"8", "47", "50", "87"} & set(split.class_names)
