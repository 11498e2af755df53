"""PromptCAL: Contrastive Affinity Learning via Auxiliary Prompts for Generalized Novel Category
Discovery (Zhang et al., CVPR 2023). Its prelude is here too."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from owcd.algorithms.averaged import follow
from owcd.algorithms.base import Terms
from owcd.algorithms.kmeans import ClusteringAlgorithm
from owcd.errors import OwcdError
from owcd.models import Network
from owcd.models.losses import build_loss
from owcd.ops.diffusion import diffused_links
from owcd.ops.distributed import all_gather, gather_batch
from owcd.registry import MODELS
from owcd.structures import UNLABELLED, Batch, Config, Task, TrainingData


class PromptedAlgorithm(ClusteringAlgorithm):
    """Every loss is taken twice: on the class token, and on the mean of the first prompts.

    Args:
        trained_prompts: How many prompts make that mean.
        prompt_weight: Of their losses, beside the class token's.
    """

    projects_backbone_output = True

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        projector: Config,
        trained_prompts: int,
        prompt_weight: float,
        restarts: int,
        seed_neighbours: int = 1,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=None,
            projector=projector,
            semi_supervised=True,
            restarts=restarts,
            seed_neighbours=seed_neighbours,
        )
        if not 1 <= trained_prompts <= getattr(self.network.backbone, "num_prompts", 0):
            raise OwcdError(
                f"{type(self).__name__} trains {trained_prompts} prompts, so it needs a ViT with "
                "at least so many, and at least one: set model.backbone.num_prompts."
            )
        self.prompt_projector = self.build(MODELS, projector)
        self.trained_prompts, self.weights = trained_prompts, (1.0, prompt_weight)

    def encode(
        self, views: Tensor, network: Network, projector: nn.Module
    ) -> tuple[Tensor, Tensor]:
        """Return the unit features [2,B,D] and projections [2,B,P]: class token, then prompts."""
        tokens = network.pool_with_prompts(views, self.trained_prompts)
        token, prompts = tokens[:, 0], tokens[:, 1:].mean(1)
        projections = torch.stack([network.projector(token), projector(prompts)])
        return normalize(torch.stack([token, prompts]), dim=2), normalize(projections, dim=2)


@MODELS.register_module()
class PromptWarmUp(PromptedAlgorithm):
    """The prelude: GCD's losses, while the prompts learn not to disturb the class token.

    Args:
        distillation_epochs: In which the class token is held to that of the backbone as it came,
            without prompts. The weight falls linearly towards a fiftieth.
    """

    smoke_settings = dict(restarts=2)

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        projector: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        distillation_loss: Config | None,
        trained_prompts: int = 2,
        prompt_weight: float = 0.35,
        distillation_epochs: int = 5,
        restarts: int = 10,
    ) -> None:
        super().__init__(
            task, augmenter, backbone, projector, trained_prompts, prompt_weight, restarts
        )
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.distillation_loss = build_loss(distillation_loss)
        self.distillation_epochs = distillation_epochs if distillation_loss else 0
        self.original = copy.deepcopy(self.network).requires_grad_(False)
        self.original.projector = nn.Identity()
        self.original.backbone.drop_prompts()  # type: ignore[operator]

    def start(self, data: TrainingData) -> None:
        self.original.backbone.load_state_dict(self.network.backbone.state_dict(), strict=False)

    def loss(self, batch: Batch) -> Terms:
        split, count, views = len(batch.labels), len(batch.ids), self.two_views(batch)
        features, projections = self.encode(views, self.network, self.prompt_projector)
        terms: Terms = dict(loss_self_contrastive=0.0, loss_supervised_contrastive=0.0)
        for weight, both in zip(self.weights, projections, strict=True):
            first, second = both.chunk(2)
            supervised = self.supervised_contrastive_loss(
                first[:split], second[:split], batch.labels
            )
            terms["loss_self_contrastive"] += weight * self.self_contrastive_loss(first, second)
            terms["loss_supervised_contrastive"] += weight * supervised
        if self.clock.epoch < self.distillation_epochs:
            with torch.no_grad():
                original = self.original(views[:count])
            fading = 1 - 0.98 * self.clock.weight(0, self.distillation_epochs)
            terms["loss_distillation"] = fading * self.distillation_loss(
                features[0, :count], original
            )
        return terms


@MODELS.register_module()
class PromptCAL(PromptedAlgorithm):
    """The run proper: a teacher's graph over a queue of its features says which rows are alike.

    Args:
        num_neighbours: Of each node in that graph.
        link_quantile: Higher values leave fewer links.
        num_contrasted: The linked and the random unlinked entries that an anchor is compared with.
        affinity_share: The part of the unsupervised loss that the graph takes over.
        ramp_epochs: Over which it does so.
    """

    smoke_settings = dict(restarts=2, queue_size=64, num_contrasted=32)
    queue: Tensor
    queue_labels: Tensor
    written: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        projector: Config,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        affinity_loss: Config | None,
        trained_prompts: int = 2,
        prompt_weight: float = 0.35,
        ema_momentum: float = 0.999,
        queue_size: int = 4096,
        num_neighbours: int = 10,
        link_quantile: float = 0.5,
        num_contrasted: int = 1024,
        affinity_share: float = 0.6,
        ramp_epochs: int = 2,
        restarts: int = 10,
        seed_neighbours: int = 1,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            projector,
            trained_prompts,
            prompt_weight,
            restarts,
            seed_neighbours,
        )
        if queue_size < 1 or not 0 <= link_quantile <= 1:
            raise OwcdError("PromptCAL needs a queue_size from 1, and a link_quantile from 0 to 1.")
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.affinity_loss = build_loss(affinity_loss)
        self.ema_momentum, self.num_neighbours = ema_momentum, num_neighbours
        self.link_quantile, self.num_contrasted = link_quantile, num_contrasted
        self.affinity_share, self.ramp_epochs = affinity_share, ramp_epochs
        self.teacher = copy.deepcopy(self.network).requires_grad_(False)
        self.teacher_projector = copy.deepcopy(self.prompt_projector).requires_grad_(False)
        self.register_buffer("queue", torch.zeros(2, queue_size, self.network.width))
        self.register_buffer("queue_labels", torch.full((queue_size,), UNLABELLED))
        self.register_buffer("written", torch.tensor(0))

    def start(self, data: TrainingData) -> None:
        self.teacher.load_state_dict(self.network.state_dict())
        self.teacher_projector.load_state_dict(self.prompt_projector.state_dict())

    def loss(self, batch: Batch) -> Terms:
        split, views = len(batch.labels), self.two_views(batch)
        student = self.encode(views, self.network, self.prompt_projector)
        with torch.no_grad():
            teacher = self.encode(views, self.teacher, self.teacher_projector)
        features, projections = (_of_all_processes(each, split) for each in student)
        keys, key_projections = (_of_all_processes(each, split) for each in teacher)
        given = all_gather(batch.labels)
        rows = torch.arange(features.shape[1] // 2, device=given.device)
        labels = pad(given, (0, len(rows) - len(given)), value=UNLABELLED).repeat(2)
        labelled = torch.cat([rows[: len(given)], len(rows) + rows[: len(given)]])

        share = self.affinity_share * self.clock.weight(0, self.ramp_epochs)
        other_view = keys.roll(len(rows), dims=1)
        terms: Terms = dict.fromkeys(
            ("loss_self_contrastive", "loss_supervised_contrastive", "loss_affinity"), 0.0
        )
        for kind, weight in enumerate(self.weights):
            own, taught = projections[kind], key_projections[kind]
            unsupervised = self.self_contrastive_loss(own, taught, rows.repeat(2))
            supervised = self.supervised_contrastive_loss(
                own[labelled], taught[labelled], given.repeat(2)
            )
            queue = self.queue[kind].clone()  # it is written to before the backward pass
            positives, negatives = self._relate(other_view[kind], labels, queue)
            # As released, the class token's key is of the same view, and the prompts' of the other.
            key = (keys, other_view)[kind][kind]
            affinity = self.affinity_loss(features[kind], key, queue, positives, negatives)
            terms["loss_self_contrastive"] += weight * (1 - share) * unsupervised
            terms["loss_supervised_contrastive"] += weight * supervised
            terms["loss_affinity"] += weight * share * affinity
            terms.setdefault("links", positives.sum() / len(positives))
        self._enqueue(keys, labels)
        return terms

    def _relate(self, keys: Tensor, labels: Tensor, queue: Tensor) -> tuple[Tensor, Tensor]:
        """Return which entries [B,Q] of the ``queue`` are positives of ``keys``, and negatives."""
        filled = torch.arange(len(queue), device=queue.device) < self.written
        present = pad(filled, (len(keys), 0), value=True)
        graph = diffused_links(
            torch.cat([keys, queue]), present, self.num_neighbours, self.link_quantile
        )
        linked = graph[: len(keys), len(keys) :]
        unlinked = filled & ~linked
        places = torch.rand_like(linked.float()).masked_fill_(~unlinked, 2).argsort(1).argsort(1)
        drawn = unlinked & (places < self.num_contrasted - linked.sum(1, keepdim=True))
        # Between two labelled rows, the labels decide.
        both_labelled = (labels[:, None] != UNLABELLED) & (self.queue_labels != UNLABELLED)
        positives = torch.where(both_labelled, labels[:, None] == self.queue_labels, linked)
        return positives, (drawn | linked) & ~positives

    def _enqueue(self, keys: Tensor, labels: Tensor) -> None:
        size = len(self.queue_labels)
        keys, labels = keys[:, -size:], labels[-size:]
        places = (self.written + torch.arange(len(labels), device=labels.device)) % size
        self.queue[:, places], self.queue_labels[places] = keys, labels
        self.written += len(labels)

    def after_step(self) -> None:
        follow(self.teacher, self.network, self.ema_momentum)
        follow(self.teacher_projector, self.prompt_projector, self.ema_momentum)


def _of_all_processes(vectors: Tensor, num_labelled: int) -> Tensor:
    """Join ``vectors`` [2,2B,D] as one process would hold them: by view, labelled rows first."""
    views = vectors.transpose(0, 1).chunk(2)
    return torch.cat([gather_batch(view, num_labelled) for view in views]).transpose(0, 1)
