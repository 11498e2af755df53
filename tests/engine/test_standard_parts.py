"""Each of mmengine's standard parts works, or is refused with the reason."""

import importlib.machinery
import multiprocessing
import os
import sys
from unittest import mock

import pytest
import torch
from mmengine import hooks
from mmengine.hooks import Hook

from owcd.apis.train import train
from owcd.engine import Reporter
from owcd.engine.config import load_config
from owcd.engine.standard_parts import REFUSED_HOOKS
from owcd.errors import OwcdError, OwcdWarning
from owcd.fileio.runs import Run
from owcd.registry import DATASETS, LOSSES, MODELS, TRANSFORMS
from tests.tiny import assert_same_state, final_state, tiny_config

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
# With this least gain no epoch counts as better than the first.
IMPATIENT = dict(type="EarlyStoppingHook", monitor="loss", patience=1, min_delta=1e6)
PLATEAU = dict(
    type="ReduceOnPlateauLR", factor=0.5, patience=0, threshold=1e6, threshold_rule="abs"
)


def run(folder, options=None, method="ORCA", **keys):
    return train(tiny_config(method, folder, {**(options or {}), **keys}))


def test_every_standard_hook_works_or_is_refused(tmp_path):
    standard = {each for each in vars(hooks).values() if isinstance(each, type)} - {Hook}
    working = {"EarlyStoppingHook", "EmptyCacheHook", "ParamSchedulerHook", "ProfilerHook"}
    others = {each.__name__ for each in standard - set(REFUSED_HOOKS)}
    assert others == working | {"NPUProfilerHook"}
    for refused in REFUSED_HOOKS:
        with pytest.raises(OwcdError, match=f"{refused.__name__} cannot be used"):
            run(tmp_path, custom_hooks=[dict(type=refused)])
    with pytest.raises(OwcdError, match="NPUProfilerHook"):
        run(tmp_path, custom_hooks=[dict(type="NPUProfilerHook")])
    trace = tmp_path / "trace.json"
    profiler = dict(type="ProfilerHook", by_epoch=False, json_trace_path=str(trace))
    run(tmp_path / "run", custom_hooks=[profiler, dict(type="EmptyCacheHook")])
    assert "aten::conv2d" in trace.read_text()


def test_early_stopping_scores_and_saves_its_last_epoch_and_stays_stopped(tmp_path):
    options = {"train_cfg": dict(max_epochs=9, val_interval=9), "custom_hooks": [IMPATIENT]}
    options["default_hooks.checkpoint.interval"] = 9
    metrics = run(tmp_path, options)
    assert (metrics["epoch"], metrics["stopped_early"]) == (2, True)
    assert (tmp_path / "epoch_2.pth").exists()
    again = run(tmp_path, options, resume=True)
    assert (again["epoch"], again["all"]) == (2, metrics["all"])


def test_a_plateau_lowers_the_rate_and_resumes(tmp_path):
    options = {"param_scheduler": [PLATEAU], "train_cfg.max_epochs": 4}
    run(tmp_path / "whole", {**options, "default_hooks.checkpoint.max_keep_ckpts": -1})
    assert [each["lr"] for each in Run(tmp_path / "whole").history] == [0.01, 0.01, 0.005, 0.0025]
    run(tmp_path / "resumed", options, resume=str(tmp_path / "whole/epoch_2.pth"))
    assert_same_state(final_state(tmp_path / "whole"), final_state(tmp_path / "resumed"))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"custom_hooks": [dict(IMPATIENT, monitor="all", rule="greater")]}, "hidden labels"),
        ({"custom_hooks": [dict(IMPATIENT, monitor="novel")]}, "EarlyStoppingHook"),
        ({"param_scheduler": [dict(PLATEAU, monitor="pseudo_label_accuracy")]}, "hidden labels"),
        (
            {"param_scheduler": [dict(PLATEAU, monitor="validation_accuracy")]},
            "validation_fraction",
        ),
        ({"param_scheduler": [dict(PLATEAU, monitor="loss_typo")]}, "has only loss, loss_"),
        ({"visualizer.vis_backends": [dict(type="AimVisBackend")]}, "pip install aim"),
        ({"auto_scale_lr": dict(enable=True)}, "nothing to scale"),
    ],
)
def test_refusals(options, message, tmp_path):
    with pytest.raises(OwcdError, match=message):
        run(tmp_path, options)


def test_hooks_hear_of_held_out_labels_but_of_no_hidden_one(tmp_path):
    heard = []

    class Listener(Hook):
        def after_val_epoch(self, runner, metrics):
            heard.append(metrics)

        def after_test(self, runner):
            pass

    options = {"split.validation_fraction": 0.3, "custom_hooks": [dict(type=Listener)]}
    with pytest.warns(OwcdWarning, match="never calls Listener's after_test"):
        metrics = run(tmp_path, options)
    terms = {"loss", "loss_supervised", "loss_pair", "loss_entropy"}
    assert [set(each) for each in heard] == [{*terms, "validation_accuracy"}] * 3
    assert heard[-1]["validation_accuracy"] == metrics["scores"]["validation"]["orca"]["known"]


