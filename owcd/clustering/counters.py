"""Estimate the number of classes: ``counter(features[N, D], labels[N], seed) -> ClassCount``."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from owcd.clustering.auto import Collection
from owcd.clustering.checks import require_few_columns, require_finite, require_varied
from owcd.clustering.count import ClassCount
from owcd.clustering.solving import Wanted
from owcd.clustering.sphere import Sphere, content_order
from owcd.errors import OwcdError
from owcd.ops.kmeans import semi_supervised_kmeans
from owcd.ops.matching import matched_hits
from owcd.registry import COUNTERS
from owcd.structures import Config

DEFAULT_COUNTER = "AutoCounter"


def build_counter(config: Config | None) -> Callable[[Tensor, Tensor, int], ClassCount]:
    """Build the counter that ``config`` names, or else the default one."""
    if isinstance(config, dict) and config.get("type") == "MergeTreeCounter":
        raise OwcdError(
            "MergeTreeCounter has been removed, since it took bursts for classes. Name no counter, "
            f"and {DEFAULT_COUNTER} counts as the estimator does."
        )
    return COUNTERS.build(config or dict(type=DEFAULT_COUNTER))


def _prepare(features: Tensor, labels: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows in content order, and their labels as -1 or 0 to K_o - 1 without gaps."""
    if features.ndim != 2 or labels.shape != features.shape[:1] or features.numel() == 0:
        raise OwcdError(
            "Counting classes needs features [N, D] and labels [N], "
            f"not {list(features.shape)} and {list(labels.shape)}."
        )
    precision = torch.promote_types(features.dtype, torch.float32)  # as the estimator chooses it
    rows = features.detach().to("cpu", precision).numpy()
    require_finite(rows)
    require_varied(rows)
    given = labels.cpu().long().clamp_min(-1).numpy()
    given[given >= 0] = np.unique(given[given >= 0], return_inverse=True)[1]
    order = content_order(rows, given)
    return rows[order], given[order]


@COUNTERS.register_module()
class AutoCounter:
    """The count of ``method="auto"``, which allows for bursts and for labels that were chosen."""

    def __call__(self, features: Tensor, labels: Tensor, seed: int = 0) -> ClassCount:
        rows, given = _prepare(features, labels)
        require_few_columns(rows)
        return Collection(rows, seed).study(given).find_classes(Wanted()).count


@COUNTERS.register_module()
class KMeansSearchCounter:
    """GCD's search (Vaze et al., 2022): the K at which plain k-means best fits the labelled rows.

    The range spans the counts tried whose accuracy is within one standard error of the best.
    """

    def __init__(self, max_classes: int = 1000, restarts: int = 1) -> None:
        self.max_classes = max_classes
        self.restarts = restarts

    def __call__(self, features: Tensor, labels: Tensor, seed: int = 0) -> ClassCount:
        rows, given = _prepare(features, labels)
        unit = torch.from_numpy(Sphere.fit(rows).project(rows)).float()
        labelled, num_known = given >= 0, int(given.max()) + 1
        if num_known < 2:
            raise OwcdError("The k-means search needs labelled rows of at least two classes.")
        if self.max_classes < num_known:
            raise OwcdError(f"max_classes is {self.max_classes}, but {num_known} are labelled.")
        most = min(self.max_classes, num_known + int((~labelled).sum()))
        if most == num_known:
            return ClassCount(most, most, most)
        tried: dict[int, float] = {}
        blind = torch.full((len(unit),), -1)

        def accuracy(count: int) -> float:
            if count not in tried:
                clusters = semi_supervised_kmeans(unit, blind, count, seed, self.restarts)[1]
                tried[count] = matched_hits(given[labelled], clusters.numpy()[labelled]).mean()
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
