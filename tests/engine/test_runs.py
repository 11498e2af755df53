"""Whole runs: what they leave behind, and how they fail."""

import csv
import errno
import json
import os
import pickle
import sys

import numpy as np
import pytest
import torch
from mmengine.logging import MessageHub, MMLogger

from owcd.apis.train import evaluate, load_config, train
from owcd.clustering import AutoCounter
from owcd.compat import require_opencv
from owcd.engine import Reporter
from owcd.engine.build import build_algorithm, build_optimiser, build_split
from owcd.engine.checkpoint import list_checkpoints, read_checkpoint, save_checkpoint
from owcd.engine.inference import load_algorithm
from owcd.errors import OwcdError
from owcd.evaluation import open_world_accuracy
from owcd.registry import LOSSES
from owcd.structures import Task, TrainingData
from owcd.training.starting import _features_to_count
from tests.tiny import assert_same_state, final_state, tiny_config


class Listener(Reporter):
    def __init__(self):
        self.heard = ""

    def say(self, message):
        self.heard += message + "\n"

    warn = say


def run(folder, options=None, method="TRAILER"):
    listener = Listener()
    return train(tiny_config(method, folder, options), listener), listener.heard


def history(folder):
    return json.loads((folder / "history.json").read_text())["epochs"]


def test_one_novel_class_is_counted_in_the_singular(tmp_path):
    options = {"train_dataloader.dataset.type": "Digits", "split.known_classes": 9}
    _, heard = run(tmp_path, options, method="KMeans")
    assert "9 known and 1 novel class; " in heard


def test_run_folder(tmp_path):
    loggers = set(MMLogger._instance_dict), set(MessageHub._instance_dict)
    metrics, heard = run(tmp_path, {"randomness.seed": 4})
    assert "5 known and 5 novel classes; 35 labelled, 115 unlabelled and 40 test rows" in heard
    assert metrics == json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["epoch"], metrics["seed"], metrics["smoke"]) == (3, 4, False)
    split = json.loads((tmp_path / "split.json").read_text())
    assert metrics["split_fingerprint"] == split["fingerprint"]
    assert [path.name for path in list_checkpoints(tmp_path)] == ["epoch_2.pth", "epoch_3.pth"]
    assert "epoch 3" in next(tmp_path.glob("*/*.log")).read_text()
    assert not any("owcd" in name for name in set(MMLogger._instance_dict) - loggers[0])
    assert not any("owcd" in name for name in set(MessageHub._instance_dict) - loggers[1])

    with (tmp_path / "predictions.csv").open() as stream:
        rows = [
            [int(row[key]) for key in ("index", "truth", "predicted")]
            for row in csv.DictReader(stream)
        ]
    indices, truth, predicted = np.array(rows).T
    assert indices.tolist() == sorted(split["unlabelled"])
    scores = open_world_accuracy(truth, predicted, 5, metrics["protocol"])
    assert scores == {key: metrics[key] for key in scores}

    train(load_config(tmp_path / "config.py", {"work_dir": str(tmp_path / "again")}), Listener())
    assert_same_state(final_state(tmp_path), final_state(tmp_path / "again"))


def test_trailers_phases(tmp_path):
    run(tmp_path)
    always = {"loss_supervised", "loss_entropy", "loss_self_contrastive", "loss_refiner"}
    terms = [{key for key in epoch if key.startswith("loss_")} for epoch in history(tmp_path)]
    assert terms == [always, always | {"loss_prototype"}, always | {"loss_etf", "loss_neighbour"}]


def test_scoring_does_not_change_training(tmp_path):
    for interval in (1, 3):
        run(tmp_path / str(interval), {"train_cfg.val_interval": interval}, "GCD")
    assert_same_state(final_state(tmp_path / "1"), final_state(tmp_path / "3"))


def test_a_new_run_keeps_the_old_ones_files(tmp_path):
    run(tmp_path)
    before = final_state(tmp_path)
    _, heard = run(tmp_path, {"randomness.seed": 1, "train_cfg.max_epochs": 2})
    (earlier,) = tmp_path.glob("earlier_*")
    assert str(earlier) in heard and (earlier / "metrics.json").exists()
    assert_same_state(before, final_state(earlier))
    assert read_checkpoint(tmp_path)["meta"]["epoch"] == 2


def test_a_longer_run_follows_the_longer_schedule(tmp_path):
    run(tmp_path / "extended")
    _, heard = run(tmp_path / "extended", {"resume": True, "train_cfg.max_epochs": 6})
    run(tmp_path / "long", {"train_cfg.max_epochs": 6})
    rates = [[epoch["lr"] for epoch in history(tmp_path / name)] for name in ("extended", "long")]
    assert rates[0][3:] == rates[1][3:] and len(set(rates[0][3:])) == 3
    assert "train_cfg.max_epochs" in heard


