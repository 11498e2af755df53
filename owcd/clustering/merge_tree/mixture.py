"""A mixture of directions in a space where classes are round, and its fit by EM."""

import math
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.merge_tree.graph import NeighbourGraph
from owcd.clustering.merge_tree.settings import Settings
from owcd.clustering.refinement import cosines_without_self
from owcd.clustering.sphere import NARROW

ROWS_PER_COLUMN = 4  # at which the covariance is trusted by half
PRIOR_POWER = 0.75
WHITEN_EVERY = 4  # rounds
# A mixture is too sure of itself. Its probabilities are reported to these powers, renormalised.
MEMBERSHIP_POWER = 0.6
CLASSIFIER_POWER = 0.4


class Whitening(NamedTuple):
    """Centres features, evens out the spread within classes, and adds one constant column.

    Without that column, a class in the middle of the others would have no direction.
    """

    centre: Tensor  # [D]
    matrix: Tensor  # [D, D]
    height: Tensor  # a scalar

    @classmethod
    def fit(
        cls, scatter: Tensor, means: Tensor, sizes: Tensor, num_rows: int, shrinkage: float
    ) -> "Whitening":
        """Fit to the rows' ``scatter [D, D]`` and their classes' ``means [K, D]`` and ``sizes``."""
        means, sizes = means[sizes > 0.5].double(), sizes[sizes > 0.5].double()
        width, scatter = len(scatter), scatter.double()
        within = (scatter - (means.T * sizes) @ means) / sizes.sum()
        # The floor serves classes without any spread, where only rounding errors are left.
        level = max(float(within.trace()), 1e-3 * float(scatter.trace() / sizes.sum()), 1e-12)
        # A covariance from few rows would fit the present classes and lock them in.
        shrinkage = max(shrinkage, 1 / (1 + num_rows / (ROWS_PER_COLUMN * width)))
        identity = torch.eye(width, dtype=torch.float64)
        covariance = (1 - shrinkage) * within + shrinkage * level / width * identity
        values, vectors = torch.linalg.eigh(covariance)
        matrix = vectors / values.clamp_min(shrinkage * level / width).sqrt()
        centre = means.mean(dim=0)
        reach = ((means - centre) @ matrix).square().sum(dim=1).mean().clamp_min(1)
        # The wider the features, the less the column is needed and the more it blurs.
        height = (reach * min(1, NARROW / width)).sqrt()
        return cls(centre.float(), matrix.float(), height.float())

    def __call__(self, features: Tensor) -> Tensor:
        """``[N, D] -> [N, D + 1]``."""
        white = (features - self.centre) @ self.matrix.to(features.dtype)
        return F.pad(white, (0, 1), value=float(self.height))


class CosineClassifier(NamedTuple):
    """What a fitted mixture keeps in order to classify later rows."""

    whitening: Whitening
    weights: Tensor  # [K, D + 1]
    biases: Tensor  # [K]

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """``[N, D] -> [N, K]``."""
        directions = F.normalize(self.whitening(torch.from_numpy(features).double()), dim=1)
        return (directions @ self.weights.double().T + self.biases).softmax(dim=1).numpy()

    def keep(self, classes: Tensor) -> "CosineClassifier":
        return self._replace(weights=self.weights[classes], biases=self.biases[classes])

    def to_arrays(self) -> dict[str, np.ndarray]:
        tensors = dict(self.whitening._asdict(), weights=self.weights, biases=self.biases)
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "CosineClassifier":
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        weights, biases = tensors.pop("weights"), tensors.pop("biases")
        return cls(Whitening(**tensors), weights, biases)


class Mixture(NamedTuple):
    membership: Tensor  # [N, K]
    classifier: CosineClassifier
    claimed: Tensor  # [K]: how many labelled rows each class would take if they had no labels


def fit_mixture(
    features: Tensor,
    labels: Tensor,
    start: Tensor,
    num_classes: int,
    graph: NeighbourGraph,
    rounds: int,
    settings: Settings,
) -> Mixture:
    """Refine the assignment ``start [N]`` of ``features [N, D]``, holding ``labels [N]`` fixed."""
    given = labels >= 0
    fixed = features.new_zeros(int(given.sum()), num_classes).scatter_(1, labels[given, None], 1.0)
    membership = features.new_zeros(len(features), num_classes).scatter_(1, start[:, None], 1.0)
    row_weights = torch.where(given, settings.label_weight, 1.0)[:, None]
    offset = features.mean(dim=0)
    centred = features - offset
    scatter = (centred * row_weights).T @ centred
    # The more columns, the more a Gaussian overstates its case.
    temperature = max(1.0, math.sqrt(features.shape[1]) / 2)

    for step in range(rounds):
        shares = membership * row_weights
        sizes = shares.sum(dim=0).clamp_min(1e-6)
        means = shares.T @ centred / sizes[:, None]
        if step % WHITEN_EVERY == 0:
            whitening = Whitening.fit(scatter, means, sizes, len(features), settings.shrinkage)
            white = whitening(centred)
            lengths = white.norm(dim=1, keepdim=True)
            sharpness = lengths.square().mean() / temperature
        sums = whitening(means) * sizes[:, None]
        logits = cosines_without_self(white, lengths, sums, shares).mul_(sharpness)
        del shares
        # Labelled rows say nothing of how common a class is among the others.
        biases = PRIOR_POWER * (membership.sum(dim=0) - fixed.sum(dim=0)).clamp_min(0).log1p()
        logits += biases
        # The floor keeps out denormal numbers, which slow a matrix product many times over.
        membership = logits.sub_(logits.amax(dim=1, keepdim=True)).clamp_min_(-40).softmax(dim=1)
        del logits
        claimed = membership[given].sum(dim=0)
        membership[given] = fixed
        membership.lerp_(graph.average(membership), settings.vote)
        membership[given] = fixed

    whitening = whitening._replace(centre=whitening.centre + offset)
    weights = sharpness * F.normalize(sums, dim=1)
    classifier = CosineClassifier(whitening, CLASSIFIER_POWER * weights, CLASSIFIER_POWER * biases)
    membership = F.normalize(membership.pow_(MEMBERSHIP_POWER), p=1, dim=1)
    return Mixture(membership, classifier, claimed)
