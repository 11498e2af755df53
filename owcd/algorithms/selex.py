"""SelEx: Self-Expertise in Fine-Grained GCD (Rastegar et al., ECCV 2024), as fixed in 2026."""

import math

import torch
from torch import Tensor

from owcd.algorithms.base import Terms
from owcd.algorithms.kmeans import ClusteringAlgorithm
from owcd.algorithms.predictor import Outputs
from owcd.models.losses import build_loss
from owcd.models.selectors import rank_in_class
from owcd.ops.distributed import from_first_process
from owcd.ops.kmeans import (
    class_means,
    class_sums,
    draw_seed,
    nearest_centre,
    plain_kmeans,
    seed_centres,
    semi_supervised_kmeans,
)
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task, TrainingData

KMEANS_ROUNDS = 10  # with the limit on sizes, and as many again without


@MODELS.register_module()
class SelEx(ClusteringAlgorithm):
    """Contrast by a hierarchy of pseudo-labels. Coarser levels get fewer of the coordinates.

    Args:
        expertise_loss: The contrast of all rows by one level's pseudo-labels.
        epochs_per_level: After so many epochs the next coarser level joins.
        equal_sizes: k-means starts with clusters of at most the mean size.
    """

    smoke_settings = dict(epochs_per_level=1, restarts=2)
    levels: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        expertise_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        epochs_per_level: int = 10,
        equal_sizes: bool = True,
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
        self.expertise_loss = build_loss(expertise_loss)
        self.epochs_per_level, self.equal_sizes = max(epochs_per_level, 1), equal_sizes
        self.sizes = level_sizes(task.num_known, task.num_classes - task.num_known)
        shape = (len(self.sizes), task.num_labelled + task.num_unlabelled)
        self.register_buffer("levels", torch.zeros(shape, dtype=torch.long))

    def prepare_epoch(self, data: TrainingData) -> None:
        def embed(rows: Tensor, ids: Tensor) -> Outputs:
            return {"z": self.network(self.augmenter.weak(rows, ids))}

        features = self.sweep(self.augmenter.source(data.inputs), embed)["z"]
        centres, clusters = self.kmeans(features, data.padded_labels(), restarts=1)
        coarser = [plain_kmeans(centres, size, restarts=3)[1][clusters] for size in self.sizes[1:]]
        self.levels.copy_(from_first_process(torch.stack([clusters, *coarser])))
        self.pseudo_labels.copy_(self.levels[0, len(data.labels) :])

    def loss(self, batch: Batch) -> Terms:
        step, split = self.encode_step(batch), len(batch.labels)
        first, second = self.network.projection_of(step.pooled, step.features).chunk(2)
        expertise: Tensor | float = 0.0
        in_use = min(1 + self.clock.epoch // self.epochs_per_level, len(self.levels))
        for level, labels in enumerate(self.levels[:in_use]):
            share = 0.5 ** (level + 1)
            width = max(int(share * first.shape[1]), 1)
            contrast = self.expertise_loss(first[:, :width], second[:, :width], labels[batch.ids])
            expertise = expertise + share * contrast
        return {
            "loss_self_contrastive": self.self_contrastive_loss(first, second),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                first[:split], second[:split], batch.labels
            ),
            "loss_expertise": expertise,
            **self.extra_terms(step),
        }

    def cluster(self, data: TrainingData, use_labels: bool = True, restarts: int = 10) -> Tensor:
        centres, _ = self.kmeans(self.embed_all(data.inputs), data.padded_labels(), restarts)
        return from_first_process(centres)

    @torch.no_grad()
    def kmeans(self, features: Tensor, labels: Tensor, restarts: int) -> tuple[Tensor, Tensor]:
        """Return the centres [K,D] and the clusters [N] of the tightest restart."""
        labels, count, found = labels.to(features.device), self.task.num_classes, []
        free, (sums, sizes) = features[labels < 0], class_sums(features, labels, count)
        room = math.ceil(len(features) / count) - sizes
        for _ in range(max(restarts, 1)):
            generator = torch.Generator().manual_seed(draw_seed())
            centres = seed_centres(free, sums, sizes, generator, self.seed_neighbours)
            for moves in range(KMEANS_ROUNDS):  # in which the known classes' centres stay put
                chosen = assign_with_room(free, centres, room, moves if self.equal_sizes else 0)
                moving = (sizes == 0) & (chosen.bincount(minlength=count) > 0)
                centres = torch.where(moving[:, None], class_means(free, chosen, count), centres)
            found.append(
                semi_supervised_kmeans(
                    features, labels, count, max_iters=KMEANS_ROUNDS, start=centres
                )
            )
        return min(found, key=lambda each: float((features - each[0][each[1]]).square().sum()))


def level_sizes(known: int, novel: int) -> list[int]:
    """Return each level's number of groups. Both counts halve until one known class is left."""
    sizes = [known + novel]
    while known > 1:
        known, novel = known // 2, max(novel // 2, 1)
        sizes.append(known + novel)
    return sizes


def assign_with_room(rows: Tensor, centres: Tensor, room: Tensor, moves: int) -> Tensor:
    """Give ``rows`` [N,D] their nearest centre [N], as far as its ``room`` [K] goes.

    In each of the ``moves``, an overfull cluster's farthest rows go to their nearest with room.
    """
    if not moves:
        return nearest_centre(rows, centres)[1]
    distances = torch.cdist(rows, centres)
    chosen = distances.argmin(1)
    for _ in range(moves):
        place, _ = rank_in_class(-distances.gather(1, chosen[:, None])[:, 0], chosen)
        is_surplus, is_full = place >= room[chosen], chosen.bincount(minlength=len(room)) >= room
        if is_full.all() or not is_surplus.any():
            break
        chosen[is_surplus] = distances[is_surplus].masked_fill(is_full, math.inf).argmin(1)
    return chosen
