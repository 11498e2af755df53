"""MixMatch (Berthelot et al., NeurIPS 2019)."""

import torch
from torch.nn.functional import normalize, one_hot

from owcd.algorithms.base import Terms
from owcd.algorithms.self_training import SelfTraining
from owcd.models.losses import build_loss
from owcd.ops.mixup import draw_mixing_weight, mix
from owcd.registry import ASSIGNERS, MODELS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class MixMatch(SelfTraining):
    """Mixup over labelled rows and over unlabelled ones with sharpened guesses."""

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        assigner: Config,
        supervised_loss: Config | None,
        consistency_loss: Config | None,
        neck: Config | None = None,
        sharpening_temperature: float = 0.5,
        mixup_alpha: float = 0.75,
        ema_momentum: float = 0.999,
        reselect_epochs: int = 10,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head, ema_momentum, reselect_epochs)
        self.assigner = self.build(ASSIGNERS, assigner)
        self.supervised_loss = build_loss(supervised_loss)
        self.consistency_loss = build_loss(consistency_loss)
        self.sharpening_temperature, self.mixup_alpha = sharpening_temperature, mixup_alpha

    def loss(self, batch: Batch) -> Terms:
        split = len(batch.labels)
        views = self.stack_views(batch)
        with torch.no_grad():
            q = self.assigner(self.network.head(self.network(views[split:])))
            mean = q.unflatten(0, (2, -1)).mean(0)
            guess = normalize(mean ** (1 / self.sharpening_temperature), p=1)
        self.record_pseudo_labels(batch, guess.argmax(1))
        targets = torch.cat([one_hot(batch.labels, self.task.num_classes).float(), guess, guess])

        # Folded, so that a mixed row stays nearer to its own kind, labelled or not.
        weight = draw_mixing_weight(self.mixup_alpha, folded=True)
        partners = torch.randperm(len(views), device=views.device)
        logits = self.network.head(self.network(mix(views, partners, weight)))
        targets = mix(targets, partners, weight)
        return {
            "loss_supervised": self.supervised_loss(logits[:split], targets[:split]),
            "loss_consistency": self.clock.weight(0, self.clock.max_epochs)
            * self.consistency_loss(logits[split:], targets[split:]),
        }
