"""Means over chosen rows, with static shapes so that no step waits for the host."""

import torch
from torch import Tensor


def weighted_mean(values: Tensor, weights: Tensor | None = None) -> Tensor:
    """Return the mean of ``values`` [B] under ``weights`` [B]; 0 if nothing is selected."""
    if weights is None:
        return values.sum() / max(len(values), 1)
    weights = weights.to(values.dtype)
    total = weights.sum()
    return (values * weights).sum() / torch.where(total > 0, total, 1.0)


def class_sums(features: Tensor, labels: Tensor, num_classes: int) -> Tensor:
    """Sum ``features`` [B,D] by ``labels`` [B] into [K,D]."""
    return features.new_zeros(num_classes, features.shape[1]).index_add_(0, labels, features)
