"""DCCL: Dynamic Conceptional Contrastive Learning for Generalized Category Discovery (Pu, Zhong and
Sebe, CVPR 2023)."""

import math

import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.base import Terms
from owcd.algorithms.gcd import GCD
from owcd.algorithms.predictor import Outputs
from owcd.models.centres import Clusters, move_centres
from owcd.models.losses import build_loss
from owcd.ops.distributed import world_size
from owcd.ops.kmeans import draw_seed
from owcd.ops.neighbours import nearest_neighbours
from owcd.registry import GROUPERS, MODELS
from owcd.structures import UNLABELLED, Batch, Config, Task, TrainingData

SMALLEST_CONCEPT = 5  # rows


@MODELS.register_module()
class DCCL(GCD):
    """GCD, whose features are also drawn to concepts: communities of their neighbour graph.

    Args:
        least_cosine: Of a link in that graph.
        concepts_per_batch: Each step draws a second batch of so many concepts. With 0, the concept
            loss takes the step's own rows.
        momentum: The share of a concept's centre that each of its rows leaves as it is.
        ramp_epochs: Over which the concept loss rises from a tenth of its weight.
        regroup_epochs: How often the concepts are found anew.
        max_concepts: Only so many of the largest are kept.
    """

    smoke_settings = dict(restarts=2, concepts_per_batch=2, rows_per_concept=3, ramp_epochs=2)

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        grouper: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        concept_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        restarts: int = 10,
        seed_neighbours: int = 1,
        num_neighbours: int = 14,
        least_cosine: float = 0.6,
        concepts_per_batch: int = 8,
        rows_per_concept: int = 16,
        momentum: float = 0.1,
        ramp_epochs: int = 100,
        regroup_epochs: int = 1,
        max_concepts: int = 4096,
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
        self.grouper = self.build(GROUPERS, grouper)
        self.concept_loss = build_loss(concept_loss)
        self.num_neighbours, self.least_cosine = num_neighbours, least_cosine
        self.concepts_per_batch, self.rows_per_concept = concepts_per_batch, rows_per_concept
        self.momentum, self.ramp_epochs = momentum, ramp_epochs
        self.regroup_epochs = max(regroup_epochs, 1)
        rows = task.num_labelled + task.num_unlabelled
        capacity = max(min(max_concepts, rows // SMALLEST_CONCEPT), 1)
        self.concepts = Clusters(capacity, self.network.width, rows)
        self.second_batch_size = 0  # of this epoch, in this process

    def loss(self, batch: Batch) -> Terms:
        size = len(batch.ids) - self.second_batch_size
        _, features, projections = self.network.encode(self.two_views(batch))
        own_projections = projections.unflatten(0, (2, -1))[:, :size].flatten(0, 1)
        terms = self.contrast(own_projections, batch.labels)

        first = size if self.second_batch_size else 0
        features = features.unflatten(0, (2, -1))[:, first:].flatten(0, 1)
        members = self.concepts.members[batch.ids[first:]].repeat(2)
        logits = self.concepts.cosines(features)
        weight = 0.1 + 0.9 * self.clock.weight(0, self.ramp_epochs - 1)
        concept = weight * self.concept_loss(logits, members.clamp_min(0), members != UNLABELLED)
        move_centres(self.concepts.centres, features.flip(0), members.flip(0), self.momentum)
        return {**terms, "loss_concept": concept, "concepts": self.concepts.count.clone()}

    def start(self, data: TrainingData) -> None:
        # A grouper whose package is missing says so now, and not after a pass over the data.
        self.grouper(sparse.csr_array(1 - torch.eye(2).numpy()), 0)

    def prepare_epoch(self, data: TrainingData) -> None:
        if self.clock.epoch % self.regroup_epochs:
            return

        def measure(rows: Tensor, _ids: Tensor) -> Outputs:
            return {"features": self.network.represent(self.augmenter.plain(rows))}

        features = self.sweep(data.inputs, measure)["features"]
        graph = neighbour_graph(
            normalize(features), data.padded_labels(), self.num_neighbours, self.least_cosine
        )
        groups = torch.from_numpy(self.grouper(graph, draw_seed())).long()
        sizes = groups.bincount()
        places = sizes.argsort(descending=True, stable=True).argsort()[groups]
        kept = (sizes[groups] >= SMALLEST_CONCEPT) & (places < self.concepts.capacity)
        self.concepts.assign(features, places.where(kept, UNLABELLED))
        self.pseudo_labels.copy_(self.concepts.members[self.task.num_labelled :])

    def extra_rows(self, steps: int) -> Tensor | None:
        count, members = int(self.concepts.count), self.concepts.members.cpu()
        share = math.ceil(self.concepts_per_batch / world_size()) if count else 0
        self.second_batch_size = share * self.rows_per_concept
        if not self.second_batch_size:
            return None
        # Rows in the order of their concepts, shuffled within each, those without one first.
        order = (members + torch.rand(len(members), dtype=torch.float64)).argsort()
        sizes = (members + 1).bincount()
        starts, sizes = sizes.cumsum(0)[:-1], sizes[1:]
        concepts = torch.rand(steps, count).argsort(1)[:, torch.arange(share) % count, None]
        places = torch.randint(len(members), concepts.shape) + torch.arange(self.rows_per_concept)
        return order[starts[concepts] + places % sizes[concepts]].flatten(1)


def neighbour_graph(
    features: Tensor, labels: Tensor, num_neighbours: int, least_cosine: float
) -> sparse.csr_array:
    """Link unit ``features`` [N,D] to their nearest rows, by cosine. ``labels`` [N] may be -1.

    A link between two labelled rows of one class gets the largest weight that its row has.
    """
    nearest = nearest_neighbours(features, num_neighbours).cpu()
    features = features.cpu()
    cosines = torch.stack([(features * features[column]).sum(1) for column in nearest.T], 1)
    classmates = (labels[:, None] == labels[nearest]) & (labels[:, None] != UNLABELLED)
    weights = torch.where(classmates, cosines.amax(1, keepdim=True), cosines)
    linked = weights >= max(least_cosine, 1e-6)
    ends = (linked.nonzero()[:, 0].numpy(), nearest[linked].numpy())
    return sparse.csr_array((weights[linked].double().numpy(), ends), shape=(len(features),) * 2)
