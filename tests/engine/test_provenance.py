"""A run says what it was made with, and takes nothing unawares from another run."""

import importlib
import json
import shutil
import sys

import numpy as np
import pytest
import torch

from owcd.apis.compare import compare
from owcd.apis.sweep import sweep
from owcd.apis.train import evaluate, train
from owcd.datasets import Digits
from owcd.engine.checkpoint import read_checkpoint, save_checkpoint
from owcd.engine.config import load_config
from owcd.engine.provenance import plugin_hash, plugin_hashes
from owcd.errors import OwcdError, OwcdWarning
from owcd.fileio.runs import Run
from owcd.registry import DATASETS, REFINERS
from tests.tiny import tiny_config

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
PLUGIN = """
from owcd.models import PURefiner
from owcd.registry import REFINERS
from hashed_helper import WEIGHT

@REFINERS.register_module(force=True)
class HashedPU(PURefiner):
    def risk(self, positive_logits, unlabeled_logits):
        return WEIGHT * unlabeled_logits.sigmoid().mean() - positive_logits.sigmoid().mean()
"""
CONFIG = """
_base_ = "owcd::trailer/digits.py"
custom_imports = dict(imports=["hashed_plugin"])
model = dict(refiner=dict(type="HashedPU"))
train_cfg = dict(max_epochs=1)
train_dataloader = dict(steps_per_epoch=2)
"""
SMALL_DIGITS = {
    "train_dataloader": dict(dataset=dict(type="Digits"), steps_per_epoch=1),
    "train_cfg.max_epochs": 1,
}


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in dict(hashed_plugin=PLUGIN, hashed_helper="WEIGHT = 1", mine=CONFIG).items():
        (tmp_path / f"{name}.py").write_text(text)
    yield tmp_path / "mine.py"
    REFINERS.module_dict.pop("HashedPU")
    del sys.modules["hashed_plugin"], sys.modules["hashed_helper"]


def edit_helper(folder):
    (folder / "hashed_helper.py").write_text("WEIGHT = 0.5")
    for name in ("hashed_helper", "hashed_plugin"):
        importlib.reload(sys.modules[name])


def test_the_hash_follows_the_code_that_runs(config, tmp_path):
    assert plugin_hash(load_config("trailer/digits")) is None
    cfg = load_config(config)
    before = plugin_hash(cfg)
    assert list(plugin_hashes(cfg)) == ["hashed_helper", "hashed_plugin"]
    # The part's type leads to its module too.
    assert plugin_hash({**cfg, "custom_imports": dict(imports=[])}) == before
    (tmp_path / "hashed_helper.py").write_text("WEIGHT = 2")
    assert plugin_hash(cfg) == before
    edit_helper(tmp_path)
    assert plugin_hash(cfg) != before


def test_runs_of_other_plugin_code_are_not_pooled(config, tmp_path):
    sweep(config, seeds=[0], work_dir=tmp_path / "runs")
    first = Run(tmp_path / "runs/seed_0")
    assert first.environment["versions"]["torch"] == importlib.metadata.version("torch")
    assert "CPU" in first.environment["device"] and "commit" in first.environment
    edit_helper(tmp_path)
    with pytest.raises(OwcdError, match="differs in its plug-ins' code"):
        sweep(config, seeds=[0, 1], work_dir=tmp_path / "runs")
    train(load_config(config, {"randomness.seed": 1, "work_dir": str(tmp_path / "runs/seed_1")}))
    assert [group["seeds"] for group in compare([tmp_path / "runs"])["groups"]] == [[0], [1]]

    longer = {"resume": True, "train_cfg.max_epochs": 2, "work_dir": str(first.folder)}
    with pytest.warns(OwcdWarning, match="plug-ins' code is not"):
        resumed = train(load_config(config, longer))
    assert resumed["plugin_hash"].split("+") == [
        first.environment["plugin_hash"],
        plugin_hash(load_config(config)),
    ]


def test_runs_on_other_data_are_neither_pooled_nor_ranked(tmp_path):
    """The features are made anew between the seeds, under the same name."""
    file = tmp_path / "features.npz"
    for seed, draw in enumerate([0, 0, 1]):
        features = np.random.default_rng(draw).normal(size=(80, 8)).astype(np.float32)
        np.savez(file, features=features, labels=np.arange(80) % 4)
        options = {"randomness.seed": seed, "work_dir": str(tmp_path / f"runs/seed_{seed}")}
        options |= {"train_dataloader.dataset.data_root": str(file), "split.known_classes": 2}
        train(load_config("kmeans/adapter_cifar100", options))
    groups = compare([tmp_path / "runs"])["groups"]
    assert [(group["benchmark"], group["seeds"]) for group in groups] == [(0, [0, 1]), (1, [2])]


@pytest.fixture(scope="module")
def donor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("donor")
    train(tiny_config("TRAILER", folder, SMALL_DIGITS))
    return folder


def start(folder, **options):
    return train(tiny_config("TRAILER", folder, {**SMALL_DIGITS, **options}))


def test_load_from_names_what_it_leaves_out(donor, tmp_path):
    with pytest.warns(OwcdWarning, match="leaves out the checkpoint's bank, centres, .*refiner"):
        start(tmp_path, load_from=str(donor))


