"""Place the photos on a map, and the classes in a tree."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from owcd.discovery.fit.rows import unit_length

LANDMARKS = 2000
_LEAST_FOR_TSNE = 30


def map_positions(features: np.ndarray, seed: int) -> np.ndarray:
    """Return places in the unit square, ``[N,D] -> [N,2]``, from the features and no labels.

    t-SNE lays out a sample, and every other photo goes among its nearest photos of that sample.
    """
    # Imported late, since the report needs the tree alone, and has to be quick.
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    random = np.random.default_rng(seed)
    width = min(50, *features.shape)
    reduced = PCA(width, random_state=seed).fit_transform(unit_length(features))
    if len(features) < _LEAST_FOR_TSNE:
        places = reduced[:, :2]
    else:
        landmarks = random.permutation(len(features))[:LANDMARKS]
        perplexity = min(30, len(landmarks) // 5)
        tsne = TSNE(perplexity=perplexity, max_iter=500, random_state=seed)
        laid_out = tsne.fit_transform(reduced[landmarks])
        nearest = NearestNeighbors(n_neighbors=5).fit(reduced[landmarks]).kneighbors(reduced)[1]
        around = laid_out[nearest]  # [N,5,2]
        # The most central of the five: their mean could fall in the void between two clusters.
        spread = np.linalg.norm(around[:, :, None] - around[:, None], axis=3).sum(axis=2)
        places = around[np.arange(len(around)), spread.argmin(axis=1)]
        places += random.normal(0, np.ptp(laid_out) / 120, places.shape)
        places[landmarks] = laid_out
    places = places - places.min(axis=0)
    return (places / np.maximum(places.max(axis=0), 1e-12)).astype(np.float32)


def class_tree(centres: np.ndarray) -> list[tuple[int, int, float]]:
    """Join the most alike of ``centres [K,D]`` first. Join number i makes the node K + i."""
    if len(centres) < 2:
        return []
    joins = linkage(unit_length(centres), "ward", optimal_ordering=len(centres) <= 300)
    return [(int(left), int(right), round(float(height), 4)) for left, right, height, _ in joins]
