"""Turn each row's clusters at several levels into a tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from owcd.fileio import runs


def level_names(num_levels: int, target_level: int) -> list[str]:
    """Name the levels: ``coarse``, ``target``, ``fine``, with numbers further from the target."""

    def name(distance: int) -> str:
        side = "fine" if distance > 0 else "coarse"
        return {0: "target", 1: side}.get(abs(distance), f"{side}_{abs(distance)}")

    return [name(level - target_level) for level in range(num_levels)]


def build_taxonomy(
    levels: np.ndarray,
    sizes: Sequence[int],
    target_level: int,
    affinities: Sequence[np.ndarray],
    cluster_names: Sequence[str],
) -> dict[str, Any]:
    """Return the content of ``taxonomy.json``.

    Each cluster hangs under the cluster of the level above that holds most of its rows. Clusters
    without rows are left out.

    Args:
        levels: [N,L], each row's cluster at every level, coarse to fine.
        affinities: For each level, the cosines [K_level,K] to the target level's prototypes.
        cluster_names: Of the target level's K clusters.
    """
    names = level_names(len(sizes), target_level)

    def shared_rows(first: int, second: int) -> np.ndarray:
        counts = np.zeros((sizes[first], sizes[second]), dtype=np.int64)
        np.add.at(counts, (levels[:, first], levels[:, second]), 1)
        return counts

    parents = [np.zeros(sizes[0], dtype=np.int64)]
    parents += [shared_rows(level - 1, level).argmax(0) for level in range(1, len(sizes))]

    def children(level: int, parent: int) -> list[dict[str, Any]]:
        if level == len(sizes):
            return []
        rows = np.bincount(levels[:, level], minlength=sizes[level])
        return [
            {
                "level": names[level],
                "cluster": cluster,
                "name": cluster_names[cluster] if level == target_level else None,
                "rows": int(rows[cluster]),
                "children": children(level + 1, cluster),
            }
            for cluster in np.flatnonzero((parents[level] == parent) & (rows > 0)).tolist()
        ]

    others = [level for level in range(len(sizes)) if level != target_level]
    return {
        "format_version": runs.FORMAT.version,
        "levels": dict(zip(names, sizes, strict=True)),
        "cluster_names": list(cluster_names),
        "tree": children(0, 0),
        "shared_rows": {names[each]: shared_rows(each, target_level).tolist() for each in others},
        "affinity": {
            names[each]: affinities[each].astype(float).round(4).tolist() for each in others
        },
    }
