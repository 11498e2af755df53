"""Groupers: a weighted graph, as a sparse matrix [N,N] -> each node's group [N], from 0."""

import importlib.util
import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from owcd.errors import OwcdError
from owcd.registry import GROUPERS


@GROUPERS.register_module()
@dataclass
class SpectralGrouper:
    """Spectral clustering into as many groups as there are classes."""

    num_classes: int

    def __call__(self, graph: sparse.csr_array, seed: int) -> np.ndarray:
        from sklearn.cluster import SpectralClustering

        if graph.shape[0] <= self.num_classes:
            return np.arange(graph.shape[0])
        method = SpectralClustering(self.num_classes, affinity="precomputed", random_state=seed)
        with warnings.catch_warnings():
            # A graph that falls apart is no fault: its parts are groups.
            warnings.filterwarnings("ignore", message="Graph is not fully connected")
            return method.fit_predict(graph.toarray())


@GROUPERS.register_module()
@dataclass
class LouvainGrouper:
    """Communities of high modularity, with each link read both ways. It needs no count.

    Args:
        resolution: Higher values give more and smaller groups.
    """

    resolution: float = 1.0

    def __call__(self, graph: sparse.csr_array, seed: int) -> np.ndarray:
        import networkx

        communities = networkx.community.louvain_communities(
            networkx.from_scipy_sparse_array((graph + graph.T) / 2),
            resolution=self.resolution,
            seed=seed,
        )
        groups = np.empty(graph.shape[0], dtype=np.int64)
        for number, nodes in enumerate(communities):
            groups[list(nodes)] = number
        return groups


@GROUPERS.register_module()
@dataclass
class InfoMapGrouper:
    """Two-level InfoMap on the directed graph. Its package is under the GPL, and so optional."""

    def __call__(self, graph: sparse.csr_array, seed: int) -> np.ndarray:
        if importlib.util.find_spec("infomap") is None:
            raise OwcdError(
                "InfoMapGrouper needs the package infomap, which is under the GPL. Run: pip "
                "install infomap. Or do without it: --cfg-options model.grouper=LouvainGrouper"
            )
        from infomap import Infomap

        links, groups = graph.tocoo(), np.arange(graph.shape[0])
        if links.nnz:
            method = Infomap(two_level=True, directed=True, silent=True, seed=seed + 1)
            method.add_links(
                zip(links.row.tolist(), links.col.tolist(), links.data.tolist(), strict=True)
            )
            method.run()
            # A node without links is unknown to InfoMap, and stays a group of its own.
            for node, module in method.get_modules().items():
                groups[node] = len(groups) + module
        return np.unique(groups, return_inverse=True)[1]
