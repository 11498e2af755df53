"""DS3L: Safe Deep Semi-Supervised Learning for Unseen-Class Unlabeled Data (Guo et al., ICML
2020), with the rejection and clustering by which ORCA's authors made it an open-world baseline."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from owcd.algorithms.base import Algorithm, Terms, for_known_classes
from owcd.algorithms.predictor import Outputs
from owcd.errors import OwcdError, suggest
from owcd.models.look_ahead import LookAhead
from owcd.models.losses import build_loss
from owcd.models.rejection import Rejection
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Task, TrainingData


@MODELS.register_module()
class DS3L(Algorithm):
    """A classifier of the known classes, whose side network turns down the unlabelled rows that
    would do harm. The rows with the lowest weights are then clustered into the new classes.

    Args:
        reject_by: ``weight``, or the classifier's ``confidence``.
        ramp_epochs: Over which the consistency loss comes in.
        look_ahead_rate: Of the trial step.
    """

    SCORES = ("weight", "confidence")
    needs_cosine_head = False
    smoke_settings = dict(ramp_epochs=2)
    predicted_by = "rejection, then k-means"

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        side_network: Config,
        supervised_loss: Config | None,
        consistency_loss: Config | None,
        neck: Config | None = None,
        reject_by: str = "weight",
        ramp_epochs: int = 200,
        look_ahead_rate: float = 1e-3,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, for_known_classes(head, task))
        if reject_by not in self.SCORES:
            raise OwcdError(
                f"DS3L cannot reject by '{reject_by}'. {suggest(reject_by, self.SCORES)}"
            )
        self.side_network = self.build(MODELS, side_network, in_features=max(task.num_known, 1))
        self.look_ahead = LookAhead(self.network, self.side_network, look_ahead_rate)
        self.rejection = Rejection(task, self.network.width)
        self.supervised_loss = build_loss(supervised_loss)
        self.consistency_loss = build_loss(consistency_loss)
        self.reject_by, self.ramp_epochs = reject_by, ramp_epochs

    def loss(self, batch: Batch) -> Terms:
        split, count = len(batch.labels), len(batch.ids)
        views = self.weak_and_strong_views(batch)
        first, second = self.network.head.classify(self.network.represent(views)).tensor_split(
            [count]
        )
        supervised = self.supervised_loss(first[:split], batch.labels)
        guesses = self.whole_part(first[split:].softmax(1))
        answers = self.whole_part(second)
        weights = self.side_network(guesses)

        def consistency(weights: Tensor) -> Tensor | float:
            ramp = self.clock.smooth_ramp(self.ramp_epochs)
            return ramp * self.consistency_loss(answers, guesses.detach(), weights)

        def labelled_loss() -> Tensor:
            after = self.network.head.classify(self.network.represent(views[:split]))
            return cross_entropy(after, batch.labels)

        trial = supervised + consistency(weights)
        return {
            "loss_supervised": supervised,
            "loss_consistency": consistency(weights.detach()),
            # Batch norm needs two rows.
            "loss_side_network": self.look_ahead(trial, labelled_loss) if split > 1 else 0.0,
            "weight": weights.mean(),
        }

    def _judge(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """Return the known classes' probabilities [B,Ko], and the score [B] that rejects."""
        known = self.network.head.classify(self.network.neck(pooled)).softmax(1)
        score = self.side_network(known) if self.reject_by == "weight" else known.amax(1)
        return known[:, : self.task.num_known], score

    def describe(self, pooled: Tensor, features: Tensor) -> Outputs:
        return {"rejection_score": self._judge(pooled)[1]}

    def prepare_prediction(self, data: TrainingData) -> None:
        unlabelled = self.infer_all(data.inputs, self.task.num_labelled)
        self.rejection.fit(unlabelled["rejection_score"], unlabelled["features"])

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        known, score = self._judge(pooled)
        return self.rejection(known, score, features)

    @property
    def prototypes(self) -> Tensor:
        known = self.network.head.prototypes[: self.task.num_known]
        return torch.cat([known, normalize(self.rejection.centres)])
