"""ORCA: Open-World Semi-Supervised Learning (Cao, Brbic and Leskovec, ICLR 2022)."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from owcd.algorithms.base import Algorithm, Terms
from owcd.models.losses import build_loss
from owcd.ops.distributed import all_gather, gather_batch
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task, TrainingData


@MODELS.register_module()
class ORCA(Algorithm):
    """Pairs of like rows share a class, while a margin holds the known classes back."""

    uncertainty: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        supervised_loss: Config | None,
        pair_loss: Config | None,
        entropy_loss: Config | None,
        neck: Config | None = None,
        max_uncertainty: float = 0.5,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head)
        self.supervised_loss = build_loss(supervised_loss)
        self.pair_loss = build_loss(pair_loss)
        self.entropy_loss = build_loss(entropy_loss)
        self.max_uncertainty = max_uncertainty
        self.register_buffer("uncertainty", torch.tensor(max_uncertainty))

    def loss(self, batch: Batch) -> Terms:
        split = len(batch.labels)
        features = self.network(self.two_views(batch))
        first, second = self.network.head(features).chunk(2)
        self.record_pseudo_labels(batch, first[split:].argmax(1))
        rows, labels = [first, second, features[: len(first)].detach()], batch.labels
        if self.global_batch:
            rows, labels = [gather_batch(each, split) for each in rows], all_gather(labels)
        anchors, candidates, neighbourhood = rows
        partners = find_partners(neighbourhood, labels)
        # Added to the true class, the margin makes labelled rows look easier than they are.
        margin = self.uncertainty * one_hot(batch.labels, self.task.num_classes)
        return {
            "loss_supervised": self.supervised_loss(first[:split] + margin, batch.labels),
            "loss_pair": self.pair_loss(anchors, candidates.index_select(0, partners)),
            "loss_entropy": self.entropy_loss(first),
        }

    def start(self, data: TrainingData) -> None:
        self.end_epoch(data)

    def end_epoch(self, data: TrainingData) -> None:
        probabilities = self.infer_all(data.inputs, self.task.num_labelled)["probabilities"]
        self.uncertainty.copy_((1 - probabilities.amax(1).mean()).clamp_max(self.max_uncertainty))


def find_partners(features: Tensor, labels: Tensor) -> Tensor:
    """Return a partner [B] for each of ``features`` [B,D], the first of which have ``labels``.

    A labelled row gets a random other row of its class, or else itself. An unlabelled row gets
    its nearest other row.
    """
    classmates = (labels[:, None] == labels).float()
    lottery = (classmates * (1 + torch.rand_like(classmates))).fill_diagonal_(0.5)
    similarity = (features @ features.T).fill_diagonal_(-2)
    nearest = similarity[len(labels) :].argmax(1)
    return torch.cat([lottery.argmax(1), nearest]) if len(labels) else nearest
