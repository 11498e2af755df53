"""RankStats: Automatically Discovering and Learning New Visual Categories with Ranking Statistics
(Han et al., ICLR 2020), in the two open-world forms that later papers compare with."""

import torch
from torch import Tensor

from owcd.algorithms.base import Terms, for_known_classes
from owcd.algorithms.matched import MatchedAlgorithm
from owcd.errors import OwcdError
from owcd.models import Head
from owcd.models.losses import build_loss
from owcd.registry import HEADS, MODELS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class RankStats(MatchedAlgorithm):
    """Two unlabelled rows share a class if their features peak in the same dimensions.

    Args:
        second_head: If given, ``head`` learns the labels and this one clusters, as in ORCA's
            form. Without it, one head does both, as in GCD's RankStats+.
        top_dimensions: How many of a feature's largest dimensions must coincide.
        ramp_epochs: Over which the consistency loss comes in.
    """

    smoke_settings = dict(ramp_epochs=2)

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        supervised_loss: Config | None,
        pair_loss: Config | None,
        consistency_loss: Config | None,
        neck: Config | None = None,
        second_head: Config | None = None,
        top_dimensions: int = 5,
        ramp_epochs: int = 50,
    ) -> None:
        head = head if second_head is None else for_known_classes(head, task)
        super().__init__(task, augmenter, backbone, neck, head)
        if not 1 <= top_dimensions <= self.network.width:
            raise OwcdError(
                f"top_dimensions must be from 1 to the features' width, {self.network.width}, "
                f"not {top_dimensions}."
            )
        self.second_head: Head | None = None
        if second_head is not None:
            self.second_head = self.build(HEADS, second_head, in_features=self.network.width)
        self.supervised_loss = build_loss(supervised_loss)
        self.pair_loss = build_loss(pair_loss)
        self.consistency_loss = build_loss(consistency_loss)
        self.top_dimensions, self.ramp_epochs = top_dimensions, ramp_epochs

    @property
    def cluster_head(self) -> Head:
        return self.network.head if self.second_head is None else self.second_head

    def loss(self, batch: Batch) -> Terms:
        split, count = len(batch.labels), len(batch.ids)
        features = self.network.represent(self.two_views(batch))
        heads = [head for head in (self.network.head, self.second_head) if head is not None]
        logits = [head.classify(features).chunk(2) for head in heads]
        known = logits[0][0][:split, : max(self.task.num_known, 1)]
        first, second = (view[split:] for view in logits[-1])
        self.record_pseudo_labels(batch, first.argmax(1))

        alike = peak_alike(self.whole_part(features[split:count].detach()), self.top_dimensions)
        consistency = sum(self.consistency_loss(one, other.softmax(1)) for one, other in logits)
        return {
            "loss_supervised": self.supervised_loss(known, batch.labels),
            "loss_pair": self.pair_loss(self.whole_part(first), self.whole_part(second), alike),
            "loss_consistency": self.clock.smooth_ramp(self.ramp_epochs) * consistency,
            # Near 0, the pair loss only pushes rows apart.
            "positive_pairs": (alike.sum() - len(alike)) / max(alike.numel() - len(alike), 1),
        }

    def after_step(self) -> None:
        super().after_step()
        if self.second_head is not None:
            self.second_head.after_step()


def peak_alike(features: Tensor, count: int) -> Tensor:
    """Say which pairs [B,B] of ``features`` [B,D] have the same ``count`` largest dimensions."""
    peaks = torch.zeros_like(features).scatter_(1, features.topk(count, dim=1).indices, 1.0)
    return peaks @ peaks.T == count
