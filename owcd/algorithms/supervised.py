"""Cross-entropy on the given labels alone: the prelude of UNO, RankStats and DTC."""

import torch
from torch import Tensor

from owcd.algorithms.base import Terms, for_known_classes
from owcd.algorithms.kmeans import ClusteringAlgorithm
from owcd.models.losses import build_loss
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class Supervised(ClusteringAlgorithm):
    """Its head knows the known classes only, so by itself it predicts by k-means."""

    needs_cosine_head = False
    smoke_settings = dict(restarts=2)

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        supervised_loss: Config,
        neck: Config | None = None,
        restarts: int = 10,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=neck,
            projector=None,
            semi_supervised=True,
            restarts=restarts,
            head=for_known_classes(head, task),
        )
        self.supervised_loss = build_loss(supervised_loss)

    def loss(self, batch: Batch) -> Terms:
        views = self.augmenter.weak(batch.inputs, batch.ids)
        logits = self.network.head.classify(self.network.represent(views))
        return {"loss_supervised": self.supervised_loss(logits[: len(batch.labels)], batch.labels)}

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        return torch.softmax(self.logits(features) / self.prediction_temperature, dim=1)
