"""CMS: Contrastive Mean-Shift Learning for GCD (Choi, Kang and Cho, CVPR 2024)."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from owcd.algorithms.base import Terms
from owcd.algorithms.kmeans import ClusteringAlgorithm
from owcd.algorithms.predictor import Outputs
from owcd.errors import OwcdError
from owcd.models.losses import build_loss
from owcd.ops.distributed import from_first_process
from owcd.ops.kmeans import class_means
from owcd.ops.matching import known_first, matched_hits
from owcd.ops.neighbours import nearest_neighbours
from owcd.ops.pooling import largest_in_rows
from owcd.ops.ward import ward_clusters
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task, TrainingData

ROUNDS_WITHOUT_GAIN = 2
ROWS_PER_SEARCH = 256


@MODELS.register_module()
class CMS(ClusteringAlgorithm):
    """Contrast projections after a step of mean shift. Then go on shifting, and cut a Ward tree.

    Args:
        shift: How far a step goes towards the mean of a row's ``num_neighbours`` nearest.
        max_rounds: Of mean shift before prediction. The labelled rows say when to stop.
        tree_rows: The most rows of a tree, whose memory grows with their square.
    """

    smoke_settings = dict(max_rounds=2)
    bank: Tensor
    projections: Tensor
    clusters: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        num_neighbours: int = 8,
        shift: float = 0.5,
        max_rounds: int = 20,
        tree_rows: int = 20_000,
    ) -> None:
        super().__init__(
            task, augmenter, backbone, neck, projector, semi_supervised=False, restarts=1
        )
        if min(num_neighbours, max_rounds) < 1 or tree_rows < task.num_classes:
            raise OwcdError("CMS needs a neighbour, a round, and tree_rows for all of the classes.")
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.num_neighbours, self.shift = num_neighbours, shift
        self.max_rounds, self.tree_rows = max_rounds, tree_rows
        num_rows, width = task.num_labelled + task.num_unlabelled, self.network.projection_width
        # Each epoch fills the bank anew, so no checkpoint needs it.
        self.register_buffer("bank", torch.zeros(2 * num_rows, width), persistent=False)
        self.register_buffer("projections", torch.zeros(num_rows, width))
        self.register_buffer("clusters", torch.zeros(num_rows, dtype=torch.long))

    def prepare_epoch(self, data: TrainingData) -> None:
        def project(rows: Tensor, ids: Tensor) -> Outputs:
            views = self.augmenter.weak(rows, ids), self.augmenter.strong(rows, ids)
            return {"z": torch.stack([self.network.encode(each).projections for each in views], 1)}

        self.bank.copy_(self.sweep(self.augmenter.source(data.inputs), project)["z"].flatten(0, 1))

    def loss(self, batch: Batch) -> Terms:
        step, split = self.encode_step(batch), len(batch.labels)
        projections = self.network.projection_of(step.pooled, step.features)
        # The nearest entry is taken for the view itself.
        count = min(self.num_neighbours + 1, len(self.bank))
        nearest = largest_in_rows(projections.detach() @ self.bank.T, count)[1][:, 1:]
        shifted = projections.lerp(self.bank[nearest].mean(1), self.shift)
        shifted = shifted / shifted.detach().norm(dim=1, keepdim=True).clamp_min(1e-12)
        first, second = projections.chunk(2)
        return {
            "loss_self_contrastive": self.self_contrastive_loss(*shifted.chunk(2)),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                first[:split], second[:split], batch.labels
            ),
            **self.extra_terms(step),
        }

    def prepare_prediction(self, data: TrainingData) -> None:
        def encode(rows: Tensor, _ids: Tensor) -> Outputs:
            return self.network.encode(self.augmenter.plain(rows))._asdict()

        encoded, count = self.sweep(data.inputs, encode), self.task.num_classes
        clusters = from_first_process(self.shift_and_cut(encoded["projections"], data.labels))
        order = known_first(data.labels, clusters[: len(data.labels)], data.num_known, count)
        self.projections.copy_(encoded["projections"])
        self.clusters.copy_(order.argsort()[clusters])
        self.centres.copy_(class_means(encoded["features"], self.clusters, count))

    def shift_and_cut(self, points: Tensor, labels: Tensor) -> Tensor:
        """Return the clusters [N] of the round that best fits the first rows' ``labels`` [Nl]."""
        best_hits, stale = -1, 0
        for _ in range(self.max_rounds):
            clusters = ward_clusters(points, self.task.num_classes, self.tree_rows)
            hits = matched_hits(labels.cpu().numpy(), clusters[: len(labels)].cpu().numpy()).sum()
            stale = 0 if hits > best_hits else stale + 1
            if hits >= best_hits:
                best_hits, best = hits, clusters
            if stale == ROUNDS_WITHOUT_GAIN:
                break
            means = embedding_bag(nearest_neighbours(points, self.num_neighbours), points)
            points = normalize(points.lerp(means, self.shift))
        return best

    @property
    def predicted_by(self) -> str:
        return "mean shift and Ward's clustering"

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        """Score each cluster by its nearest training row, so that those rows keep their own."""
        logits = []
        for rows in self.network.projection_of(pooled, features).split(ROWS_PER_SEARCH):
            cosines = rows @ self.projections.T
            nearest = cosines.new_full((len(rows), self.task.num_classes), -1.0)
            logits.append(
                nearest.scatter_reduce(1, self.clusters.expand_as(cosines), cosines, "amax")
            )
        return (torch.cat(logits) / self.prediction_temperature).softmax(1)
