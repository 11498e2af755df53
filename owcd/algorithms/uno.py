"""UNO: A Unified Objective for Novel Class Discovery (Fini et al., ICCV 2021), and the UNO+ of
Generalized Category Discovery (Vaze et al., CVPR 2022)."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, pad

from owcd.algorithms.base import Algorithm, Terms, for_known_classes
from owcd.errors import OwcdError
from owcd.models.losses import build_loss
from owcd.ops.distributed import all_mean
from owcd.ops.kmeans import class_means
from owcd.registry import ASSIGNERS, HEADS, MODELS
from owcd.structures import Batch, Config, Task, TrainingData


@MODELS.register_module()
class UNO(Algorithm):
    """One cross-entropy over known and novel outputs, whose targets two views swap.

    Args:
        head: Of the known classes. All novel heads share it.
        novel_heads: Several heads of the novel classes. The one with the least loss predicts.
        overclustering: As many heads again have this many outputs for each novel class.
        novel_only: Take every unlabelled row for a novel one, as UNO does. UNO+ does not.
        small_views: Further views, which learn the targets of the two large ones.
    """

    head_losses: Tensor
    centres: Tensor
    predicted_by = "the novel head with the least training loss"

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        novel_heads: Config,
        assigner: Config,
        cluster_loss: Config | None,
        overcluster_loss: Config | None,
        neck: Config | None = None,
        overclustering: int = 3,
        novel_only: bool = False,
        small_views: int = 0,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, for_known_classes(head, task))
        if overclustering < 1:
            raise OwcdError(f"overclustering must be at least 1, not {overclustering}.")
        width, num_novel = self.network.width, task.num_classes - task.num_known
        self.novel_heads = self.build(HEADS, novel_heads, in_features=width, num_classes=num_novel)
        self.overcluster_heads = None
        if overcluster_loss is not None:
            self.overcluster_heads = self.build(
                HEADS, novel_heads, in_features=width, num_classes=overclustering * num_novel
            )
        self.assigner = self.build(ASSIGNERS, assigner)
        self.cluster_loss = build_loss(cluster_loss)
        self.overcluster_loss = build_loss(overcluster_loss)
        self.overclustering, self.small_views = overclustering, small_views
        self.novel_only = novel_only and num_novel > 0
        self.register_buffer("head_losses", torch.zeros(len(self.novel_heads)))
        self.register_buffer("centres", torch.zeros(task.num_classes, width))

    def loss(self, batch: Batch) -> Terms:
        views = self.network.represent(self.two_views(batch)).chunk(2)
        if self.small_views:
            small = [self.augmenter.small(batch.inputs, batch.ids) for _ in range(self.small_views)]
            views += self.network.represent(torch.cat(small)).chunk(self.small_views)

        logits = torch.stack([self._joint_logits(view, self.novel_heads) for view in views], 1)
        prior = self._prior(logits[0, 0, len(batch.labels) :])
        targets = [self._targets(each, batch.labels, prior) for each in logits]
        self.record_pseudo_labels(batch, targets[0][0, len(batch.labels) :].argmax(1))
        losses = swapped_losses(self.cluster_loss, logits, targets)
        self.head_losses += all_mean(losses.detach())
        terms: Terms = {"loss_cluster": losses.mean()}

        if (heads := self.overcluster_heads) is not None:
            logits = torch.stack([self._joint_logits(view, heads) for view in views], 1)
            # A class's share is divided among its outputs, or the known classes would starve.
            known, novel = prior.tensor_split([self.task.num_known])
            novel = novel.repeat_interleave(self.overclustering) / self.overclustering
            prior = torch.cat([known, novel])
            targets = [self._targets(each, batch.labels, prior) for each in logits]
            losses = swapped_losses(self.overcluster_loss, logits, targets)
            terms["loss_overcluster"] = losses.mean()
        return terms

    def _joint_logits(self, features: Tensor, heads: torch.nn.Module) -> Tensor:
        """Return the known logits followed by each head's own: [B,D] -> [H,B,Ko+Kn]."""
        known, novel = self.network.head(features)[:, : self.task.num_known], heads(features)
        return torch.cat([known.expand(len(novel), -1, -1), novel], 2)

    def _prior(self, logits: Tensor) -> Tensor:
        """Return each class's share [K] of the unlabelled rows."""
        prior = getattr(self.assigner, "prior", None)
        return torch.ones_like(logits[0]) if prior is None else prior(logits.detach())

    def _targets(self, logits: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
        """Return the targets [2,B,K] of the two large views, given one head's logits [V,B,K]."""
        first = self.task.num_known if self.novel_only else 0
        given = one_hot(labels, logits.shape[2]).float()
        assigned = (
            self.assigner(view[len(labels) :, first:], prior[first:]) for view in logits[:2]
        )
        return torch.stack([torch.cat([given, pad(each, (first, 0))]) for each in assigned])

    def after_step(self) -> None:
        super().after_step()
        for heads in (self.novel_heads, self.overcluster_heads):
            if heads is not None:
                heads.after_step()

    def prepare_epoch(self, data: TrainingData) -> None:
        self.head_losses.zero_()

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        logits = self._joint_logits(self.network.neck(pooled), self.novel_heads)
        return (logits[self.head_losses.argmin()] / self.prediction_temperature).softmax(1)

    def prepare_prediction(self, data: TrainingData) -> None:
        # The novel heads have spaces of their own, so the diagnostics get the classes' means.
        inferred = self.infer_all(data.inputs)
        classes = inferred["probabilities"].argmax(1)
        self.centres.copy_(normalize(class_means(inferred["features"], classes, len(self.centres))))

    @property
    def prototypes(self) -> Tensor:
        return self.centres


def swapped_losses(
    loss: Callable[..., Tensor | float], logits: Tensor, targets: list[Tensor]
) -> Tensor:
    """Return each head's loss [H]: every view [H,V,B,K] learns each other large view's targets."""
    losses = []
    for views, (first, second) in zip(logits, targets, strict=True):
        pairs = [(views[1], first), (views[0], second)]
        pairs += [(small, target) for small in views[2:] for target in (first, second)]
        total = sum(loss(view, target) for view, target in pairs)
        losses.append(torch.as_tensor(total, device=logits.device) / len(pairs))
    return torch.stack(losses)
