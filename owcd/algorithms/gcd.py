"""GCD: Generalized Category Discovery (Vaze et al., CVPR 2022)."""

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
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, projector, True, restarts)
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)

    def loss(self, batch: Batch) -> Terms:
        split = len(batch.labels)
        first, second = self.network.project(self.network(self.two_views(batch))).chunk(2)
        return {
            "loss_self_contrastive": self.self_contrastive_loss(first, second),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                first[:split], second[:split], batch.labels
            ),
        }
