"""Every method learns from pixels, and every one of its loss terms moves a weight."""

from dataclasses import dataclass

import pytest
import torch

from owcd.apis.train import train
from owcd.datasets import Dataset, Digits
from owcd.engine.build import build_algorithm, build_loader, build_split
from owcd.registry import DATASETS, TRANSFORMS
from owcd.structures import Clock, Corpus, Samples, Task
from tests.algorithms.child_runs import SUPERVISED_PRELUDE
from tests.tiny import ALGORITHMS, FROZEN, tiny_config

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
TRAINABLE = [name for name in ALGORITHMS if name not in FROZEN]


@DATASETS.register_module()
@dataclass
class CoveredDigits(Dataset):
    """Six digits, each beside a patch of noise that is all that an untrained network sees."""

    def load(self):
        digits = Digits().load().train
        rows = torch.isin(digits.labels, torch.tensor([0, 1, 3, 4, 6, 7])).nonzero()[:600, 0]
        noise = 255 * torch.randint(2, (600, 1, 8, 4), generator=torch.Generator().manual_seed(0))
        images = torch.cat([digits.inputs[rows] // 3, noise.byte()], 3)
        labels = digits.labels[rows].unique(return_inverse=True)[1]
        return Corpus(Samples(images, labels), None, list("013467"))


@TRANSFORMS.register_module()
class NewNoise:
    def __call__(self, images):
        digit = images[..., :8]
        noise = (torch.rand_like(images[..., 8:]) > 0.5).float()
        return torch.cat([digit + 0.05 * torch.randn_like(digit), noise], 3)


def learning_config(method, folder, learning_rate):
    views = [dict(type="NewNoise")]
    options = {
        "model.backbone": dict(channels=(8,), strides=(2,), width=32),
        "model.augmenter": dict(weak=views, strong=views),
        "train_dataloader": dict(dataset=dict(type="CoveredDigits"), batch_size=64),
        "train_cfg": dict(max_epochs=12, val_interval=12),
        "optim_wrapper.optimizer.lr": learning_rate,
        "default_hooks.checkpoint": None,
        "val_evaluator": dict(protocol="gcd", scored_on="unlabelled"),
    }
    if method.startswith("Prompt"):
        options["model.backbone"] = dict(arch=dict(width=32, depth=1), trainable_blocks=1)
        options["optim_wrapper.optimizer.lr"] = min(learning_rate, 0.003)
    if method == "PromptCAL":  # its teacher has to know something
        warm_up = learning_config("PromptWarmUp", folder, learning_rate)["model"]
        options["earlier_stage"] = dict(model=warm_up, hands_on=["projector"])
    if method in ("DTC", "RankStats"):
        options["earlier_stage"] = SUPERVISED_PRELUDE | dict(hands_on=[])
    return tiny_config(method, folder, options)


@pytest.mark.parametrize("method", TRAINABLE)
def test_a_method_learns_from_pixels(method, tmp_path):
    metrics = train(learning_config(method, tmp_path, learning_rate=0.01))
    # Clustering on some seeds joins two of the new classes. The others are weak in the papers too.
    by_clustering = any(kind in metrics["predicted_by"] for kind in ("k-means", "Ward"))
    is_weak = by_clustering or method in ("DTC", "RankStats", "OpenLDN")
    assert metrics["all"] > (45 if is_weak else 65)


def test_an_untrained_network_cannot_pass_that(tmp_path):
    assert train(learning_config("GCD", tmp_path, learning_rate=0.0))["all"] < 33


@pytest.mark.parametrize("method", TRAINABLE)
def test_every_loss_term_has_a_gradient(method):
    cfg = tiny_config(method, "unused")
    if method in ("FixMatch", "UDA", "OpenLDN"):
        cfg["model"]["selector"]["threshold"] = 0.0
    if method == "TRAILER":
        # An untrained refiner would call every row known, and leave no novel one to learn from.
        cfg["model"].update(ramp_epochs=2, refiner_margin=1.0)
    data = build_split(cfg).data
    algorithm, batches = build_algorithm(cfg, Task.of(data, 10)), list(build_loader(cfg, data))
    for batch in batches:
        algorithm.loss(batch)
    algorithm.end_epoch(data)
    algorithm.clock = Clock(1, 3)
    algorithm.prepare_epoch(data)
    algorithm.clock = Clock(2, 4)  # within TRAILER's and Hyp-SimGCD's ramps, where all terms act
    terms = algorithm.loss(batches[0])
    slots = [key for key, slot in cfg["model"].items() if key.endswith("_loss") and slot]
    names = [f"loss_{slot.removesuffix('_loss')}" for slot in slots]
    for name in names + ["loss_refiner"] * (method == "TRAILER"):
        moved = algorithm.refiner if name == "loss_refiner" else algorithm.network.backbone
        weights = [each for each in moved.parameters() if each.requires_grad]
        gradients = torch.autograd.grad(terms[name], weights, retain_graph=True)
        assert gradients[0].abs().max() > 1e-7, name
