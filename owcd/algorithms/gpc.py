"""GPC: Learning Semi-supervised Gaussian Mixture Models for Generalized Category Discovery (Zhao,
Wen and Han, ICCV 2023)."""

import torch
from torch import Tensor

from owcd.algorithms.base import Terms
from owcd.algorithms.gcd import GCD
from owcd.models.centres import Clusters
from owcd.models.losses import build_loss
from owcd.ops.distributed import from_first_process
from owcd.ops.evidence import GaussianEvidence
from owcd.ops.kmeans import class_means, draw_seed, plain_kmeans, semi_supervised_kmeans
from owcd.ops.pca import principal_directions
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task, TrainingData

SMALLEST_HALF = 6  # rows, of a cluster that is split
FAR_AWAY = 100.0  # where a centre that is not in use lies


@MODELS.register_module()
class GPC(GCD):
    """GCD, whose features are also drawn to clusters that split and merge between epochs.

    Args:
        warmup_epochs: Without clusters.
        estimate_count: Start from half as many clusters again as there are known classes, and
            predict with as many as training ends with. ``num_classes`` then only caps the count.
            Otherwise it is the given count, below which no merge goes.
        components: The principal components on which splits and merges are judged; None for all.
        prior_scale: Of the scatter that a cluster is expected to have.
        chance: With which a split or a merge is made although the evidence is against it.
    """

    smoke_settings = dict(restarts=2, warmup_epochs=1)
    temperatures: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        prototype_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        restarts: int = 10,
        seed_neighbours: int = 1,
        warmup_epochs: int = 1,
        estimate_count: bool = False,
        components: int | None = None,
        prior_scale: float = 0.005,
        chance: float = 0.1,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            self_contrastive_loss=self_contrastive_loss,
            supervised_contrastive_loss=supervised_contrastive_loss,
            neck=neck,
            projector=projector,
            restarts=restarts,
            seed_neighbours=seed_neighbours,
        )
        self.prototype_loss = build_loss(prototype_loss)
        self.warmup_epochs, self.estimate_count = warmup_epochs, estimate_count
        self.components, self.prior_scale, self.chance = components, prior_scale, chance
        capacity = task.num_classes if estimate_count else 2 * task.num_classes
        rows = task.num_labelled + task.num_unlabelled
        self.clusters = Clusters(capacity, self.network.width, rows)
        self.register_buffer("temperatures", torch.ones(capacity))

    def loss(self, batch: Batch) -> Terms:
        _, features, projections = self.network.encode(self.two_views(batch))
        terms = self.contrast(projections, batch.labels)
        if self.clock.epoch >= self.warmup_epochs:
            logits = self.clusters.cosines(features) / self.temperatures
            members = self.clusters.members[batch.ids].clamp_min(0)
            self.record_pseudo_labels(batch, members[len(batch.labels) :])
            terms["loss_prototype"] = self.prototype_loss(logits, members.repeat(2))
            terms["clusters"] = self.clusters.count.clone()
        return terms

    def prepare_epoch(self, data: TrainingData) -> None:
        if self.clock.epoch < self.warmup_epochs:
            return
        features, labels = self.embed_all(data.inputs), data.padded_labels()
        members = self._split_and_merge(features, self._kmeans(features, labels)[1])
        # Unlabelled rows go to the nearest of the new centres.
        centres = class_means(features, members, int(members.max()) + 1)
        _, members = semi_supervised_kmeans(
            features, labels, len(centres), max_iters=1, start=centres
        )
        self.clusters.assign(features, self._renumbered(members))
        own = concentrations(features, self.clusters.members)
        self.temperatures.fill_(1)[: len(own)] = own

    def _kmeans(self, features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Go on from the last epoch's clusters, whose rows have moved since."""
        if count := int(self.clusters.count):
            start = class_means(features, self.clusters.members, count)
            return semi_supervised_kmeans(features, labels, count, start=start)
        count = self.task.num_classes
        if self.estimate_count:
            count = min(max(round(1.5 * self.task.num_known), self.task.num_known + 1), count)
        return semi_supervised_kmeans(
            features, labels, count, draw_seed(), restarts=3, seed_neighbours=self.seed_neighbours
        )

    def _split_and_merge(self, features: Tensor, members: Tensor) -> Tensor:
        """Return ``members`` [N] after one round, which spares the known classes' clusters."""
        if self.components is not None:
            width = min(self.components, features.shape[1])
            features = features @ principal_directions(features, width).T
        evidence = GaussianEvidence(features.mean(0), scale=self.prior_scale)
        members = self._renumbered(members)
        unsplit = self._split(features, members, evidence)
        self._merge(features, members, evidence, unsplit)
        return self._renumbered(members)

    def _split(self, features: Tensor, members: Tensor, evidence: GaussianEvidence) -> list[int]:
        """Offer each novel cluster its 2-means halves, and return those that stay whole."""
        count, unsplit = int(members.max()) + 1, []
        for cluster in range(self.task.num_known, count):
            rows = (members == cluster).nonzero()[:, 0]
            halves = plain_kmeans(features[rows], 2, restarts=1)[1].bool()
            first, second = rows[halves], rows[~halves]
            if (
                min(len(first), len(second)) >= SMALLEST_HALF
                and count < self.clusters.capacity
                and self._accepts(evidence.gain_of_parting(features[first], features[second]))
            ):
                members[second], count = count, count + 1
            else:
                unsplit.append(cluster)
        return unsplit

    def _merge(
        self, features: Tensor, members: Tensor, evidence: GaussianEvidence, clusters: list[int]
    ) -> None:
        """Offer each of ``clusters`` its nearest other one, the best founded merges first."""
        count = int(members.max()) + 1
        centres = class_means(features, members, count)[clusters]
        distances = torch.cdist(centres, centres).fill_diagonal_(torch.inf)
        gains = {
            (one, other): -evidence.gain_of_parting(
                features[members == one], features[members == other]
            )
            for one, row in zip(clusters, distances, strict=True)
            if (other := clusters[int(row.argmin())]) != one
        }
        least, merged = 0 if self.estimate_count else self.task.num_classes, set[int]()
        for (one, other), gain in sorted(gains.items(), key=lambda item: -item[1]):
            if count > least and not merged & {one, other} and self._accepts(gain):
                members[members == other], count = one, count - 1
                merged |= {one, other}

    def _accepts(self, gain: float) -> bool:
        return gain > 0 or float(torch.rand(())) < self.chance

    def _renumbered(self, members: Tensor) -> Tensor:
        """Close the gaps that empty clusters leave. The known classes keep their numbers."""
        known = torch.arange(self.task.num_known, device=members.device)
        return torch.cat([known, members]).unique(return_inverse=True)[1][len(known) :]

    def prepare_prediction(self, data: TrainingData) -> None:
        if not self.estimate_count:
            return super().prepare_prediction(data)
        found, _ = self._kmeans(self.embed_all(data.inputs), data.padded_labels())
        self.centres.fill_(FAR_AWAY)[: len(found)] = from_first_process(found)


def concentrations(features: Tensor, members: Tensor) -> Tensor:
    """Return a temperature [K] for each cluster: low for a tight or large one, and 1 on average."""
    sizes = members.bincount()
    distances = (features - class_means(features, members, len(sizes))[members]).norm(dim=1)
    spread = class_means(distances[:, None], members, len(sizes))[:, 0] / (sizes + 10).log()
    spread = torch.where(sizes > 1, spread, spread.max()).clamp_min(1e-6)
    spread = spread.clamp(spread.quantile(0.1), spread.quantile(0.9))
    return spread / spread.mean()
