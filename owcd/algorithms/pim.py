"""PIM: Parametric Information Maximization for Generalized Category Discovery (Chiaroni et al.,
ICCV 2023)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from owcd.algorithms.base import Algorithm
from owcd.errors import OwcdError
from owcd.ops.distributed import from_first_process
from owcd.ops.matching import matched_hits
from owcd.registry import MODELS
from owcd.structures import Config, Task, TrainingData

SEARCHED_WEIGHTS = tuple(step / 20 for step in range(2, 21))
OPENING_WEIGHT = 0.05  # of the search's first fit, which is no candidate


@MODELS.register_module()
class PIM(Algorithm):
    """A linear classifier on fixed features, fitted to all rows at once in the run's first epoch.

    Args:
        entropy_weights: The values to try for the weight of the rows' own entropy. Each gets a
            fit without labels, and the first with the best accuracy on the labelled rows wins.
        steps: Of Adam, in each fit.
        restarts: Of the semi-supervised k-means at whose centres the final fit starts.
    """

    smoke_settings = dict(entropy_weights=(0.1, 1.0), steps=20, restarts=2)
    predicted_by = "a linear classifier"
    weight: Tensor
    entropy_weight: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        entropy_weights: Sequence[float] | float = SEARCHED_WEIGHTS,
        temperature: float = 0.04,
        steps: int = 1000,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.01,
        restarts: int = 100,
    ) -> None:
        super().__init__(task, augmenter, backbone)
        self.entropy_weights = (
            entropy_weights if isinstance(entropy_weights, Sequence) else (entropy_weights,)
        )
        if not self.entropy_weights:
            raise OwcdError("PIM needs at least one value in entropy_weights.")
        self.prediction_temperature, self.steps, self.restarts = temperature, steps, restarts
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.register_buffer("weight", torch.zeros(task.num_classes, self.network.width))
        self.register_buffer("entropy_weight", torch.tensor(0.0))
        self.requires_grad_(False)

    def prepare_epoch(self, data: TrainingData) -> None:
        if self.clock.epoch > 0:
            return
        features = self.embed_all(data.inputs)
        labels = data.labels.to(features.device)
        start = self.cluster(data, restarts=self.restarts)
        entropy_weight = self._search(features, labels)
        fitted = self._fit(start, features, labels, entropy_weight, supervised=True)
        self.weight.copy_(from_first_process(fitted))
        self.entropy_weight.copy_(from_first_process(fitted.new_tensor(entropy_weight)))

    def _search(self, features: Tensor, labels: Tensor) -> float:
        if len(self.entropy_weights) == 1 or not len(labels):
            return self.entropy_weights[0]
        from sklearn.cluster import KMeans

        # The search is the release's to the letter: it starts from scikit-learn's k-means, and each
        # fit goes on from the one before. A poorer start favours large values, which cost accuracy.
        kmeans = KMeans(self.task.num_classes, n_init=1, random_state=0).fit(features.cpu().numpy())
        weight, accuracies = features.new_tensor(kmeans.cluster_centers_), {}
        for entropy_weight in (OPENING_WEIGHT, *self.entropy_weights):
            weight = self._fit(weight, features, labels, entropy_weight, supervised=False)
            clusters = (features[: len(labels)] @ weight.T).argmax(1)
            hits = matched_hits(labels.cpu().numpy(), clusters.cpu().numpy())
            accuracies[entropy_weight] = hits.mean()
        return max(self.entropy_weights, key=accuracies.__getitem__)

    def _fit(
        self,
        start: Tensor,
        features: Tensor,
        labels: Tensor,
        entropy_weight: float,
        supervised: bool,
    ) -> Tensor:
        weight, scaled = start.clone(), features / self.prediction_temperature
        optimiser = torch.optim.Adam([weight], self.learning_rate, weight_decay=self.weight_decay)
        for _ in range(self.steps):
            gradient = information_gradient(scaled @ weight.T, labels, entropy_weight, supervised)
            weight.grad = gradient.T @ scaled
            optimiser.step()
        return weight.detach()

    def logits(self, features: Tensor) -> Tensor:
        return features @ self.weight.T

    @property
    def prototypes(self) -> Tensor:
        return normalize(self.weight)


def information_gradient(
    logits: Tensor, labels: Tensor, entropy_weight: float, supervised: bool
) -> Tensor:
    """Return the gradient [N,K] of PIM's loss by the ``logits`` [N,K], the labelled rows first.

    The loss is the labelled rows' cross-entropy, minus the entropy of all rows' mean prediction,
    plus ``entropy_weight`` times the mean entropy of the unlabelled rows. A search takes 20,000
    steps, so the gradient is written out, and overwrites ``logits``.
    """
    count, split = len(logits), len(labels)
    probabilities = logits.softmax(1)
    # The loss's derivatives by the probabilities, but for constants in each row, which cancel.
    slopes = logits.mul_(-entropy_weight / max(count - split, 1))
    slopes[:split] = 0
    slopes += (probabilities.mean(0) + 1e-12).log() / count
    gradient = slopes.mul_(probabilities)
    gradient.addcmul_(probabilities, gradient.sum(1, keepdim=True), value=-1)
    if supervised and split:
        gradient[:split] += (probabilities[:split] - one_hot(labels, logits.shape[1])) / split
    return gradient
