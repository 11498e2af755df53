"""Methods that cluster without regard to the known classes, and find those afterwards."""

import torch
from torch import Tensor

from owcd.algorithms.base import Algorithm
from owcd.datasets.split import take
from owcd.models import Head
from owcd.ops.matching import known_first
from owcd.structures import Config, Task, TrainingData


class MatchedAlgorithm(Algorithm):
    """The clusters of `cluster_head` are matched to the known classes on the labelled rows."""

    needs_cosine_head = False
    order: Tensor

    def __init__(
        self, task: Task, augmenter: Config, backbone: Config, neck: Config | None, head: Config
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head)
        self.register_buffer("order", torch.arange(task.num_classes))

    @property
    def cluster_head(self) -> Head:
        return self.network.head

    @property
    def prototypes(self) -> Tensor:
        return self.cluster_head.prototypes[self.order]

    @property
    def predicted_by(self) -> str:
        return f"{type(self.cluster_head).__name__}, matched on the labelled rows"

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        return self.cluster_head.classify(self.network.neck(pooled)).softmax(1)[:, self.order]

    def prepare_prediction(self, data: TrainingData) -> None:
        if len(data.labels):
            labelled = take(data.inputs, torch.arange(len(data.labels)))
            clusters = self.order[self.infer_all(labelled)["probabilities"].argmax(1)]
            self.order.copy_(known_first(data.labels, clusters, data.num_known, len(self.order)))
