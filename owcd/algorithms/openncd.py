"""OpenNCD: Open-world Semi-supervised Novel Class Discovery (Liu et al., IJCAI 2023)."""

import dataclasses
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.base import Algorithm, Terms
from owcd.algorithms.orca import find_partners
from owcd.algorithms.predictor import Outputs
from owcd.errors import OwcdError
from owcd.models.groupers import LouvainGrouper
from owcd.models.losses import build_loss
from owcd.ops.distributed import from_first_process
from owcd.ops.kmeans import class_means, draw_seed, plain_kmeans
from owcd.ops.matching import known_first
from owcd.registry import GROUPERS, MODELS
from owcd.structures import Batch, Config, Task, TrainingData


@MODELS.register_module()
class OpenNCD(Algorithm):
    """There are more prototypes than classes. Those that share their rows are grouped into one.

    Args:
        neck: The projector, whose output the prototypes score.
        nearest_prototypes: A row belongs to so many prototypes when they are grouped.
        overlap_weight: Of shared rows in two prototypes' affinity. The rest is their cosine.
        warmup_epochs: In which each prototype is a group of its own.
        fixed_from_epoch: The groups are made anew before each epoch until this one.
        resolutions: To estimate the count, which ``num_classes`` then only caps: the first and
            the last resolution of a `LouvainGrouper`. The labels wait until the groups are fixed.
    """

    smoke_settings = dict(warmup_epochs=1, fixed_from_epoch=2)
    predicted_by = "the group of the nearest prototype"
    groups: Tensor
    classes: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        neck: Config | None,
        head: Config,
        grouper: Config,
        pair_loss: Config | None,
        group_loss: Config | None,
        supervised_loss: Config | None,
        entropy_loss: Config | None,
        prototypes_per_class: int = 5,
        nearest_prototypes: int = 3,
        overlap_weight: float = 1.0,
        warmup_epochs: int = 5,
        fixed_from_epoch: int = 70,
        resolutions: tuple[float, float] | None = None,
    ) -> None:
        if prototypes_per_class < 1 or nearest_prototypes < 1:
            raise OwcdError("prototypes_per_class and nearest_prototypes must be at least 1.")
        if fixed_from_epoch <= warmup_epochs:
            raise OwcdError(
                "fixed_from_epoch must come after warmup_epochs, or nothing is grouped."
            )
        count = prototypes_per_class * task.num_classes
        super().__init__(task, augmenter, backbone, neck, {**head, "num_classes": count})
        self.grouper = self.build(GROUPERS, grouper)
        if resolutions is not None and not isinstance(self.grouper, LouvainGrouper):
            raise OwcdError("'resolutions' needs model.grouper=LouvainGrouper.")
        self.pair_loss = build_loss(pair_loss)
        self.group_loss = build_loss(group_loss)
        self.supervised_loss = build_loss(supervised_loss)
        self.entropy_loss = build_loss(entropy_loss)
        self.nearest_prototypes, self.overlap_weight = (
            min(nearest_prototypes, count),
            overlap_weight,
        )
        self.warmup_epochs, self.fixed_from_epoch = warmup_epochs, fixed_from_epoch
        self.resolutions = resolutions
        # Each prototype's group in training, and its class in prediction (-1 before it has one).
        self.register_buffer("groups", torch.arange(count))
        self.register_buffer("classes", torch.full((count,), -1))

    def loss(self, batch: Batch) -> Terms:
        split, head = len(batch.labels), self.network.head
        features = self.network(self.two_views(batch))
        logits = head(features)
        first, second = logits.chunk(2)
        partners = find_partners(
            self.whole_batch(features[: len(first)].detach(), batch), self.whole_part(batch.labels)
        )
        partner_logits = self.whole_batch(second, batch).index_select(0, partners)

        # There are as many places for groups as prototypes, and the spare ones stay empty.
        probabilities = (logits / head.temperature).softmax(1)
        grouped = torch.zeros_like(probabilities).index_add(1, self.groups, probabilities)
        (one, other), (log_one, log_other) = grouped.chunk(2), (grouped + 1e-8).log().chunk(2)
        self.record_pseudo_labels(batch, one[split:].argmax(1))
        sizes = torch.zeros_like(first[0]).index_add_(0, self.groups, torch.ones_like(first[0]))
        equal_groups = normalize(1 / sizes[self.groups], p=1, dim=0)

        labels_from = self.warmup_epochs if self.resolutions is None else self.fixed_from_epoch
        supervised = self.supervised_loss(log_one[:split], batch.labels)
        return {
            "loss_pair": self.pair_loss(self.whole_batch(first, batch), partner_logits),
            "loss_group": (self.group_loss(log_one, other) + self.group_loss(log_other, one)) / 2,
            "loss_supervised": supervised if self.clock.epoch >= labels_from else 0.0,
            "loss_entropy": self.entropy_loss(first, equal_groups),
            "groups": sizes.count_nonzero(),
        }

    def prepare_epoch(self, data: TrainingData) -> None:
        if self.warmup_epochs <= self.clock.epoch < self.fixed_from_epoch:
            self.groups.copy_(self._group(data))
            self.classes.copy_(self.groups)

    def prepare_prediction(self, data: TrainingData) -> None:
        # Within the warm-up there are no groups yet, so some are made for prediction alone.
        if self.classes.min() < 0 or not torch.equal(self.classes, self.groups):
            self.classes.copy_(self._group(data))

    @torch.no_grad()
    def _group(self, data: TrainingData) -> Tensor:
        """Return each prototype's group [M], the known classes' groups first."""

        def measure(rows: Tensor, ids: Tensor) -> Outputs:
            cosines = self.network.head(self.network(self.augmenter.weak(rows, ids)))
            return {"nearest": cosines.topk(self.nearest_prototypes, dim=1).indices}

        nearest = self.sweep(self.augmenter.source(data.inputs), measure)["nearest"].cpu()
        prototypes = self.network.head.prototypes.cpu()
        affinity = torch.lerp(
            (1 + prototypes @ prototypes.T) / 2,
            overlaps(nearest, len(prototypes)),
            self.overlap_weight,
        )
        graph, seed = sparse.csr_array(affinity.clamp_min(0).double().numpy()), draw_seed()
        labelled, count = nearest[: len(data.labels), 0], self.task.num_classes

        def named(groups: np.ndarray) -> Tensor:
            found = _keep_largest(torch.from_numpy(groups).long(), affinity, count)
            return known_first(data.labels, found[labelled], data.num_known, count).argsort()[found]

        candidates = [named(grouper(graph, seed)) for grouper in self._groupers()]
        best = max(candidates, key=lambda groups: int((groups[labelled] == data.labels).sum()))
        return from_first_process(best.to(self.groups))

    def _groupers(self) -> list[Any]:
        """Return the one grouper, or one for each resolution that has been reached so far."""
        if self.resolutions is None:
            return [self.grouper]
        first, last = self.resolutions
        values = np.geomspace(first, last, self.fixed_from_epoch - self.warmup_epochs)
        reached = values[: max(self.clock.epoch - self.warmup_epochs, 0) + 1]
        return [dataclasses.replace(self.grouper, resolution=float(each)) for each in reached]

    @torch.no_grad()
    def start_from_kmeans(self, data: TrainingData) -> None:
        self.settle_neck(data)
        centres, _ = plain_kmeans(self.embed_all(data.inputs), len(self.groups), restarts=1)
        self.network.head.start_from(normalize(from_first_process(centres)))

    def logits(self, features: Tensor) -> Tensor:
        cosines = self.network.head(features)
        best = cosines.new_full((len(cosines), self.task.num_classes), -torch.inf)
        return best.scatter_reduce(1, self.classes.clamp_min(0).expand_as(cosines), cosines, "amax")

    @property
    def prototypes(self) -> Tensor:
        prototypes = self.network.head.prototypes
        return normalize(class_means(prototypes, self.classes, self.task.num_classes))


def overlaps(nearest: Tensor, count: int) -> Tensor:
    """Return the share [M,M] of the rarer one's rows that two prototypes have in common.

    ``nearest`` [N,k] holds each row's nearest prototypes.
    """
    pairs = (count * nearest[:, :, None] + nearest[:, None, :]).flatten()
    shared = pairs.bincount(minlength=count**2).view(count, count).float()
    sizes = shared.diagonal()
    return (shared / torch.minimum(sizes[:, None], sizes).clamp_min(1)).fill_diagonal_(0)


def _keep_largest(groups: Tensor, affinity: Tensor, count: int) -> Tensor:
    """Keep the ``count`` largest ``groups`` [M]. Other prototypes join their closest kept one."""
    places = groups.bincount().argsort(descending=True, stable=True).argsort()[groups]
    closest = affinity.masked_fill(places >= count, -1).argmax(1)
    return torch.where(places < count, places, places[closest])
