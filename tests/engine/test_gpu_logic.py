"""What a run decides on a GPU, with stand-ins for the card."""

import contextlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from owcd.apis.train import train
from owcd.cli.main import main
from owcd.encoders.network import Network
from owcd.engine import cuda_graph
from owcd.engine.config import load_config
from owcd.errors import OwcdError, OwcdWarning
from owcd.ops import devices
from tests.tiny import final_state, tiny_config


@pytest.fixture
def card(monkeypatch):
    card = SimpleNamespace(fault=None, has_bfloat16=True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: card.has_bfloat16)
    monkeypatch.setattr(devices, "_fault_of", lambda index: card.fault)
    return card


def test_mixed_precision_is_the_default_only_on_a_card_that_has_it(card, monkeypatch):
    assert load_config("trailer/r18_cifar10")["amp"] is True
    assert load_config("trailer/r18_cifar10", {"amp": False})["amp"] is False
    assert load_config("trailer/adapter_cifar100")["amp"] is False
    card.has_bfloat16 = False
    assert load_config("trailer/digits")["amp"] is False
    card.has_bfloat16 = True
    monkeypatch.setenv("OWCD_DEVICE", "cpu")
    assert load_config("trailer/digits")["amp"] is False


def test_a_card_that_pytorch_cannot_use_gives_way_to_the_cpu_unless_it_was_named(card, monkeypatch):
    assert devices.pick_device() == torch.device("cuda", 0)
    card.fault = "no kernel image is available"
    with pytest.warns(OwcdWarning, match="no kernel image.*The CPU is used"):
        assert devices.pick_device().type == "cpu"
    for name, message in (("cuda:1", "no kernel"), ("cuda:2", "finds 2"), ("gpu", "not 'gpu'")):
        monkeypatch.setenv("OWCD_DEVICE", name)
        with pytest.raises(OwcdError, match=message):
            devices.pick_device()


def test_the_device_option_lasts_for_one_command(tmp_path, capsys):
    command = ["train", "trailer/digits", "--smoke", "--work-dir", str(tmp_path), "--no-amp"]
    assert main([*command, "--device", "cuda"]) == 1
    assert "finds no CUDA GPU" in capsys.readouterr().err
    assert main(command) == 0
    assert json.loads((tmp_path / "metrics.json").read_text())["device"] == "cpu"
    assert "Precision: float32." in next(tmp_path.rglob("*.log")).read_text()


@pytest.mark.parametrize("amp", [False, True])
def test_tf32_reaches_convolutions_and_gradients_but_no_loss(amp, tmp_path, monkeypatch):
    seen = {}

    def note(place):
        seen[place] = torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32

    class Watcher(Hook):
        def before_train(self, runner):
            precision = runner.precision

            def as_on_a_gpu(**options):
                with monkeypatch.context() as patch:
                    patch.setattr(runner, "device", torch.device("cuda"))
                    return precision(**options)

            runner.precision, algorithm = as_on_a_gpu, runner.algorithm
            algorithm.assigner.register_forward_hook(lambda *_: note("sinkhorn"))
            algorithm.end_epoch = lambda _: note("statistics")
            next(algorithm.parameters()).register_hook(lambda _: note("gradients"))

    monkeypatch.setattr("owcd.engine.runner.has_fast_bfloat16", lambda device: True)
    train(tiny_config("TRSSL", tmp_path, {"amp": amp, "custom_hooks": [dict(type=Watcher)]}))
    assert seen == dict(sinkhorn=(False, amp), statistics=(False, amp), gradients=(amp, amp))
    assert not torch.backends.cuda.matmul.allow_tf32 and torch.backends.cudnn.allow_tf32


@pytest.fixture
def recordings(monkeypatch):
    """Graphs that compute anew at each replay, but write the gradients where they first lay."""
    epochs, stream = [], SimpleNamespace(wait_stream=lambda _: None)

    def record(step, batch):
        epochs.append(step.module.clock.epoch)
        step._batch = type(batch)(*(part.clone() for part in batch))
        weights = [each for each in step.module.parameters() if each.grad is not None]
        step._gradients = [(each, torch.zeros_like(each)) for each in weights]
        for weight, gradient in step._gradients:
            weight.grad = gradient

        def replay():
            shown = [each.grad for each in weights]
            terms = step._plain_step(step._batch)
            step._names, step._values = list(terms), torch.stack(list(terms.values()))
            for (weight, gradient), before in zip(step._gradients, shown, strict=True):
                gradient.copy_(weight.grad)
                weight.grad = before

        step._graph = SimpleNamespace(replay=replay)
        return step._graph

    monkeypatch.setattr(torch.cuda, "Stream", lambda: stream)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: stream)
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
    monkeypatch.setattr(cuda_graph.GraphedStep, "_record", record)
    return epochs


class Graphed(Hook):
    def before_train(self, runner):
        runner.train_loop.use_cuda_graph()


@pytest.mark.parametrize(
    "method, options, phases",
    [
        # The warm-up, its successor without a refiner's verdict, the ramp, and the rest.
        ("TRAILER", {"model.warmup_epochs": 2, "model.ramp_epochs": 4}, [0, 2, 3, 6]),
        ("TIDA", {}, [0]),
        ("HypSimGCD", {"model.teacher_ramp_epochs": 4}, [0]),
        ("SelEx", {"model.epochs_per_level": 2}, [0, 2, 4]),
    ],
)
def test_a_graph_is_recorded_once_for_each_phase(method, options, phases, recordings, tmp_path):
    options = {**options, "train_cfg.max_epochs": 7, "train_dataloader.steps_per_epoch": 3}
    options |= {"model.augmenter.strong": [], "default_hooks.checkpoint.interval": 8}
    options |= {"optim_wrapper.optimizer": dict(type="SGD"), "train_cfg.val_interval": 8}
    train(tiny_config(method, tmp_path / "plain", options))
    train(
        tiny_config(method, tmp_path / "graphed", {**options, "custom_hooks": [dict(type=Graphed)]})
    )
    assert recordings == phases
    states = (final_state(tmp_path / name) for name in ("plain", "graphed"))
    torch.testing.assert_close(*states, atol=1e-4, rtol=1e-3)


def test_a_trace_tells_apart_numbers_and_tensors_that_a_graph_would_freeze():
    def trace(factor, table, offset=0.0):
        rows = torch.rand(3)
        with cuda_graph.Trace([rows]) as found:
            (factor * rows + table + torch.tensor(offset)).sum()
        return found.operations

    table, other = torch.zeros(3), torch.zeros(3)
    assert trace(1.0, table) == trace(1.0, table.add_(1))
    assert trace(2.0, table) != trace(1.0, table) != trace(1.0, other)
    assert trace(1.0, table, offset=1.0) != trace(1.0, table)


def test_float16_is_kept_only_if_the_first_batch_agrees_with_float32():
    def encoder(error):
        def embed(images):
            calls.append(is_half := torch.is_autocast_enabled("cpu"))
            return torch.tensor([[1.0, error * is_half]])

        return Network(embed, (2, 2), torch.device("cpu"), half=True)

    pixels, calls = np.zeros((1, 2, 2, 3), np.uint8), []
    sound, unsound = encoder(0.01), encoder(0.2)
    assert sound(pixels)[0, 1] > 0 and sound(pixels)[0, 1] > 0 and calls == [True, False, True]
    with pytest.warns(OwcdWarning, match="so it runs in float32"):
        assert unsound(pixels).tolist() == unsound(pixels).tolist() == [[1, 0]]
