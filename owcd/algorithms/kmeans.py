"""k-means on the backbone's features: the baseline, and how methods without a head predict."""

import torch
from torch import Tensor

from owcd.algorithms.base import Algorithm
from owcd.ops.kmeans import centre_logits
from owcd.ops.matching import known_first
from owcd.registry import MODELS
from owcd.structures import Config, Task, TrainingData


class ClusteringAlgorithm(Algorithm):
    """Predicts the nearest k-means centre.

    Args:
        seed_neighbours: A new centre starts at the mean of this many rows near the one drawn.
    """

    centres: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        neck: Config | None,
        projector: Config | None,
        semi_supervised: bool,
        restarts: int,
        seed_neighbours: int = 1,
        head: Config | None = None,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head, projector)
        self.seed_neighbours = seed_neighbours
        self.semi_supervised, self.restarts = semi_supervised, restarts
        self.register_buffer("centres", torch.zeros(task.num_classes, self.network.width))

    @property
    def prototypes(self) -> Tensor:
        return torch.nn.functional.normalize(self.centres)

    @property
    def predicted_by(self) -> str:
        return "semi-supervised k-means" if self.semi_supervised else "k-means"

    def logits(self, features: Tensor) -> Tensor:
        return centre_logits(features, self.centres)

    def prepare_prediction(self, data: TrainingData) -> None:
        self.centres.copy_(self.cluster(data, self.semi_supervised, self.restarts))
        if not self.semi_supervised and len(data.labels):
            labelled = self.infer_all(data.inputs)["probabilities"][: len(data.labels)]
            order = known_first(data.labels, labelled.argmax(1), data.num_known, len(self.centres))
            self.centres.copy_(self.centres[order])


@MODELS.register_module()
class KMeans(ClusteringAlgorithm):
    """Nothing is trained. ``semi_supervised`` keeps labelled rows in their classes."""

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        semi_supervised: bool = False,
        restarts: int = 10,
        seed_neighbours: int = 1,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=None,
            projector=None,
            semi_supervised=semi_supervised,
            restarts=restarts,
            seed_neighbours=seed_neighbours,
        )
        self.requires_grad_(False)
