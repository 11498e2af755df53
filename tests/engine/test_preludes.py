"""A run's prelude: what it sees, what it hands on, and how it is taken up again."""

import json

import pytest
import torch

from owcd.algorithms.supervised import Supervised
from owcd.algorithms.uno import UNO
from owcd.apis.train import train
from owcd.engine.build import build_loader, build_split
from owcd.engine.checkpoint import read_checkpoint
from owcd.errors import OwcdError
from owcd.fileio.configs import essential_settings
from tests.algorithms.child_runs import SUPERVISED_PRELUDE
from tests.tiny import assert_same_state, final_state, tiny_config

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
STILL = {"optim_wrapper.optimizer": dict(type="SGD", lr=0.0)}
MOVING = dict(optim_wrapper=dict(optimizer=dict(type="Adam", lr=0.01)))


def with_prelude(folder, options=None, method="UNO"):
    return tiny_config(
        method, folder, {"earlier_stage": SUPERVISED_PRELUDE | MOVING, **(options or {})}
    )


def prelude_folder(folder):
    (found,) = folder.glob("stage_*")
    return found


def test_a_head_of_the_known_classes_fills_the_first_rows(tmp_path):
    metrics = train(with_prelude(tmp_path, STILL, "ORCA"))
    earlier, state = final_state(prelude_folder(tmp_path)), final_state(tmp_path)
    assert len(earlier["network.head.weight"]) == 5 < len(state["network.head.weight"])
    torch.testing.assert_close(state["network.head.weight"][:5], earlier["network.head.weight"])
    assert torch.equal(state["network.backbone.0.weight"], earlier["network.backbone.0.weight"])

    histories = (
        read_checkpoint(each)["meta"]["history"] for each in (tmp_path, prelude_folder(tmp_path))
    )
    seconds = sum(record["seconds"] for history in histories for record in history)
    assert metrics["train_seconds"] == pytest.approx(seconds)


def test_a_head_that_is_not_named_starts_afresh(tmp_path):
    train(with_prelude(tmp_path / "with_prelude", {**STILL, "earlier_stage.hands_on": []}))
    train(tiny_config("UNO", tmp_path / "plain", STILL))
    own, plain = final_state(tmp_path / "with_prelude"), final_state(tmp_path / "plain")
    assert torch.equal(own["network.head.weight"], plain["network.head.weight"])
    assert not torch.equal(own["network.backbone.0.weight"], plain["network.backbone.0.weight"])


def test_a_prelude_may_have_a_prelude_of_its_own(tmp_path):
    first = {**SUPERVISED_PRELUDE, **MOVING, "train_cfg": dict(max_epochs=2)}
    options = {
        "earlier_stage.earlier_stage": first,
        "earlier_stage.optim_wrapper.optimizer.lr": 0.0,
    }
    train(with_prelude(tmp_path, STILL | options))
    weights = [final_state(each)["network.backbone.0.weight"] for each in tmp_path.glob("stage_*")]
    assert len(weights) == 2
    assert all(
        torch.equal(each, final_state(tmp_path)["network.backbone.0.weight"]) for each in weights
    )


@pytest.mark.parametrize("broken, epoch", [(Supervised, 1), (UNO, 0)])
def test_a_run_that_stops_before_its_first_epoch_resumes(broken, epoch, tmp_path, monkeypatch):
    train(with_prelude(tmp_path / "unbroken"))

    def stop(self, data):
        if self.clock.epoch == epoch:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(broken, "end_epoch", stop)
        train(with_prelude(tmp_path / "broken"))
    epochs = []
    monkeypatch.setattr(Supervised, "end_epoch", lambda self, _: epochs.append(self.clock.epoch))
    train(with_prelude(tmp_path / "broken", {"resume": True}))
    assert epochs == ([1, 2] if broken is Supervised else [])
    assert_same_state(final_state(tmp_path / "broken"), final_state(tmp_path / "unbroken"))


@pytest.mark.parametrize(
    "change",
    [
        {"randomness.seed": 1},
        {"earlier_stage.train_cfg": dict(max_epochs=2)},
        {"earlier_stage.optim_wrapper.optimizer.lr": 0.02},
        {"model.augmenter.weak": []},
    ],
)
def test_a_prelude_is_not_reused_for_another_recipe_or_split(change, tmp_path):
    for options in ({}, change):
        train(with_prelude(tmp_path, {"train_cfg.max_epochs": 1, **options}))
    assert len(list(tmp_path.glob("stage_*"))) == 2


@pytest.mark.parametrize(
    "options, message",
    [
        ({"earlier_stage.model.head": "LinearHead"}, "head is not built like that of the run"),
        ({"earlier_stage.hands_on": ["heads"]}, "may name 'head' and 'projector'"),
        ({"earlier_stage.hand_on": ["head"]}, "no setting 'hand_on'"),
        ({"earlier_stage": "uno/digits"}, "a dict with a 'model'"),
        ({"earlier_stage.train_dataloader.rows": "labeled"}, "no rows 'labeled'"),
        ({"model.overclustering": 0}, "overclustering must be at least 1"),
        ({"param_scheduler": dict(type="StepLR")}, "Cannot build the scheduler"),
    ],
)
def test_a_fault_is_found_before_the_prelude_trains(options, message, tmp_path):
    with pytest.raises(OwcdError, match=message):
        train(with_prelude(tmp_path, options))
    assert not list(tmp_path.rglob("*.pth"))


def test_a_supervised_prelude_is_left_out_where_nothing_is_labelled(tmp_path):
    data = {"train_dataloader.dataset": dict(type="Digits"), "split.max_per_class": 6}
    train(with_prelude(tmp_path, {**data, "split.known_classes": 0}))
    assert not list(tmp_path.glob("stage_*")) and (tmp_path / "metrics.json").is_file()


def test_a_run_without_the_key_is_pooled_with_one_without_a_prelude(tmp_path):
    train(tiny_config("KMeans", tmp_path))
    config = json.loads((tmp_path / "config.json").read_text())
    older = {key: value for key, value in config.items() if key != "earlier_stage"}
    assert essential_settings(older) == essential_settings(config)


@pytest.mark.parametrize("rows", ["labelled", "unlabelled"])
def test_a_loader_can_keep_to_one_set(rows):
    cfg = tiny_config("UNO", "unused", {"train_dataloader": dict(rows=rows, batch_size=8)})
    data = build_split(cfg).data
    batches, split = list(build_loader(cfg, data)), len(data.labels)
    wanted = range(split) if rows == "labelled" else range(split, len(data.inputs))
    assert set(torch.cat([batch.ids for batch in batches]).tolist()) == set(wanted)
    assert len(batches) == -(-len(wanted) // 8)
    for batch in batches:
        assert batch.labels.tolist() == data.labels[batch.ids[batch.ids < split]].tolist()
