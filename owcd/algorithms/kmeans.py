"""k-means on the backbone's features: the baseline, and how methods without a head predict."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from owcd.algorithms.base import Algorithm
from owcd.ops.pooling import class_sums
from owcd.registry import MODELS
from owcd.structures import Config, Task, TrainingData


def centre_logits(features: Tensor, centres: Tensor) -> Tensor:
    """Return minus half the squared distances [B,K], but for a term that all centres share."""
    return features @ centres.T - centres.square().sum(1) / 2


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
        raw_projection: bool = False,
    ) -> None:
        super().__init__(
            task, augmenter, backbone, neck, projector=projector, raw_projection=raw_projection
        )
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
            self.centres.copy_(self.centres[self._known_first(data)])

    def _known_first(self, data: TrainingData) -> list[int]:
        """Order the clusters so that the first ones are those that best fit the known classes."""
        nearest = self.infer_all(data.inputs)["probabilities"][: len(data.labels)].argmax(1).cpu()
        members = torch.eye(self.task.num_classes)[nearest]
        votes = class_sums(members, data.labels, self.task.num_known)
        known = linear_sum_assignment(votes, maximize=True)[1].tolist()
        return known + [cluster for cluster in range(len(self.centres)) if cluster not in known]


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
