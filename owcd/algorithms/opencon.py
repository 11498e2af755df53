"""OpenCon: Open-world Contrastive Learning (Sun and Li, TMLR 2023)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.base import Algorithm, Terms
from owcd.models.centres import move_centres
from owcd.models.losses import build_loss
from owcd.models.priors import BalancedPrior
from owcd.ops.distributed import all_gather
from owcd.registry import MODELS
from owcd.structures import UNLABELLED, Batch, Config, Task


@MODELS.register_module()
class OpenCon(Algorithm):
    """Three contrastive losses, and prototypes that follow their rows by a moving average.

    Args:
        novelty_quantile: Unlabelled rows less "known" than this share of the labelled ones form
            the novel set.
    """

    smoke_settings = dict(ramp_epochs=1)
    centres: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        novel_contrastive_loss: Config | None,
        entropy_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        ramp_epochs: int = 100,
        novelty_quantile: float = 0.3,
        prototype_momentum: float = 0.9,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, projector=projector)
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.novel_contrastive_loss = build_loss(novel_contrastive_loss)
        self.entropy_loss = build_loss(entropy_loss)
        self.prior = BalancedPrior(task)
        self.ramp_epochs, self.novelty_quantile = ramp_epochs, novelty_quantile
        self.prototype_momentum = prototype_momentum
        centres = normalize(torch.randn(task.num_classes, self.network.projection_width))
        self.register_buffer("centres", centres)

    @property
    def prototypes(self) -> Tensor:
        return self.centres

    def embed(self, inputs: Tensor) -> Tensor:
        return self.network.encode(self.augmenter.plain(inputs)).projections

    def infer(self, inputs: Tensor) -> dict[str, Tensor]:
        features = self.embed(inputs)
        probabilities = (self.logits(features) / self.prediction_temperature).softmax(1)
        return {"probabilities": probabilities, "features": features}

    def start_from(self, centres: Tensor) -> None:
        self.centres.copy_(centres)

    def loss(self, batch: Batch) -> Terms:
        split = len(batch.labels)
        first, second = self.network.encode(self.two_views(batch)).projections.chunk(2)
        logits = first @ self.centres.clone().T  # a copy, as the centres move before backward
        pseudo_labels = logits[split:].argmax(1)
        self.record_pseudo_labels(batch, pseudo_labels)
        novel = self._novel_set(logits.detach(), split)
        movers = pseudo_labels.where(pseudo_labels >= self.task.num_known, UNLABELLED)
        self._move_prototypes(first.detach(), torch.cat([batch.labels, movers]))
        return {
            "loss_self_contrastive": self.self_contrastive_loss(first[split:], second[split:]),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                first[:split], second[:split], batch.labels
            ),
            "loss_novel_contrastive": self.clock.weight(0, self.ramp_epochs)
            * self.novel_contrastive_loss(first[split:], second[split:], pseudo_labels, novel),
            "loss_entropy": self.entropy_loss(logits[split:], self.prior.shares),
        }

    def _novel_set(self, logits: Tensor, split: int) -> Tensor:
        """Return which unlabelled rows [Bu] look novel, given the batch's ``logits`` [B,K]."""
        if not split or self.task.num_classes < 2:
            return logits.new_ones(len(logits) - split, dtype=torch.bool)
        standard = (logits - logits.mean(1, keepdim=True)) / logits.std(1, keepdim=True)
        knownness = standard[:, : self.task.num_known].amax(1)
        return knownness[split:] < all_gather(knownness[:split]).quantile(self.novelty_quantile)

    def _move_prototypes(self, features: Tensor, labels: Tensor) -> None:
        move_centres(self.centres, features, labels, self.prototype_momentum)