def test_resuming_faults(tmp_path):
    with pytest.raises(OwcdError, match="no checkpoint"):
        run(tmp_path, {"resume": True})
    metrics, _ = run(tmp_path)
    for options, message in (
        ({"randomness.seed": 1}, "another split.*seed 0"),
        ({"model.backbone.width": 20}, "do not fit this model"),
        ({"train_cfg.max_epochs": 2}, "past train_cfg.max_epochs"),
    ):
        with pytest.raises(OwcdError, match=message):
            run(tmp_path, {"resume": True, **options})
    assert run(tmp_path, {"resume": True})[0] == metrics
    with pytest.raises(OwcdError, match="would overwrite"):
        evaluate(tiny_config("TRAILER", tmp_path), tmp_path / "epoch_2.pth")

    last = tmp_path / "epoch_3.pth"
    last.write_bytes(last.read_bytes()[:5000])
    resumed, heard = run(tmp_path, {"resume": True})
    assert "epoch_3.pth is damaged" in heard and resumed["scores"] == metrics["scores"]


def test_a_full_disk_spares_the_last_checkpoint(tmp_path, monkeypatch):
    def sync_until_full(descriptor):
        if list(tmp_path.glob(".epoch_2.pth.*")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync_until_full)
    with pytest.raises(OwcdError, match="epoch_2.pth: the disk is full"):
        run(tmp_path, {"default_hooks.checkpoint.max_keep_ckpts": 1})
    assert read_checkpoint(tmp_path)["meta"]["epoch"] == 1
    assert not list(tmp_path.glob(".*"))


def test_a_nan_loss_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(LOSSES.module_dict, "Broken", lambda: lambda *_: torch.tensor(torch.nan))
    with pytest.raises(OwcdError, match="epoch 2, at step 1: loss_prototype is nan. Nothing"):
        run(tmp_path, {"model.prototype_loss": dict(_delete_=True, type="Broken")})
    assert read_checkpoint(tmp_path)["meta"]["epoch"] == 1


