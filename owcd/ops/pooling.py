"""Reductions with static shapes, so that no step waits for the host."""

import torch
from torch import Tensor


def weighted_mean(values: Tensor, weights: Tensor | None = None) -> Tensor:
    """Return the mean of ``values`` [B] under ``weights`` [B]; 0 if nothing is selected."""
    if weights is None:
        return values.sum() / max(len(values), 1)
    weights = weights.to(values.dtype)
    total = weights.sum()
    return (values * weights).sum() / torch.where(total > 0, total, 1.0)


def largest_in_rows(values: Tensor, count: int, groups: int = 32) -> tuple[Tensor, Tensor]:
    """Return ``values.topk(count, dim=1)`` for [B,N], several times quicker on long rows.

    Each row is folded into ``groups`` layers. The largest entries lie in the columns with the
    largest maxima, and a maximum costs far less than a selection.
    """
    columns = values.shape[1] // groups
    if columns < 4 * count:
        return values.topk(count, dim=1)
    folded = values[:, : groups * columns].unflatten(1, (groups, columns))
    best = folded.amax(1).topk(count, dim=1, sorted=False).indices
    layers = columns * torch.arange(groups, device=values.device)
    leftover = torch.arange(groups * columns, values.shape[1], device=values.device)
    candidates = (best[:, :, None] + layers).flatten(1)
    candidates = torch.cat([candidates, leftover.expand(len(values), -1)], 1)
    largest, places = values.gather(1, candidates).topk(count, dim=1)
    return largest, candidates.gather(1, places)


def class_sums(features: Tensor, labels: Tensor, num_classes: int) -> Tensor:
    """Sum ``features`` [B,D] by ``labels`` [B] into [K,D]."""
    return features.new_zeros(num_classes, features.shape[1]).index_add_(0, labels, features)
