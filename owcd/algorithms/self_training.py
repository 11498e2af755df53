"""What the closed-world methods share when they follow up another run (as in OpenLDN)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.averaged import AveragedAlgorithm
from owcd.models.rejection import Rejection
from owcd.models.selectors import rank_in_class
from owcd.ops.kmeans import centre_logits
from owcd.structures import UNLABELLED, Config, Task, TrainingData


class SelfTraining(AveragedAlgorithm):
    """A source run's most confident rows of each novel class stand in as labelled ones.

    Without a source run no novel class is ever trained, so it predicts by semi-supervised k-means.

    Args:
        reselect_epochs: How often the averaged network redoes that choice.
        reject: Without a source run, predict as ORCA's baseline does: the least confident rows
            are rejected and clustered, and the others keep their known class.
    """

    smoke_settings = dict(reselect_epochs=2)
    promoted: Tensor
    taught: Tensor
    centres: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        neck: Config | None,
        head: Config,
        ema_momentum: float,
        reselect_epochs: int,
        reject: bool = False,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head, None, ema_momentum)
        self.reselect_epochs = max(reselect_epochs, 1)
        self.register_buffer("promoted", torch.full((task.num_unlabelled,), UNLABELLED))
        self.register_buffer("taught", torch.tensor(False))
        self.register_buffer("centres", torch.zeros(task.num_classes, self.network.width))
        self.rejection = Rejection(task, self.network.width) if reject else None

    def learn_from(self, confidence: Tensor, predicted: Tensor) -> None:
        """Promote as many rows [Nu] of each novel class as a known class has labels on average."""
        quota = max(self.task.num_labelled // max(self.task.num_known, 1), 1)
        place, _ = rank_in_class(confidence, predicted)
        chosen = (predicted >= self.task.num_known) & (place < quota)
        self.promoted.copy_(predicted.where(chosen, UNLABELLED))
        self.taught.fill_(True)

    def labelled_set(self, data: TrainingData) -> tuple[Tensor, Tensor]:
        rows, labels = super().labelled_set(data)
        promoted = self.promoted.cpu()
        places = (promoted != UNLABELLED).nonzero()[:, 0]
        return torch.cat([rows, len(rows) + places]), torch.cat([labels, promoted[places]])

    def end_epoch(self, data: TrainingData) -> None:
        if self.taught and (self.clock.epoch + 1) % self.reselect_epochs == 0:
            probabilities = self.infer_all(data.inputs, self.task.num_labelled)["probabilities"]
            self.learn_from(*probabilities.max(1))

    def prepare_prediction(self, data: TrainingData) -> None:
        if self.taught:
            return
        if self.rejection is None:
            self.centres.copy_(self.cluster(data))
            return
        features = self.embed_all(data.inputs, self.task.num_labelled)
        self.rejection.fit(self._judge(features)[1], features)
        known = self.averaged.head.prototypes[: self.task.num_known]
        self.centres.copy_(torch.cat([known, self.rejection.centres]))

    def _judge(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the known classes' probabilities [B,Ko], and the confidence [B] in the best."""
        logits = self.averaged.head.classify(features)
        known = logits[:, : self.task.num_known].softmax(1)
        return known, logits.softmax(1).amax(1)

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        if self.rejection is None or self.taught:
            return super().probabilities(pooled, features)
        known, confidence = self._judge(features)
        return self.rejection(known, confidence, features)

    @property
    def prototypes(self) -> Tensor:
        return torch.where(self.taught, self.averaged.head.prototypes, normalize(self.centres))

    @property
    def predicted_by(self) -> str:
        if self.taught:
            return super().predicted_by
        return "semi-supervised k-means" if self.rejection is None else "rejection, then k-means"

    def logits(self, features: Tensor) -> Tensor:
        return super().logits(features) if self.taught else centre_logits(features, self.centres)
