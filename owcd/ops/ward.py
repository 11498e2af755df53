"""Ward's agglomerative clustering."""

import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor

from owcd.ops.kmeans import class_means, nearest_centre

ROWS_PER_PRODUCT = 512


def ward_clusters(points: Tensor, count: int, tree_rows: int) -> Tensor:
    """Cut ``points`` [N,D] into at most ``count`` clusters, and return each row's [N].

    The tree holds at most ``tree_rows`` evenly spaced rows. The others join the nearest mean.
    """
    size = min(len(points), tree_rows)
    rows = torch.arange(size, device=points.device) * len(points) // size
    if size < 2:
        return torch.zeros_like(rows)
    tree = linkage(_condensed_distances(points[rows]).numpy(), method="ward")
    cut = torch.from_numpy(fcluster(tree, count, criterion="maxclust") - 1).to(rows)
    clusters = nearest_centre(points, class_means(points[rows], cut, int(cut.max()) + 1))[1]
    return clusters.index_copy_(0, rows, cut)


def _condensed_distances(points: Tensor) -> Tensor:
    """Return SciPy's ``pdist`` [N(N-1)/2] by matrix products, which is many times quicker."""
    found, filled = torch.empty(len(points) * (len(points) - 1) // 2, dtype=torch.float64), 0
    for first in range(0, len(points), ROWS_PER_PRODUCT):
        block = torch.cdist(points[first : first + ROWS_PER_PRODUCT], points[first:]).cpu()
        for row, line in enumerate(block):
            later = line[row + 1 :]
            found[filled : filled + len(later)] = later
            filled += len(later)
    return found
