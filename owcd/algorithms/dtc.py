"""DTC: Learning to Discover Novel Visual Categories via Deep Transfer Clustering (Han, Vedaldi and
Zisserman, ICCV 2019), in its form with two views, on the whole unlabelled set."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.base import Terms
from owcd.algorithms.matched import MatchedAlgorithm
from owcd.algorithms.predictor import Outputs
from owcd.errors import OwcdError
from owcd.models import StudentHead
from owcd.models.losses import build_loss
from owcd.ops.distributed import from_first_process
from owcd.ops.kmeans import plain_kmeans
from owcd.ops.pca import principal_directions
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task, TrainingData


@MODELS.register_module()
class DTC(MatchedAlgorithm):
    """The k-means clusters of a supervised network's features are sharpened, step by step.

    Args:
        warmup_epochs: In which the head learns the first targets, which stay as they are.
        refresh_epochs: How often the targets are made anew after that.
        ramp_epochs: Over which the consistency loss comes in after the warm-up.
        feature_scale: The principal components are multiplied by it. The kernel has a fixed
            width, so short features would give almost uniform targets.
        start_from_components: The head's linear map starts as those components. In the release it
            starts at random, and the warm-up fits it.
    """

    smoke_settings = dict(warmup_epochs=1, refresh_epochs=1, ramp_epochs=1, restarts=2)
    targets: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        cluster_loss: Config | None,
        consistency_loss: Config | None,
        neck: Config | None = None,
        warmup_epochs: int = 10,
        refresh_epochs: int = 5,
        ramp_epochs: int = 5,
        restarts: int = 20,
        feature_scale: float = 1.0,
        start_from_components: bool = False,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head)
        if not isinstance(self.network.head, StudentHead):
            raise OwcdError("DTC needs a StudentHead, whose centres it places by k-means.")
        self.cluster_loss = build_loss(cluster_loss)
        self.consistency_loss = build_loss(consistency_loss)
        self.warmup_epochs, self.refresh_epochs = warmup_epochs, max(refresh_epochs, 1)
        self.ramp_epochs, self.restarts, self.feature_scale = ramp_epochs, restarts, feature_scale
        self.start_from_components = start_from_components
        shape = (task.num_unlabelled, task.num_classes)
        self.register_buffer("targets", torch.full(shape, 1 / task.num_classes))

    def _represent_unlabelled(self, data: TrainingData) -> Tensor:
        def measure(rows: Tensor, _ids: Tensor) -> Outputs:
            return {"features": self.network.represent(self.augmenter.plain(rows))}

        return self.sweep(data.inputs, measure, self.task.num_labelled)["features"]

    @torch.no_grad()
    def start(self, data: TrainingData) -> None:
        head, count = self.network.head, self.task.num_classes
        assert isinstance(head, StudentHead)
        features = self._represent_unlabelled(data)
        directions = self.feature_scale * principal_directions(features, count)
        points = (features - features.mean(0)) @ directions.T
        if self.start_from_components:
            head.linear.weight.copy_(directions)
            head.linear.bias.copy_(-directions @ features.mean(0))
        head.centres.copy_(from_first_process(plain_kmeans(points, count, self.restarts)[0]))
        self._aim_at(head.compare(points))

    @torch.no_grad()
    def prepare_epoch(self, data: TrainingData) -> None:
        # As released: when the warm-up ends, one epoch later, and at intervals from then on.
        since = self.clock.epoch - self.warmup_epochs
        if (
            self.clock.epoch
            and since >= 0
            and (since == 0 or (since - 1) % self.refresh_epochs == 0)
        ):
            self._aim_at(self.network.head(self._represent_unlabelled(data)))

    def _aim_at(self, logits: Tensor) -> None:
        """Square the probabilities of all unlabelled rows [Nu,K], and even out the clusters."""
        probabilities = logits.softmax(1)
        self.targets.copy_(normalize(probabilities.square() / probabilities.sum(0), p=1))
        self.pseudo_labels.copy_(self.targets.argmax(1))

    def loss(self, batch: Batch) -> Terms:
        split, targets = len(batch.labels), self.targets[self.unlabelled_ids(batch)]
        unlabelled = Batch(batch.inputs[split:], batch.ids[split:], batch.labels[:0])
        if self.clock.epoch < self.warmup_epochs:
            view = self.augmenter.weak(unlabelled.inputs, unlabelled.ids)
            logits = self.network.head(self.network.represent(view))
            return {"loss_cluster": self.cluster_loss(logits, targets)}
        logits = self.network.head(self.network.represent(self.two_views(unlabelled)))
        first, second = logits.chunk(2)
        ramp = self.clock.smooth_ramp(self.ramp_epochs, start=self.warmup_epochs)
        return {
            "loss_cluster": self.cluster_loss(first, targets),
            "loss_consistency": ramp * self.consistency_loss(first, second.softmax(1)),
        }
