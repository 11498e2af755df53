"""TRSSL: Towards Realistic Semi-Supervised Learning (Rizve, Kardan and Shah, ECCV 2022)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from owcd.algorithms.averaged import AveragedAlgorithm
from owcd.algorithms.base import Terms
from owcd.algorithms.predictor import Outputs
from owcd.models.losses import build_loss
from owcd.ops.mixup import draw_mixing_weight, mix
from owcd.registry import ASSIGNERS, MODELS
from owcd.structures import Batch, Config, Task, TrainingData


class Mixed(NamedTuple):
    """The M = Bl + 2 Bu stacked views of a step after mixup."""

    features: Tensor  # [M,D]
    temperatures: Tensor  # [M,1]
    partners: Tensor  # [M]
    weight: float | Tensor

    def targets(self, unmixed: Tensor) -> Tensor:
        return mix(unmixed, self.partners, self.weight)


def make_hard(targets: Tensor) -> Tensor:
    return torch.zeros_like(targets).scatter_(1, targets.argmax(1, keepdim=True), 1.0)


@MODELS.register_module()
class TRSSL(AveragedAlgorithm):
    """Each view learns the other's Sinkhorn assignment, under mixup.

    Args:
        temperature: Of labelled rows, and the floor for unlabelled ones, which rise to
            ``max_temperature`` with their uncertainty.
        uncertainty_views: Views of each row from which that is measured. 0 keeps it fixed.
        hardening_threshold: A target with a novel entry this large becomes one-hot.
        mixup_alpha: 0 switches mixup off.
        weight_shrink: The share taken off every weight after each step, beside weight decay.
    """

    smoke_settings = dict(uncertainty_views=2)
    temperatures: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        assigner: Config,
        discovery_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        temperature: float = 0.1,
        max_temperature: float = 1.0,
        uncertainty_views: int = 10,
        hardening_threshold: float = 0.5,
        mixup_alpha: float = 0.75,
        ema_momentum: float = 0.999,
        weight_shrink: float = 0.0,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=neck,
            head=head,
            projector=projector,
            ema_momentum=ema_momentum,
        )
        self.assigner = self.build(ASSIGNERS, assigner)
        self.discovery_loss = build_loss(discovery_loss)
        self.temperature, self.max_temperature = temperature, max_temperature
        self.uncertainty_views, self.hardening_threshold = uncertainty_views, hardening_threshold
        self.mixup_alpha, self.weight_shrink = mixup_alpha, weight_shrink
        num_rows = task.num_labelled + task.num_unlabelled
        self.register_buffer("temperatures", torch.full((num_rows,), temperature))

    def loss(self, batch: Batch) -> Terms:
        views = self.stack_views(batch)
        with torch.no_grad():
            logits = self.network.head(self.network(views[len(batch.labels) :]))
            targets = self.class_targets(batch, logits)
        mixed = self.encode_mixed(batch, views)
        logits = self.network.head(mixed.features) / mixed.temperatures
        return {"loss_discovery": self.discovery_loss(logits, mixed.targets(targets))}

    def class_targets(self, batch: Batch, unlabelled_logits: Tensor) -> Tensor:
        """Return the stacked views' targets [Bl+2Bu,K], given both views' logits [2Bu,K]."""
        first, second = unlabelled_logits.chunk(2)
        swapped = torch.cat([self.assigner(second), self.assigner(first)])
        self.record_pseudo_labels(batch, swapped.unflatten(0, (2, -1)).sum(0).argmax(1))
        sure = (swapped[:, self.task.num_known :] >= self.hardening_threshold).any(1, keepdim=True)
        given = one_hot(batch.labels, self.task.num_classes).float()
        return torch.cat([given, torch.where(sure, make_hard(swapped), swapped)])

    def encode_mixed(self, batch: Batch, views: Tensor) -> Mixed:
        weight = draw_mixing_weight(self.mixup_alpha)
        partners = torch.randperm(len(views), device=views.device)
        views = mix(views, partners, weight)
        if views.ndim == 4 and len(views) >= 6:
            # Three interleaved chunks, so batch norm sees the batch size of the published recipe.
            order = (torch.arange(len(views), device=views.device) % 3).argsort(stable=True)
            chunks = views[order].tensor_split(3)
            features = torch.cat([self.network(chunk) for chunk in chunks])[order.argsort()]
        else:
            features = self.network(views)
        temperatures = self.temperatures[torch.cat([batch.ids, batch.ids[len(batch.labels) :]])]
        return Mixed(features, mix(temperatures[:, None], partners, weight), partners, weight)

    @torch.no_grad()
    def after_step(self) -> None:
        super().after_step()
        if self.weight_shrink:
            weights = [weight for weight in self.network.parameters() if weight.requires_grad]
            torch._foreach_mul_(tuple(weights), 1 - self.weight_shrink)

    def end_epoch(self, data: TrainingData) -> None:
        if self.uncertainty_views < 2:
            return
        first = self.task.num_labelled
        spread = self.sweep(self.augmenter.source(data.inputs), self._uncertainty, first)["spread"]
        relative = spread / spread.max().clamp_min(1e-12)
        self.temperatures[first:] = relative.clamp(self.temperature, self.max_temperature)

    def _uncertainty(self, inputs: Tensor, ids: Tensor) -> Outputs:
        """Return how much the likeliest class's probability varies over views, [B]."""
        views = (self.augmenter.weak(inputs, ids) for _ in range(self.uncertainty_views))
        probabilities = torch.stack([self.logits(self.averaged(view)).softmax(1) for view in views])
        likeliest = probabilities.mean(0).argmax(1, keepdim=True)
        return {"spread": probabilities.std(0).gather(1, likeliest)[:, 0]}
