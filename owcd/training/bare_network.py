"""A step's passes through the backbone alone, with no data, heads, losses or optimiser."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from owcd.engine import OpenWorldRunner
from owcd.engine.cuda_graph import GraphedStep
from owcd.models import Network
from owcd.structures import Batch


@dataclasses.dataclass
class Pass:
    """One call of a backbone within a step."""

    inputs: Tensor
    with_gradient: bool


def record_passes(step: Callable[[], None]) -> list[Pass]:
    """Take a ``step``, and return what it sent through any network, a teacher included."""
    passes = []

    def recorded(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def recording(network: Network, inputs: Tensor, *more: Any) -> Tensor:
            passes.append(Pass(inputs.detach().clone(), torch.is_grad_enabled()))
            return method(network, inputs, *more)

        return recording

    with mock.patch.multiple(
        Network, pool=recorded(Network.pool), pool_with_prompts=recorded(Network.pool_with_prompts)
    ):
        step()
    return passes


def bare_step(
    runner: OpenWorldRunner, passes: list[Pass], layout: torch.memory_format
) -> Callable[[], object]:
    """Return a function that repeats ``passes``, both ways, on a copy of the backbone."""
    network = runner.algorithm.network
    backbone = copy.deepcopy(network.backbone).to(memory_format=layout)
    runner.compile_backbone(backbone)
    inputs = [
        each.inputs.contiguous(memory_format=layout) if each.inputs.ndim == 4 else each.inputs
        for each in passes
    ]

    def compute(_batch: Batch) -> dict[str, Tensor]:
        totals = []
        for rows, each in zip(inputs, passes, strict=True):
            with (
                torch.set_grad_enabled(each.with_gradient),
                network.precision(rows.device),
                network.attention_kernel(),
            ):
                output = backbone(rows)
            totals.append((output[-1] if isinstance(output, tuple) else output).mean())
        if network.twice_differentiable and len(totals) == 2 and totals[0].requires_grad:
            _look_ahead(backbone, inner=totals[0], outer=totals.pop())
        total = torch.stack(totals).sum()
        if total.requires_grad:
            total.backward()
        return {"total": total}

    def run() -> None:
        torch.compiler.cudagraph_mark_step_begin()
        backbone.zero_grad()
        compute(nothing)

    nothing = Batch(*torch.empty(3, 0, device=runner.device))
    if runner.train_loop.graphed_step is None:
        return run
    return functools.partial(GraphedStep(backbone, compute), nothing)


def _look_ahead(backbone: torch.nn.Module, inner: Tensor, outer: Tensor) -> None:
    """The least that a look-ahead step asks: two gradients, and a derivative through the first."""
    weights = [each for each in backbone.parameters() if each.requires_grad]
    side = torch.ones_like(inner, requires_grad=True)
    trial = torch.autograd.grad(side * inner, weights, create_graph=True)
    torch.autograd.grad(trial, side, torch.autograd.grad(outer, weights), retain_graph=True)
