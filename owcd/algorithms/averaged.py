"""Methods that are evaluated through a moving average of their network."""

import copy

import torch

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
        raw_projection: bool = False,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head, projector, raw_projection)
        if not 0 <= ema_momentum < 1:
            raise OwcdError(f"ema_momentum must lie in [0, 1), not {ema_momentum}.")
        self.ema_momentum = ema_momentum
        self.averaged = copy.deepcopy(self.network).requires_grad_(False)

    @property
    def predictor(self) -> Network:
        return self.averaged

    def start(self, data: TrainingData) -> None:
        self.averaged.load_state_dict(self.network.state_dict())

    @torch.no_grad()
    def after_step(self) -> None:
        super().after_step()
        weights = zip(self.averaged.parameters(), self.network.parameters(), strict=True)
        buffers = zip(self.averaged.buffers(), self.network.buffers(), strict=True)
        pairs: list[tuple[torch.Tensor, ...]] = [pair for pair in weights if pair[1].requires_grad]
        for average, current in buffers:
            if current.is_floating_point():
                pairs.append((average, current))
            else:
                average.copy_(current)
        averages, currents = zip(*pairs, strict=True)
        torch._foreach_lerp_(averages, currents, 1 - self.ema_momentum)
