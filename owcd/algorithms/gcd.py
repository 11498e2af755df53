"""GCD: Generalized Category Discovery (Vaze et al., CVPR 2022)."""

from torch import Tensor

from owcd.algorithms.base import Terms
from owcd.algorithms.kmeans import ClusteringAlgorithm
from owcd.models.losses import build_loss
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class GCD(ClusteringAlgorithm):
    """Contrastive training, then semi-supervised k-means on the backbone's features."""

    smoke_settings = dict(restarts=2)

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        restarts: int = 10,
        seed_neighbours: int = 1,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=neck,
            projector=projector,
            semi_supervised=True,
            restarts=restarts,
            seed_neighbours=seed_neighbours,
        )
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)

    def loss(self, batch: Batch) -> Terms:
        step = self.encode_step(batch)
        projections = self.network.projection_of(step.pooled, step.features)
        return self.contrast(projections, batch.labels) | self.extra_terms(step)

    def contrast(self, projections: Tensor, labels: Tensor) -> Terms:
        """Return the terms for two views' ``projections`` [2B,P], the labelled rows first."""
        split, (first, second) = len(labels), projections.chunk(2)
        return {
            "loss_self_contrastive": self.self_contrastive_loss(first, second),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                first[:split], second[:split], labels
            ),
        }