@pytest.mark.parametrize("package, backend", [("wandb", "Wandb"), ("mlflow", "MLflow")])
def test_a_tracker_gets_the_config_and_every_epoch(package, backend, tmp_path, monkeypatch):
    tracker = mock.MagicMock(__spec__=importlib.machinery.ModuleSpec(package, None))
    monkeypatch.setitem(sys.modules, package, tracker)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    run(tmp_path, {"visualizer.vis_backends": [dict(type=f"{backend}VisBackend")]})
    if package == "wandb":
        assert tracker.config.update.call_args.args[0]["model"]["type"] == "ORCA"
        assert [call.args[0]["epoch"] for call in tracker.log.call_args_list] == [1, 2, 3]
    else:
        assert tracker.log_params.call_args.args[0]["model.type"] == "ORCA"
        assert [call.args[1] for call in tracker.log_metrics.call_args_list] == [1, 2, 3]
        tracker.end_run.assert_called_once()


def test_a_tracker_that_cannot_start_stops_the_run_with_its_reason(tmp_path, monkeypatch):
    tracker = mock.MagicMock(__spec__=importlib.machinery.ModuleSpec("mlflow", None))
    tracker.get_experiment_by_name.side_effect = RuntimeError("no such store")
    monkeypatch.setitem(sys.modules, "mlflow", tracker)
    backend = dict(type="MLflowVisBackend", tracking_uri="sqlite:///unused.db")
    with pytest.raises(OwcdError, match="failed to start: no such store"):
        run(tmp_path, {"visualizer.vis_backends": [backend]})


def test_mmpretrains_prefix_never_finds_one_of_our_parts():
    for kind, name in (
        (LOSSES, "CrossEntropyLoss"),
        (TRANSFORMS, "RandomFlip"),
        (DATASETS, "CIFAR10"),
    ):
        with pytest.raises(OwcdError, match=f"write '{name}' without the prefix"):
            kind.build(dict(type=f"mmpretrain.{name}"))
    with pytest.raises(OwcdError, match="without the prefix"):
        MODELS.build(dict(type="mmpretrain.SmallCNN"))


def test_a_config_inherits_from_mmpretrain(tmp_path):
    (tmp_path / "network.py").write_text(
        '_base_ = "mmpretrain::_base_/models/resnet18_cifar.py"\n'
        "_backbone = dict(_base_.model.backbone, base_channels=4, stem_channels=4, in_channels=1)\n"
        'model = dict(_delete_=True, type="GCD", backbone=_backbone, restarts=1)\n'
    )
    (tmp_path / "mine.py").write_text(
        '_base_ = ["network.py", "owcd::_base_/datasets/digits.py",\n'
        '    "mmpretrain::_base_/schedules/cifar10_bs128.py",\n'
        '    "mmpretrain::_base_/default_runtime.py"]\n'
        'model = dict(augmenter=dict(type="ImageAugmenter"), supervised_contrastive_loss=None,\n'
        '    self_contrastive_loss=dict(type="InfoNCELoss"))\n'
    )
    cfg = load_config(tmp_path / "mine.py", {"smoke": True, "work_dir": str(tmp_path / "run")})
    assert cfg["model"]["backbone"]["type"] == "mmpretrain.ResNet_CIFAR"
    assert cfg["param_scheduler"]["milestones"] == [100, 150]
    train(cfg)
    assert Run(tmp_path / "run").history[0]["lr"] == 0.1
    (tmp_path / "typo.py").write_text('_base_ = "mmpretrain::_base_/nothing.py"')
    with pytest.raises(OwcdError, match="mmpretrain has no config"):
        load_config(tmp_path / "typo.py")


def test_a_loss_without_a_gradient_is_an_error(tmp_path):
    with pytest.raises(OwcdError, match="loss_pair is the plain number 0.5"):
        run(tmp_path, {"model.pair_loss": dict(_delete_=True, type=lambda: lambda *_: 0.5)})


def test_a_run_leaves_the_process_as_it_found_it(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "CUBLAS_WORKSPACE_CONFIG", "")
    del os.environ["CUBLAS_WORKSPACE_CONFIG"]
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    try:
        run(tmp_path, {"randomness.deterministic": True})
        assert multiprocessing.get_start_method() == "spawn"
    finally:
        multiprocessing.set_start_method(before, force=True)
    assert not torch.are_deterministic_algorithms_enabled()
    assert os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"


def test_running_out_of_memory_gives_advice(tmp_path):
    def greedy():
        return lambda *_: torch.empty(2**60, dtype=torch.uint8)

    with pytest.raises(OwcdError, match="(?s)out of memory with batch_size=50.*micro_batch_size"):
        run(tmp_path, {"model.pair_loss": dict(_delete_=True, type=greedy)})


@pytest.mark.parametrize(
    "method, batch_size, warns", [("TRSSL", 12, True), ("TRSSL", 16, False), ("TRAILER", 12, False)]
)
def test_a_batch_too_small_for_sinkhorn_is_warned_of(method, batch_size, warns, tmp_path):
    reporter = mock.MagicMock(Reporter)
    options = {"train_dataloader": dict(batch_size=batch_size, steps_per_epoch=1)}
    if method == "TRAILER":
        options["model.assign_labelled_rows"] = True
    train(tiny_config(method, tmp_path, options), reporter)
    assert ("too few for Sinkhorn" in str(reporter.warn.call_args_list)) == warns


def test_amp_reaches_the_moving_average(tmp_path, monkeypatch):
    seen = set()

    class Watcher(Hook):
        def before_train(self, runner):
            backbone = runner.algorithm.averaged.backbone
            backbone.register_forward_hook(lambda *call: seen.add(call[2].dtype))

    monkeypatch.setattr("owcd.engine.runner.has_fast_bfloat16", lambda device: True)
    run(tmp_path, method="TRSSL", amp=True, custom_hooks=[dict(type=Watcher)])
    assert seen == {torch.bfloat16}
