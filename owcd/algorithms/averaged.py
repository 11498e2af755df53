"""Methods that are evaluated through a moving average of their network."""

import copy

import torch
from torch import nn

from owcd.algorithms.base import Algorithm
from owcd.errors import OwcdError
from owcd.models import Network
from owcd.structures import Config, Task, TrainingData


class AveragedAlgorithm(Algorithm):
    """Only the network is averaged, not the per-sample buffers as mmengine's EMAHook would."""

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        neck: Config | None,
        head: Config,
        projector: Config | None,
        ema_momentum: float,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head, projector)
        if not 0 <= ema_momentum < 1:
            raise OwcdError(f"ema_momentum must lie in [0, 1), not {ema_momentum}.")
        self.ema_momentum = ema_momentum
        self.averaged = copy.deepcopy(self.network).requires_grad_(False)

    @property
    def predictor(self) -> Network:
        return self.averaged

    def start(self, data: TrainingData) -> None:
        self.averaged.load_state_dict(self.network.state_dict())

    def after_step(self) -> None:
        super().after_step()
        follow(self.averaged, self.network, self.ema_momentum)


@torch.no_grad()
def follow(averaged: nn.Module, module: nn.Module, momentum: float) -> None:
    """Move a copy's trained weights and running statistics towards those of ``module``."""
    weights = zip(averaged.parameters(), module.parameters(), strict=True)
    pairs: list[tuple[torch.Tensor, ...]] = [pair for pair in weights if pair[1].requires_grad]
    for average, current in zip(averaged.buffers(), module.buffers(), strict=True):
        if current.is_floating_point():
            pairs.append((average, current))
        else:
            average.copy_(current)
    if pairs:
        averages, currents = zip(*pairs, strict=True)
        torch._foreach_lerp_(averages, currents, 1 - momentum)
