"""Estimate the number of classes: ``counter(features[N, D], labels[N], seed) -> ClassCount``."""

from functools import cache

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment, minimize_scalar
from sklearn.metrics.cluster import contingency_matrix
from torch import Tensor

from owcd.clustering.auto import Collection
from owcd.clustering.count import ClassCount
from owcd.clustering.merge_tree.recipe import discover_classes
from owcd.clustering.solving import Wanted
from owcd.clustering.sphere import Sphere, content_order
from owcd.errors import OwcdError
from owcd.ops.kmeans import semi_supervised_kmeans
from owcd.registry import COUNTERS


def _prepare(features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Return unit rows in content order, and their labels as -1 or 0 to K_o - 1 without gaps."""
    if features.ndim != 2 or labels.shape != features.shape[:1] or features.numel() == 0:
        raise OwcdError(
            "Counting classes needs features [N, D] and labels [N], "
            f"not {list(features.shape)} and {list(labels.shape)}."
        )
    rows, given = features.detach().cpu().float().numpy(), labels.cpu().long().numpy()
    if not np.isfinite(rows).all():
        raise OwcdError("The features hold NaN or infinite values, so classes cannot be counted.")
    if (rows == rows[0]).all():
        raise OwcdError("The features are constant: every row is the same.")
    order = content_order(rows, given)
    rows, given = rows[order], given[order]
    given[given >= 0] = np.unique(given[given >= 0], return_inverse=True)[1]
    unit = torch.from_numpy(Sphere.fit(rows).project(rows)).float()
    return unit, torch.from_numpy(given).clamp_min(-1)


@COUNTERS.register_module()
class AutoCounter:
    """The count of ``method="auto"``, which allows for bursts and for labels that were chosen."""

    def __call__(self, features: Tensor, labels: Tensor, seed: int = 0) -> ClassCount:
        features, labels = _prepare(features, labels)
        return Collection(features, seed).study(labels.numpy()).find_classes(Wanted()).count


@COUNTERS.register_module()
class MergeTreeCounter:
    """Merge small clusters as far as the known classes suggest. It takes labels to be random."""

    def __call__(self, features: Tensor, labels: Tensor, seed: int = 0) -> ClassCount:
        return discover_classes(*_prepare(features, labels), seed=seed).count


@COUNTERS.register_module()
class KMeansSearchCounter:
    """GCD's search (Vaze et al., 2022): the K at which plain k-means best fits the labelled rows.

    The range spans the counts tried whose accuracy is within one standard error of the best.
    """

    def __init__(self, max_classes: int = 1000, restarts: int = 1) -> None:
        self.max_classes = max_classes
        self.restarts = restarts

    def __call__(self, features: Tensor, labels: Tensor, seed: int = 0) -> ClassCount:
        features, labels = _prepare(features, labels)
        labelled, num_known = labels >= 0, int(labels.max()) + 1
        if num_known < 2:
            raise OwcdError("The k-means search needs labelled rows of at least two classes.")
        if self.max_classes < num_known:
            raise OwcdError(f"max_classes is {self.max_classes}, but {num_known} are labelled.")
        most = min(self.max_classes, num_known + int((~labelled).sum()))
        if most == num_known:
            return ClassCount(most, most, most)
        tried: dict[int, float] = {}

        @cache
        def accuracy(count: int) -> float:
            blind = torch.full_like(labels, -1)
            clusters = semi_supervised_kmeans(features, blind, count, seed, self.restarts)[1]
            table = contingency_matrix(labels[labelled].numpy(), clusters[labelled].numpy())
            tried[count] = table[linear_sum_assignment(table, maximize=True)].sum() / table.sum()
            return tried[count]

        minimize_scalar(
            lambda count: -accuracy(int(count)),
            bounds=(num_known, most),
            method="bounded",
            options=dict(xatol=0.5),
        )
        best = max(sorted(tried), key=accuracy)
        error = np.sqrt(tried[best] * (1 - tried[best]) / int(labelled.sum()))
        close = [count for count, value in tried.items() if value >= tried[best] - error]
        return ClassCount(best, min(close), max(close))
