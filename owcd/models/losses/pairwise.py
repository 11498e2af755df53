"""Losses on every ordered pair of a batch's rows, each row with itself included."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.ops.pooling import weighted_mean
from owcd.registry import LOSSES


@LOSSES.register_module()
@dataclass
class PairAgreementLoss:
    """RankStats' binary cross-entropy on the probability that two rows get the same class."""

    weight: float = 1.0

    def __call__(self, first: Tensor, second: Tensor, alike: Tensor) -> Tensor:
        """Two views' logits [B,K], and which pairs [B,B] should agree."""
        agreement = first.softmax(1) @ second.softmax(1).T
        likelihood = torch.where(alike, agreement, (1 - agreement).clamp_min(0))
        return -self.weight * weighted_mean((likelihood + 1e-7).log().flatten())


@LOSSES.register_module()
@dataclass
class PairSimilarityLoss:
    """OpenLDN's squared error between the cosine of two rows' probabilities and a similarity."""

    weight: float = 1.0

    def __call__(self, logits: Tensor, similarity: Tensor) -> Tensor:
        """``logits`` [B,K] and the ``similarity`` [B,B] to meet."""
        directions = normalize(logits.softmax(1))
        errors = directions @ directions.T - similarity
        return self.weight * weighted_mean(errors.square().flatten())
