"""SimCLR (Chen et al., ICML 2020): pre-training, and with k-means a baseline."""

from owcd.algorithms.base import Terms
from owcd.algorithms.kmeans import ClusteringAlgorithm
from owcd.models.losses import build_loss
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class SimCLR(ClusteringAlgorithm):
    """Training reads no label, so its weights serve any split of the same images."""

    projects_backbone_output = True

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        projector: Config,
        self_contrastive_loss: Config,
        restarts: int = 10,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=None,
            projector=projector,
            semi_supervised=False,
            restarts=restarts,
        )
        self.self_contrastive_loss = build_loss(self_contrastive_loss)

    def loss(self, batch: Batch) -> Terms:
        first, second = self.network.encode(self.two_views(batch)).projections.chunk(2)
        return {"loss_self_contrastive": self.self_contrastive_loss(first, second)}
