"""FixMatch (Sohn et al., NeurIPS 2020) and UDA (Xie et al., NeurIPS 2020)."""

import torch
from torch.nn.functional import one_hot

from owcd.algorithms.base import Terms
from owcd.algorithms.self_training import SelfTraining
from owcd.models.losses import build_loss
from owcd.ops.mixup import draw_mixing_weight, mix
from owcd.registry import ASSIGNERS, MODELS, SELECTORS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class FixMatch(SelfTraining):
    """A strong view learns the weak view's prediction, where that is confident.

    Args:
        mixup_alpha: Of a mixup among the labelled rows; 0 for none.
    """

    hard_targets = True

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        assigner: Config,
        selector: Config,
        supervised_loss: Config | None,
        consistency_loss: Config | None,
        neck: Config | None = None,
        mixup_alpha: float = 0.0,
        ema_momentum: float = 0.999,
        reselect_epochs: int = 10,
        reject: bool = False,
    ) -> None:
        super().__init__(
            task, augmenter, backbone, neck, head, ema_momentum, reselect_epochs, reject
        )
        self.assigner = self.build(ASSIGNERS, assigner)
        self.selector = self.build(SELECTORS, selector)
        self.supervised_loss = build_loss(supervised_loss)
        self.consistency_loss = build_loss(consistency_loss)
        self.mixup_alpha = mixup_alpha

    def loss(self, batch: Batch) -> Terms:
        split, count = len(batch.labels), len(batch.ids)
        weak = self.augmenter.weak(batch.inputs, batch.ids)
        strong = self.augmenter.strong(batch.inputs[split:], batch.ids[split:])
        weight = draw_mixing_weight(self.mixup_alpha, folded=True)
        partners = torch.randperm(split, device=weak.device)
        views = torch.cat([mix(weak[:split], partners, weight), weak[split:], strong])
        labels = mix(one_hot(batch.labels, self.task.num_classes).float(), partners, weight)
        logits = self.network.head(self.network(views))

        q = self.assigner(logits[split:count])
        confidence, pseudo_labels = q.max(1)
        self.record_pseudo_labels(batch, pseudo_labels)
        selected = self.selector(confidence, pseudo_labels, self.clock.progress)
        targets = pseudo_labels if self.hard_targets else q
        # The mean is over all unlabelled rows, selected or not.
        consistency = selected.mean() * self.consistency_loss(logits[count:], targets, selected)
        return {
            "loss_supervised": self.supervised_loss(logits[:split], labels),
            "loss_consistency": consistency,
            "selected": selected.mean(),
        }


@MODELS.register_module()
class UDA(FixMatch):
    """FixMatch with soft targets, which its assigner's lower temperature sharpens."""

    hard_targets = False