def test_a_collapse_is_said_in_words(tmp_path):
    blank = dict(type="Cutout", size=100)
    metrics, heard = run(tmp_path, {"model.augmenter.plain": [blank]})
    assert "collapsed: it uses 1 of 10 classes" in heard and metrics["warnings"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_no_code_runs_from_a_checkpoint(tmp_path):
    sprung = str(tmp_path / "sprung")
    torch.save({"meta": Trap(sprung)}, tmp_path / "epoch_1.pth", pickle_module=pickle)
    with pytest.raises(OwcdError, match="more than tensors"):
        load_algorithm(tmp_path)

    run(tmp_path)
    checkpoint = read_checkpoint(tmp_path)
    norm = dict(type="os.mkdir", path=sprung)
    backbone = dict(type="mmpretrain.ResNet", depth=18, norm_cfg=norm)
    checkpoint["meta"]["config"]["model"]["backbone"] = backbone
    save_checkpoint(tmp_path / "epoch_3.pth", checkpoint)
    with pytest.raises(OwcdError, match="could run code"):
        load_algorithm(tmp_path)
    assert not os.path.exists(sprung)

    save_checkpoint(tmp_path / "epoch_3.pth", {**checkpoint, "format_version": 99})
    with pytest.raises(OwcdError, match="newer owcd"):
        load_algorithm(tmp_path)


def pretraining(tmp_path, **more):
    short = {"train_cfg": {"max_epochs": 1}, "model": {"augmenter": {"mean": [0.5], "std": [0.5]}}}
    section = dict(stage="simclr/r18_cifar10", options=short, folder=str(tmp_path / "kept"))
    return {"pretrained": {**section, **more}, "optim_wrapper.optimizer.lr": 0.0}


def test_pretraining_runs_once_and_is_kept(tmp_path):
    _, heard = run(tmp_path / "first", pretraining(tmp_path))
    assert "No pre-trained weights were found" in heard
    (kept,) = (tmp_path / "kept").glob("*.pth")
    metrics, heard = run(tmp_path / "second", {**pretraining(tmp_path), "randomness.seed": 1})
    assert "No pre-trained" not in heard and metrics["starting_weights"] == str(kept)
    key = "network.backbone.0.weight"
    for name in ("first", "second"):
        assert torch.equal(final_state(tmp_path / name)[key], final_state(kept)[key])


def test_weights_are_never_random_by_accident(tmp_path):
    run(tmp_path / "smoke", {**pretraining(tmp_path), "smoke": True})
    assert not (tmp_path / "kept").exists()
    with pytest.raises(OwcdError, match="absent.pth"):
        run(tmp_path / "typo", pretraining(tmp_path, weights=str(tmp_path / "absent.pth")))
    (tmp_path / "kept").mkdir()
    torch.save({"other.weight": torch.zeros(1)}, tmp_path / "kept" / "theirs.pth.tar")
    with pytest.raises(OwcdError, match="theirs.pth.tar"):
        run(tmp_path / "mismatch", pretraining(tmp_path, released="theirs.pth.tar"))
    with pytest.raises(OwcdError, match="frozen"):
        run(tmp_path / "frozen", {"pretrained": None}, "KMeans")


def test_class_count_from_the_data(tmp_path):
    options = {"model.num_classes": "auto", "model.class_counter.type": "KMeansSearchCounter"}
    metrics, heard = run(tmp_path, options)
    low, high = metrics["class_count_range"]
    assert 5 <= low <= metrics["num_classes"] <= high
    assert f"Estimated {metrics['num_classes']} classes" in heard
    assert len(final_state(tmp_path)["centres"]) == metrics["num_classes"]
    assert run(tmp_path, {**options, "resume": True})[0] == metrics


def test_large_images_shrink_before_their_pixels_are_counted(tmp_path):
    cfg = tiny_config("TRAILER", tmp_path)
    data = TrainingData(torch.zeros(3, 3, 112, 112).byte(), torch.zeros(1).long(), 1)
    algorithm = build_algorithm(cfg, Task.of(data, 2))
    assert _features_to_count(cfg, algorithm, data).shape == (3, 3 * 16 * 16)
    with pytest.raises(OwcdError, match="the limit is 8,192"):
        AutoCounter()(torch.rand(3, 9000), torch.zeros(3))


def test_taxonomy_files(tmp_path):
    run(tmp_path, method="TIDA")
    taxonomy = json.loads((tmp_path / "taxonomy.json").read_text())
    assert taxonomy["levels"] == {"coarse": 2, "target": 10, "fine": 20}
    assert np.shape(taxonomy["affinity"]["fine"]) == (20, 10)
    with (tmp_path / "taxonomy.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert [int(row["index"]) for row in rows] == list(range(150))
    for node in taxonomy["tree"]:
        assert node["rows"] == sum(row["coarse"] == str(node["cluster"]) for row in rows)


@pytest.mark.parametrize("method", ["FixMatch", "MixMatch", "UDA"])
def test_second_stage_learns_from_the_first(method, tmp_path):
    first, _ = run(tmp_path / "first", {"randomness.seed": 3, "model.num_classes": 8})
    options = {"first_stage": str(tmp_path / "first"), "work_dir": str(tmp_path / "second")}
    options |= {"train_cfg.max_epochs": 1, "train_dataloader.steps_per_epoch": 2}
    second = train(load_config(f"{method.lower()}/second_stage", options), Listener())
    assert (second["split_fingerprint"], second["num_classes"]) == (first["split_fingerprint"], 8)

    promoted = final_state(tmp_path / "second")["promoted"].numpy()
    with np.load(tmp_path / "first" / "outputs.npz") as outputs:
        predicted, confidence = outputs["unlabelled_predicted"], outputs["unlabelled_confidence"]
    assert (promoted >= 5).any() and not np.isin(promoted, range(5)).any()
    for label in range(5, 8):
        members = np.flatnonzero(predicted == label)
        surest = members[np.argsort(-confidence[members], kind="stable")[: 35 // 5]]
        assert set(np.flatnonzero(promoted == label)) == set(surest)


def test_opencv_without_libgl_says_how_to_mend_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(OwcdError, match="opencv-python-headless"):
        require_opencv()


def test_an_optimiser_is_built_without_what_python_3_14_removed(tmp_path, monkeypatch):
    monkeypatch.delattr("pkgutil.find_loader", raising=False)
    by_part = dict(custom_keys={"backbone": dict(lr_mult=0.5)})
    cfg = tiny_config("GCD", tmp_path, {"optim_wrapper.paramwise_cfg": by_part})
    algorithm = build_algorithm(cfg, Task.of(build_split(cfg).data, 10))
    rate = cfg["optim_wrapper"]["optimizer"]["lr"]
    assert rate / 2 in {group["lr"] for group in build_optimiser(cfg, algorithm).param_groups}
