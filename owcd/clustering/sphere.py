"""Put features on the unit sphere, in an order that depends on their content alone."""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

NARROW = 16  # with fewer columns, a row's length says too much to be dropped


class Sphere(NamedTuple):
    """A map to unit vectors. Embeddings are just scaled; narrow tables keep their distances.

    A narrow table is centred and lifted by one constant column, so that it covers a small and
    almost flat cap of the sphere.
    """

    centre: np.ndarray  # [D]
    height: np.ndarray  # a scalar; 0 for no lift

    @classmethod
    def fit(cls, features: np.ndarray) -> "Sphere":
        if features.shape[1] >= NARROW:
            return cls(np.zeros(features.shape[1]), np.zeros(()))
        centre = features.mean(axis=0, dtype=np.float64)
        reach = np.linalg.norm(features - centre, axis=1).max()
        return cls(centre, np.array(2 * reach or 1.0))

    def project(self, features: np.ndarray) -> np.ndarray:
        """``[N, D] -> [N, D]``, or ``[N, D + 1]`` for a narrow table."""
        if self.height:
            flat = (features - self.centre) / self.height
            return normalize(np.column_stack([flat, np.ones(len(flat))]))
        # Dividing by the largest entry first keeps the squares from overflowing.
        return normalize(normalize(features, norm="max"), copy=False)


def content_order(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return indices ``[N]`` that arrange the rows in one way, whatever order they came in."""
    by_label = np.argsort(labels, kind="stable")
    # Big-endian bytes compare leading digits first, so rounding noise seldom changes the order.
    rows = np.ascontiguousarray(features[by_label], dtype=features.dtype.newbyteorder(">"))
    keys = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1])))[:, 0]
    return by_label[np.argsort(keys, kind="stable")]
