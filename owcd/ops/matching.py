"""Hungarian matching of clusters to classes."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

if TYPE_CHECKING:
    from torch import Tensor


def match_clusters(classes: np.ndarray, clusters: np.ndarray) -> dict[int, int]:
    """Return the one-to-one map from cluster to class under which most rows [N] agree.

    Ids need not be consecutive. Clusters beyond the number of classes stay unmatched.
    """
    class_ids, class_index = np.unique(classes, return_inverse=True)
    cluster_ids, cluster_index = np.unique(clusters, return_inverse=True)
    counts = np.zeros((len(cluster_ids), len(class_ids)), dtype=np.int64)
    np.add.at(counts, (cluster_index, class_index), 1)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return dict(zip(cluster_ids[rows].tolist(), class_ids[columns].tolist(), strict=True))


def matched_hits(classes: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return which rows [N] are right under the best matching."""
    mapping = match_clusters(classes, clusters)
    pairs = zip(clusters.tolist(), classes.tolist(), strict=True)
    return np.array([mapping.get(cluster) == truth for cluster, truth in pairs], dtype=bool)


def known_first(
    labels: "Tensor", clusters: "Tensor", num_known: int, num_clusters: int
) -> "Tensor":
    """Order the clusters [K] so that the first ones are those that best fit the known classes.

    ``labels`` [M] and ``clusters`` [M] are those of the labelled rows.
    """
    votes = np.zeros((num_known, num_clusters))
    np.add.at(votes, (labels.cpu().numpy(), clusters.cpu().numpy()), 1)
    known = linear_sum_assignment(votes, maximize=True)[1]
    return clusters.new_tensor([*known, *np.setdiff1d(np.arange(num_clusters), known)])
