"""Losses. Each returns a scalar that includes its ``weight``, and 0 if it is given no rows."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from owcd.models.losses.classification import (
    CrossEntropyLoss,
    DistillationLoss,
    DivergenceLoss,
    HardeningDistillationLoss,
    MeanEntropyLoss,
    PairLoss,
    SquaredErrorLoss,
)
from owcd.models.losses.contrastive import (
    DistanceContrastiveLoss,
    InfoNCELoss,
    NeighbourContrastiveLoss,
    SupConLoss,
)
from owcd.models.losses.pairwise import PairAgreementLoss, PairSimilarityLoss
from owcd.models.losses.teacher import AffinityLoss, FeatureDistillationLoss, TeacherContrastiveLoss
from owcd.registry import LOSSES
from owcd.structures import Config

__all__ = [
    "AffinityLoss",
    "CrossEntropyLoss",
    "DistanceContrastiveLoss",
    "DistillationLoss",
    "DivergenceLoss",
    "FeatureDistillationLoss",
    "HardeningDistillationLoss",
    "InfoNCELoss",
    "MeanEntropyLoss",
    "NeighbourContrastiveLoss",
    "PairAgreementLoss",
    "PairLoss",
    "PairSimilarityLoss",
    "SquaredErrorLoss",
    "SupConLoss",
    "TeacherContrastiveLoss",
    "build_loss",
]


def _switched_off(*_arguments: Any) -> float:
    return 0.0


def build_loss(cfg: Config | None) -> Callable[..., Tensor | float]:
    """Build the loss for one of a method's slots. None switches the slot off."""
    return _switched_off if cfg is None else LOSSES.build(cfg)
