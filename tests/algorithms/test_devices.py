"""Every algorithm away from the CPU: on the meta device always, on a GPU if there is one."""

import copy
import random

import pytest
import torch
from scipy.stats import beta, kstest

from owcd.apis.train import train
from owcd.engine.build import build_algorithm, build_loader, build_split
from owcd.engine.checkpoint import read_checkpoint
from owcd.engine.cuda_graph import GraphedStep
from owcd.errors import OwcdError
from owcd.ops.mixup import draw_mixing_weight
from owcd.structures import Batch, Clock, Task
from tests.algorithms.child_runs import TRAINABLE, VARIANTS, variant_config
from tests.tiny import final_state

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
trainable = pytest.mark.parametrize("variant", TRAINABLE)


def algorithm_and_batch(variant, options=None):
    cfg = variant_config(variant, "unused", options)
    data = build_split(cfg).data
    return build_algorithm(cfg, Task.of(data, 10)), next(iter(build_loader(cfg, data)))


def take_step(algorithm, batch, epoch, device):
    algorithm.to(device).clock = Clock(epoch, 3)
    terms = algorithm(Batch(*(part.to(device) for part in batch)))
    total = sum(value for name, value in terms.items() if name.startswith("loss_"))
    total.backward()
    algorithm.after_step()
    return total


@trainable
def test_a_step_never_reads_a_value_back(variant):
    """Meta tensors hold no values, so `.item()` and any data-dependent shape would raise."""
    algorithm, batch = algorithm_and_batch(variant)
    for epoch in (1, 2):
        assert take_step(algorithm, batch, epoch, "meta").device.type == "meta"


@pytest.fixture
def host_draws(monkeypatch):
    """Draw all random numbers on the CPU, so that both devices see the same ones."""

    def on_host(draw):
        return lambda *arguments, device=None, **more: draw(*arguments, **more).to(device)

    monkeypatch.setattr(torch, "randperm", on_host(torch.randperm))
    monkeypatch.setattr(torch, "randint", on_host(torch.randint))
    monkeypatch.setattr(torch, "rand", on_host(torch.rand))
    monkeypatch.setattr(torch, "rand_like", lambda like: torch.rand(like.shape).to(like))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.cuda
@trainable
def test_agrees_with_the_cpu_in_float32(variant, host_draws):
    crop = [dict(type="RandomCrop", padding=2)]
    reference, batch = algorithm_and_batch(variant, {"model.augmenter.strong": crop})
    other, losses = copy.deepcopy(reference), []
    for algorithm, place in ((reference, "cpu"), (other, "cuda")):
        getattr(algorithm, "selected", torch.empty(0)).fill_(1)
        torch.manual_seed(0)
        losses.append(take_step(algorithm, batch, 2, place).item())
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
    for ours, theirs in zip(reference.parameters(), other.parameters(), strict=True):
        if ours.grad is not None:
            torch.testing.assert_close(theirs.grad.cpu(), ours.grad, atol=2e-3, rtol=2e-2)


@trainable
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_steps_in_bfloat16_keep_their_losses_in_float32(variant, device):
    algorithm, batch = algorithm_and_batch(variant)
    algorithm.network.use_bfloat16, seen = True, set()
    # A ViT ends in a norm, which stays in float32.
    layers = algorithm.network.backbone.modules()
    linear = [each for each in layers if isinstance(each, torch.nn.Linear)]
    linear[0].register_forward_hook(lambda *call: seen.add(call[2].dtype))
    for epoch in range(3):
        loss = take_step(algorithm, batch, epoch, device)
        assert loss.dtype == torch.float32 and loss.isfinite()
    assert seen == {torch.bfloat16}


@pytest.mark.cuda
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_whole_run_on_the_gpu_resumes(variant, tmp_path):
    assert train(variant_config(variant, tmp_path))["device"] == "cuda"
    longer = {"resume": True, "train_cfg.max_epochs": 4}
    assert train(variant_config(variant, tmp_path, longer))["epoch"] == 4


@pytest.mark.cuda
@trainable
def test_a_run_with_a_cuda_graph_keeps_its_losses(variant, tmp_path):
    """The two runs draw other views and mixtures, so their last epochs agree only roughly."""
    last = []
    for graphed in (False, True):
        options = {"cuda_graph": graphed, "train_dataloader.steps_per_epoch": 30}
        train(variant_config(variant, tmp_path / str(graphed), options))
        last.append(read_checkpoint(tmp_path / str(graphed))["meta"]["history"][-1])
    assert last[0].keys() == last[1].keys()
    assert last[1]["loss"] == pytest.approx(last[0]["loss"], rel=0.25)


@pytest.mark.cuda
def test_a_replayed_graph_gives_each_batchs_own_gradient(tmp_path):
    plain_views = {"amp": False, "model.augmenter.weak": [], "model.augmenter.strong": []}
    for graphed in (False, True):
        options = {**plain_views, "model.refiner.mixup_weight": 0.0, "cuda_graph": graphed}
        options["optim_wrapper.optimizer"] = dict(type="SGD", lr=0.01)
        options["train_dataloader.steps_per_epoch"] = 6
        train(variant_config("TRAILER", tmp_path / str(graphed), options))
    states = final_state(tmp_path / "True"), final_state(tmp_path / "False")
    torch.testing.assert_close(*states, atol=1e-3, rtol=1e-3)


@pytest.mark.cuda
def test_each_replay_draws_its_own_mixing_weight():
    step = GraphedStep(
        torch.nn.Identity(),
        lambda _: {"weight": torch.zeros((), device="cuda") + draw_mixing_weight(0.3)},
    )
    nothing = Batch(*torch.empty(3, 0, device="cuda"))
    weights = torch.stack([step(nothing)["weight"] for _ in range(2000)])
    assert kstest(weights.cpu().numpy(), beta(0.3, 0.3).cdf).statistic < 0.05


@pytest.mark.cuda
def test_a_graph_refuses_random_numbers_from_the_host():
    step = GraphedStep(
        torch.nn.Identity(), lambda _: {"x": torch.ones((), device="cuda") * random.random()}
    )
    nothing = Batch(*torch.empty(3, 0, device="cuda"))
    step(nothing)
    with pytest.raises(OwcdError, match="random numbers on the host"):
        step(nothing)
