"""The shipped configs' schedules and views, against the values in their authors' code."""

import math

import pytest
import torch
from mmengine.registry import PARAM_SCHEDULERS

from owcd.datasets import SplitRule
from owcd.engine.config import load_config
from owcd.fileio.config_names import shipped_names
from owcd.fileio.configs import differing_keys, flatten
from owcd.structures import Corpus, Samples

CIFAR10 = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
CIFAR100 = (0.5071, 0.4867, 0.4408), (0.2675, 0.2565, 0.2761)


@pytest.mark.parametrize(
    "name, peak", [("trssl/r18_cifar10", 0.1), ("tida/r18_cifar10", 0.5), ("tida/r18_cars", 1.0)]
)
def test_ten_epochs_of_warm_up_and_then_a_cosine(name, peak):
    cfg = load_config(name)
    optimiser = torch.optim.SGD([torch.zeros(1)], cfg["optim_wrapper"]["optimizer"]["lr"])
    schedulers = [
        PARAM_SCHEDULERS.build({"optimizer": optimiser, "end": 200, **each})
        for each in cfg["param_scheduler"]
    ]
    assert all(each.by_epoch for each in schedulers) and not cfg["model"].get("weight_shrink")
    for epoch in range(200):
        height = epoch / 9 if epoch < 10 else (1 + math.cos(math.pi * (epoch - 10) / 190)) / 2
        assert optimiser.param_groups[0]["lr"] == pytest.approx(0.001 + (peak - 0.001) * height)
        optimiser.step()
        for scheduler in schedulers:
            scheduler.step()


def test_each_cifar_config_has_its_releases_statistics():
    for name in shipped_names():
        if "/r18_cifar" in name:
            views = load_config(name)["model"]["augmenter"]
            as_cifar100 = "cifar100" in name or name.startswith(("orca", "opencon", "gcd"))
            assert (views["mean"], views["std"]) == (CIFAR100 if as_cifar100 else CIFAR10), name


@pytest.mark.parametrize(
    "name, padding",
    [
        ("trailer/r18_cifar10", "reflect"),
        ("mixmatch/r18_cifar10", "reflect"),
        ("uda/r18_cifar10", "reflect"),
        ("orca/r18_cifar10", "constant"),
        ("trssl/r18_cifar10", "constant"),
        ("tida/r18_tiny_imagenet", "constant"),
    ],
)
def test_weak_views_are_padded_as_in_the_release(name, padding):
    weak = load_config(name)["model"]["augmenter"]["weak"]
    steps = [each for step in weak for each in step.get("transforms", [step])]
    (crop,) = [step for step in steps if step["type"] == "RandomCrop"]
    assert crop.get("padding_mode", "reflect") == padding


@pytest.mark.parametrize(
    "dataset, classes, size, counts",
    [("cifar10", 10, 5000, [4494, 4490, 2181]), ("cifar100", 100, 500, [3788, 3754, 2212])],
)
def test_the_long_tails_have_bacons_counts(dataset, classes, size, counts):
    cfg, labels = (
        load_config(f"simgcd/vitb16_{dataset}_longtail"),
        torch.arange(classes).repeat(size),
    )
    corpus = Corpus(Samples(labels[:, None], labels), None, list(map(str, range(classes))))
    split = SplitRule(**cfg["split"]).apply(corpus)
    is_known = split.answers["unlabelled"].labels < split.data.num_known
    assert [len(split.data.labels), is_known.sum(), (~is_known).sum()] == counts
    assert cfg["val_evaluator"].items() >= dict(protocol="gcd", scored_on="test").items()


def test_a_composed_config_keeps_its_datasets_settings_and_serves_as_a_base(tmp_path):
    (tmp_path / "own.py").write_text('_base_ = "owcd::simgcd/dinov2breg_cub.py"')
    expected = flatten(load_config("simgcd/vitb16_cub"))
    for config in ("configs/simgcd/dinov2breg_cub.py", tmp_path / "own.py"):
        found = flatten(load_config(config))
        assert differing_keys(expected, found) == [
            "model.backbone.arch",
            "pretrained.weights",
            "name",
        ]
        assert (
            found["pretrained.weights"]
            == found["model.backbone.arch"]
            == "dinov2-with-registers-base"
        )
