"""The recipe behind ``method="auto"``."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.ops.kmeans import semi_supervised_kmeans
from owcd.ops.neighbours import nearest_neighbours


class ClassCount(NamedTuple):
    """The number of classes, known and new together, and the range that is about as plausible."""

    count: int  # type: ignore[assignment]
    low: int
    high: int


class LinearClassifier(NamedTuple):
    weights: np.ndarray  # [K, D]
    biases: np.ndarray  # [K]

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return torch.from_numpy(features @ self.weights.T + self.biases).softmax(dim=1).numpy()

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "LinearClassifier":
        return cls(**arrays)


class Discovery(NamedTuple):
    membership: Tensor  # [N, K]
    classifier: LinearClassifier
    count: ClassCount


def discover_classes(
    features: Tensor, labels: Tensor, num_classes: int | None = None, seed: int = 0
) -> Discovery:
    """Group unit ``features [N, D]`` into the classes of ``labels [N]`` and new ones."""
    known, given = int(labels.max()) + 1, labels >= 0
    neighbours = nearest_neighbours(features, 10)
    smooth = features
    for _ in range(2):
        smooth = F.normalize(smooth + F.embedding_bag(neighbours, smooth, mode="sum"))
    count = num_classes or min(max(3, 2 * known), known + int((~given).sum()))
    membership = F.one_hot(semi_supervised_kmeans(smooth, labels, count, seed, 3)[1], count).float()
    scatter, identity = features.T @ features, torch.eye(features.shape[1])
    for _ in range(15):
        sizes = membership.sum(0) + 1e-6
        means = membership.T @ features / sizes[:, None]
        spread = (scatter - means.T * sizes @ means) / len(features)
        spread = 0.7 * spread + (0.3 * spread.diag().mean() + 1e-6) * identity
        weights = torch.linalg.solve(spread, means.T).T / 4
        biases = sizes.log() - (weights * means).sum(1) / 2
        membership = (features @ weights.T + biases).softmax(1)
        membership = (membership + F.embedding_bag(neighbours, membership, mode="mean")) / 2
        membership[given] = F.one_hot(labels[given], count).float()
    classifier = LinearClassifier(weights.double().numpy(), biases.double().numpy())
    return Discovery(membership, classifier, ClassCount(count, count, count))
