"""Every shipped config builds and takes a step."""

import copy
import json
from functools import cache
from itertools import cycle
from pathlib import Path

import pytest
import torch
from torch import nn

from owcd.datasets import SplitRule
from owcd.engine.build import build_algorithm, build_loader, build_optimiser
from owcd.engine.config import load_config
from owcd.evaluation.published import published_rows, published_sweeps
from owcd.fileio.config_names import DATASETS as DATASET_FILES
from owcd.fileio.config_names import composed_names, shipped_names, vit_methods
from owcd.models import Network
from owcd.registry import DATASETS, EVALUATORS
from owcd.structures import Clock, Corpus, Samples, Task
from owcd.training.prelude import prelude_config
from tests.configs.narrowing import is_large, narrow_wide_parts, width_of

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")

SMALL_SHAPES = {"Digits": (1, 8, 8), "FashionMNIST": (1, 28, 28), "Features": (128,)}
# The generic second stages take their data and their network from a finished run.
COMPLETE = [name for name in shipped_names() if not name.endswith("/second_stage")]
# Each ViT method once more, so that all backbones and datasets get their turn.
COMPLETE += [
    f"{method}/{backbone}_{dataset}"
    for method, backbone, dataset in zip(
        vit_methods(), cycle(["dinov2b", "dinov2breg"]), cycle(DATASET_FILES)
    )
]
config_of = cache(load_config)


class StandIn(nn.Linear):
    """As wide as a large backbone. Each of those is built once, in a test of its own."""

    num_prompts = 5

    def drop_prompts(self):
        pass

    def forward(self, images, prompts=0):
        feature = super().forward(nn.functional.adaptive_avg_pool2d(images, 2).flatten(1))
        return feature[:, None].expand(-1, 1 + prompts, -1) if prompts else feature


@pytest.mark.parametrize("name", COMPLETE)
def test_every_config_builds_and_takes_a_step(name):
    cfg = copy.deepcopy(config_of(name))
    EVALUATORS.build(cfg["val_evaluator"])
    dataset = DATASETS.build(cfg["train_dataloader"]["dataset"])
    side = getattr(dataset, "image_size", 32)
    shape = SMALL_SHAPES.get(type(dataset).__name__, (3, side, side))
    num_classes = getattr(dataset, "num_classes", 100 if len(shape) == 1 else 10)
    labels = torch.arange(num_classes).repeat(2)
    corpus = Corpus(Samples(labels[:, None], labels), None, list(map(str, range(num_classes))))
    split = SplitRule(**cfg["split"]).apply(corpus)
    image = torch.randint(256, (1, *shape), generator=torch.Generator().manual_seed(0))
    image = image.float() if len(shape) == 1 else image.byte()
    data = split.data._replace(inputs=image.expand(len(split.data.inputs), *shape))

    if is_large(backbone := cfg["model"]["backbone"]):
        assert cfg["pretrained"] or not {"frozen_stages", "trainable_blocks"} & set(backbone)
        cfg["model"]["backbone"] = dict(
            type=StandIn, in_features=12, out_features=width_of(backbone)
        )
    if stage := (cfg["pretrained"] or {}).get("stage"):
        assert config_of(stage)["model"]["backbone"].items() <= backbone.items()
    count = cfg["model"].get("num_classes") or len(split.class_names)
    for model in (cfg["model"], (cfg["earlier_stage"] or {}).get("model", {})):
        narrow_wide_parts(model)
    algorithm = build_algorithm(cfg, Task.of(data, count))
    assert algorithm.predict(data.inputs[:2]).shape == (2, count)
    if (earlier := prelude_config(cfg)) is not None:
        learner = build_algorithm(earlier, algorithm.task)
        parts = ["backbone", "neck", *cfg["earlier_stage"].get("hands_on", ())]
        algorithm.network.take_over(learner.network, parts)
        take_a_step(earlier, learner, data)
    take_a_step(cfg, algorithm, data)


def take_a_step(cfg, algorithm, data):
    if (optimiser := build_optimiser(cfg, algorithm)) is None:
        return
    cfg["train_dataloader"].update(batch_size=4, labelled_share=0.5, steps_per_epoch=1)
    algorithm.augmenter.bind(data)
    algorithm.clock = Clock(epoch=20, max_epochs=40)
    terms = algorithm(next(iter(build_loader(cfg, data))))
    loss = sum(term for key, term in terms.items() if key.startswith("loss_"))
    optimiser.backward(loss)
    assert loss.isfinite()
    assert all(each.grad.isfinite().all() for each in algorithm.network.backbone.parameters())


def test_every_large_backbone_takes_a_step_at_its_full_size():
    backbones = [config_of(name)["model"]["backbone"] for name in COMPLETE]
    # A ViT takes seconds to build, so one of each architecture stands for its kind.
    distinct = {
        each.get("arch") or json.dumps(each, sort_keys=True): each
        for each in backbones
        if is_large(each)
    }
    for backbone in distinct.values():
        side = 28 if "dinov2" in backbone.get("arch", "") else 32
        images = torch.randn(2, 3, side, side)
        network = Network(images[:1], 2, backbone)
        assert network.width == width_of(backbone)
        network.pool(images)[0, :8].sum().backward()
        moved = {key for key, each in network.named_parameters() if each.grad is not None}
        blocks = range(12 - backbone.get("trainable_blocks", 1), 12)
        last = [f"layers.{each}." for each in blocks] if backbone["type"] == "ViT" else ["layer4."]
        frozen = backbone["type"] == "ViT" or "frozen_stages" in backbone
        assert (
            moved
            and all(any(part in key for part in (*last, "prompts")) for key in moved) == frozen
        ), backbone


def test_no_shipped_batch_has_too_few_rows_for_sinkhorn():
    checked = 0
    for name in {*COMPLETE, *(each for each in composed_names() if "/vitb16_" in each)}:
        model, loader = (config_of(name)[key] for key in ("model", "train_dataloader"))
        if (model.get("assigner") or {}).get("type") == "SinkhornAssigner":
            dataset = DATASETS.build(loader["dataset"])
            classes = model.get("num_classes") or getattr(dataset, "num_classes", 0)
            # Without a share, the batch follows the sets, of which the labelled is the smaller.
            left_out = loader.get("labelled_share") or 0.5
            if model["type"] == "TRAILER" and model.get("assign_labelled_rows", True):
                left_out = 0
            assert loader["batch_size"] * (1 - left_out) >= classes, name
            checked += classes >= 100
    assert checked > 50


def test_a_swapped_refiner_keeps_its_own_defaults():
    for name in ("trailer/r18_cifar10_distpu", "trailer/r18_cifar100_nnpu"):
        assert "mixup_weight" not in config_of(name)["model"]["refiner"]


def test_every_published_row_names_a_config_that_is_scored_as_it_was():
    rows = published_rows()
    assert set(rows) <= {*shipped_names(), *composed_names()}
    for name, row in [*rows.items(), *((each["config"], each) for each in published_sweeps())]:
        cfg = config_of(name)
        if cfg["first_stage"]:  # a second stage is scored as its first was
            cfg = config_of(Path(cfg["first_stage"]).parent.relative_to("work_dirs").as_posix())
        assert [row[key] for key in ("protocol", "scored_on")] == [
            cfg["val_evaluator"][key] for key in ("protocol", "scored_on")
        ], name
