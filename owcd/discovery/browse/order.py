"""Put photos in the order in which the user goes through them."""

import numpy as np

from owcd.discovery.fit.rows import unit_length
from owcd.discovery.table import Table

BLOCK_ROWS = 4096  # so that no second copy of all features is made


def order_questions(table: Table, is_open: np.ndarray) -> np.ndarray:
    """Return the rows that are ``is_open [N]``, the most useful to label first."""
    # The model does not ask about a photo whose label has been taken back since.
    suggested = table.model.fitted["questions"]
    order = np.concatenate([suggested, np.setdiff1d(np.arange(len(is_open)), suggested)])
    order = order[is_open[order]]
    is_answered = np.isin(table.bursts[order], table.bursts[~is_open])
    return order[np.argsort(is_answered, kind="stable")]


def cosines(features: np.ndarray, rows: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Return how near each of ``rows`` lies to the centre of the rows ``like``."""
    total = np.sum([unit_length(features[block]).sum(axis=0) for block in _blocks(like)], axis=0)
    centre = unit_length(total)
    return np.concatenate([unit_length(features[block]) @ centre for block in _blocks(rows)])


def stacked(table: Table, rows: np.ndarray, score: np.ndarray) -> list[list[int]]:
    """Join the rows of each burst that share a pile. The best stack and its best row come first."""
    stack = np.unique(table.stacks[rows], return_inverse=True)[1]
    means = np.bincount(stack, score) / np.bincount(stack) if len(rows) else score
    order = np.lexsort((-score, stack, -means[stack]))
    joined: dict[int, list[int]] = {}
    for number, row in zip(stack[order].tolist(), rows[order].tolist(), strict=True):
        joined.setdefault(number, []).append(row)
    return list(joined.values())


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // BLOCK_ROWS + 1)