@pytest.mark.parametrize("key", ["load_from", "pretrained"])
def test_weights_from_another_split_are_refused(key, donor, tmp_path):
    source = {key: str(donor / "epoch_1.pth")}
    with pytest.raises(OwcdError, match=r"has seen 2\d\d of the labels that this run hides"):
        start(tmp_path, **source, randomness=dict(seed=1))
    start(tmp_path, **source, randomness=dict(seed=1), split=dict(seed=0))
    # The same seed labels the same rows first, so more labels hide none of the donor's.
    start(tmp_path, **source, split=dict(labelled_fraction=0.8))
    with pytest.warns(OwcdWarning, match="trained on another split"):
        start(tmp_path, **source, randomness=dict(seed=1), allow_label_leak=True)
    shutil.copy(donor / "epoch_1.pth", tmp_path / "alone.pth")
    with pytest.raises(OwcdError, match="may have seen"):
        start(tmp_path / "x", **{key: str(tmp_path / "alone.pth")}, randomness=dict(seed=1))


def test_weights_are_refused_whichever_dataset_holds_the_images(donor, tmp_path, monkeypatch):
    """As the two subsets of ImageNet do, which share twelve classes."""
    names = list("0123456789")

    class Renamed(Digits):
        def load(self):
            return super().load()._replace(class_names=names)

    monkeypatch.setitem(DATASETS.module_dict, "Renamed", Renamed)
    options = dict(
        load_from=str(donor),
        train_dataloader=dict(dataset=dict(type="Renamed"), steps_per_epoch=1),
        randomness=dict(seed=1),
    )
    with pytest.raises(OwcdError, match="may have seen the labels"):
        start(tmp_path, **options)
    names[:] = "abcdefghij"
    start(tmp_path, **options)


def test_a_checkpoint_of_the_first_release_keeps_its_recipe(tmp_path):
    """The shipped config has changed since, so its name alone would give another model."""
    quick = {"train_cfg.max_epochs": 1, "train_dataloader.steps_per_epoch": 5}
    old = {"model.regroup_epochs": (), "model.augmenter.std": (2.0,), "model.raw_projection": True}
    before = train(load_config("trailer/digits", {**quick, **old, "work_dir": str(tmp_path)}))
    checkpoint = read_checkpoint(tmp_path)
    for section in (checkpoint["meta"]["config"]["model"], checkpoint["meta"]["config"]):
        for key in ("global_batch", "regroup_epochs"):
            section.pop(key, None)
    save_checkpoint(tmp_path / "epoch_1.pth", {**checkpoint, "format_version": 1})
    assert evaluate(load_config("trailer/digits"), tmp_path)["all"] == before["all"]

    longer = {**quick, "train_cfg.max_epochs": 2, "resume": True, "work_dir": str(tmp_path)}
    train(load_config("trailer/digits", {**longer, "model.refiner_margin": 0.1}))
    model = json.loads((tmp_path / "config.json").read_text())["model"]
    assert "regroup_epochs" not in model and model["augmenter"]["std"] == [2.0]
    assert model["refiner_margin"] == 0.1
    # The checkpoint that the resumed run wrote still needs that recipe.
    evaluate(load_config("trailer/digits"), tmp_path)
    assert json.loads((tmp_path / "test_epoch_2/config.json").read_text())["model"] == model


@pytest.fixture
def stage_config(tmp_path):
    (tmp_path / "stage.py").write_text(
        '_base_ = ["owcd::_base_/methods/simclr.py", "owcd::_base_/schedules/simclr.py"]\n'
        'model = dict(augmenter=dict(type="ImageAugmenter"), restarts=1)\n'
        "train_dataloader = dict(batch_size=100, num_workers=8)\ntrain_cfg = dict(max_epochs=1)\n"
    )
    return str(tmp_path / "stage.py")


@pytest.mark.parametrize("name", ["gcd/r18_cifar10_10percent", "tida/digits"])
def test_processes_share_one_batch_by_default(name):
    assert load_config(name)["global_batch"]


def test_pretraining_shares_its_batch_even_if_the_run_does_not(stage_config, tmp_path):
    stage = dict(stage=stage_config, folder=str(tmp_path / "weights"))
    train(tiny_config("ORCA", tmp_path / "run", {"pretrained": stage, "global_batch": False}))
    assert torch.load(next(tmp_path.glob("weights/*.pth")))["meta"]["config"]["global_batch"]


@pytest.mark.parametrize("options, expected", [({}, 0), ({"train_dataloader.num_workers": 3}, 3)])
def test_pretraining_has_the_runs_workers_unless_told(stage_config, tmp_path, options, expected):
    stage = dict(stage=stage_config, folder=str(tmp_path / "weights"), options=options)
    changes = {"pretrained": stage, "train_dataloader.num_workers": 0}
    train(tiny_config("TRSSL", tmp_path / "run", changes))
    used = read_checkpoint(next((tmp_path / "weights").rglob("*.pth")))["meta"]["config"]
    assert used["train_dataloader"]["num_workers"] == expected


def test_a_smaller_batch_reaches_the_pretraining_stage(stage_config, tmp_path):
    for batch_size, expected in ((50, (100, 0.5)), (20, (20, 0.1))):
        folder = tmp_path / f"weights_{batch_size}"
        stage = dict(stage=stage_config, folder=str(folder), usual_batch_size=50)
        options = {"pretrained": stage, "train_dataloader.batch_size": batch_size}
        train(tiny_config("ORCA", tmp_path / "run", options))
        used = torch.load(next(folder.glob("*.pth")))["meta"]["config"]
        rate = used["optim_wrapper"]["optimizer"]["lr"]
        assert (used["train_dataloader"]["batch_size"], rate) == expected
