"""Contrastive losses on unit vectors, or on distances. Negatives come from all processes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from owcd.ops.distributed import all_gather
from owcd.ops.hyperbolic import distances
from owcd.ops.pooling import largest_in_rows, weighted_mean
from owcd.registry import LOSSES

# Stands in for minus infinity, whose gradient is NaN where a whole row is masked.
EXCLUDED = -1e9
# Rows of the bank that fit a CPU's cache, which makes the product a third quicker.
CPU_BANK_PIECE = 2048


@LOSSES.register_module()
@dataclass
class InfoNCELoss:
    """Each view must pick out its image's other view.

    Args:
        counts_positive: False leaves that view out of the denominator, as CMS does.
    """

    temperature: float = 1.0
    weight: float = 1.0
    counts_positive: bool = True

    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        """Two views' projections [B,D]."""
        first, second = all_gather(first), all_gather(second)
        views = torch.cat([first, second])
        similarity = (views / self.temperature) @ views.T
        left_out = torch.eye(len(views), dtype=torch.bool, device=views.device)
        if not self.counts_positive and len(first) > 1:
            left_out = left_out | left_out.roll(len(first), 1)
        log_total = similarity.masked_fill_(left_out, EXCLUDED).logsumexp(1)
        positive = (first * second).sum(1) / self.temperature
        return self.weight * (weighted_mean(log_total) - weighted_mean(positive))


@LOSSES.register_module()
@dataclass
class SupConLoss:
    """Every other view with the same label is a positive."""

    temperature: float = 0.07
    weight: float = 1.0

    def __call__(
        self, first: Tensor, second: Tensor, labels: Tensor, selected: Tensor | None = None
    ) -> Tensor:
        """Two views' projections [B,D], ``labels`` [B], and which rows [B] take part at all."""
        views = torch.cat([all_gather(first), all_gather(second)])
        present = torch.ones_like(labels) if selected is None else (selected > 0).long()
        labels, present = all_gather(labels).repeat(2), all_gather(present).repeat(2).bool()
        others = present & ~torch.eye(len(views), dtype=torch.bool, device=views.device)
        similarity = (views / self.temperature) @ views.T
        positives = others & (labels[:, None] == labels)
        mean_positive = (similarity * positives).sum(1) / positives.sum(1).clamp_min(1)
        log_total = similarity.masked_fill(~others, EXCLUDED).logsumexp(1)
        return self.weight * weighted_mean(log_total - mean_positive, present)


@LOSSES.register_module()
@dataclass
class DistanceContrastiveLoss:
    """`InfoNCELoss`, or with labels `SupConLoss`, on minus the distance in place of the cosine.

    Args:
        smoothing: This share of the target is spread evenly over all other views.
    """

    temperature: float = 1.0
    smoothing: float = 0.0
    weight: float = 1.0

    def __call__(
        self, first: Tensor, second: Tensor, labels: Tensor | None = None, curvature: float = 0.0
    ) -> Tensor:
        """Two views' points [B,D], in a flat space or in the Poincaré ball of ``curvature``."""
        views = torch.cat([all_gather(first), all_gather(second)])
        rows = torch.arange(len(views) // 2, device=views.device)
        labels = (rows if labels is None else all_gather(labels)).repeat(2)
        others = ~torch.eye(len(views), dtype=torch.bool, device=views.device)
        positives = others & (labels[:, None] == labels)
        targets = (1 - self.smoothing) * positives / positives.sum(1, keepdim=True)
        targets = targets + self.smoothing * others / (len(views) - 1)
        similarity = -distances(views, curvature) / self.temperature
        log_total = similarity.masked_fill(~others, EXCLUDED).logsumexp(1)
        return self.weight * weighted_mean(log_total - (similarity * targets).sum(1))


@LOSSES.register_module()
@dataclass
class NeighbourContrastiveLoss:
    """Positives are the ``num_neighbours`` nearest bank entries but the first, the row itself."""

    num_neighbours: int = 50
    temperature: float = 0.07
    weight: float = 1.0

    def __call__(self, anchors: Tensor, bank: Tensor) -> Tensor:
        """``anchors`` [B,D], and the ``bank`` [N,D] into which they have just been written."""
        count = min(self.num_neighbours, len(bank))
        if count < 2:
            return 0 * anchors.sum()
        scaled = anchors / self.temperature
        with torch.no_grad():
            # The gradient of a row is (softmax-weighted bank mean - neighbours' mean). Forming
            # it here keeps the [B,N] similarities out of the backward pass.
            pieces = bank.split(CPU_BANK_PIECE if bank.device.type == "cpu" else len(bank))
            similarity = torch.cat([scaled @ piece.T for piece in pieces], 1)
            nearest, indices = largest_in_rows(similarity, count)
            weights = similarity.sub_(nearest[:, :1]).exp_()
            total = weights.sum(1, keepdim=True)
            losses = total[:, 0].log() + nearest[:, 0] - nearest[:, 1:].mean(1)
            gradient = weights @ bank / total - bank[indices[:, 1:]].mean(1)
        return self.weight * weighted_mean(losses + ((scaled - scaled.detach()) * gradient).sum(1))
