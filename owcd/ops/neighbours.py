"""Nearest neighbours by cosine, without ever holding an N x N matrix."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.ops import inverted_index

EXACT_LIMIT = 25_000  # rows; beyond it an inverted index is the quicker way
CHUNK_ELEMENTS = 2**22
PROBED_CELLS = 12


@torch.no_grad()
def nearest_neighbours(features: Tensor, count: int) -> Tensor:
    """Return each row's nearest other rows, nearest first: ``[N, D] -> [N, min(count, N - 1)]``.

    The search is exact up to ``EXACT_LIMIT`` rows or on a GPU, and approximate (FAISS) otherwise.
    """
    rows = torch.arange(len(features), device=features.device)
    count = max(0, min(count, len(features) - 1))
    if count == 0:
        return rows.new_empty(len(features), 0)
    unit = F.normalize(features.float(), dim=1)
    if len(unit) <= EXACT_LIMIT or unit.is_cuda:
        return _search_exactly(unit, rows, count)
    neighbours = _search_index(unit, count)
    # A row in a sparse corner can find too few others in the cells that were probed.
    short = (neighbours < 0).any(dim=1)
    if short.any():
        neighbours[short] = _search_exactly(unit, rows[short], count)
    return neighbours


def _search_exactly(unit: Tensor, rows: Tensor, count: int) -> Tensor:
    found = rows.new_empty(len(rows), count)
    step = max(1, CHUNK_ELEMENTS // len(unit))
    for chunk, out in zip(rows.split(step), found.split(step), strict=True):
        similarity = unit[chunk] @ unit.T
        similarity.scatter_(1, chunk[:, None], -math.inf)
        out.copy_(similarity.topk(count, dim=1).indices)
    return found


def _search_index(unit: Tensor, count: int) -> Tensor:
    points = unit.cpu().contiguous().numpy()
    found = torch.from_numpy(inverted_index.search(points, count + 1, PROBED_CELLS))
    # Among duplicates a row need not come first in its own list, or appear in it at all.
    is_self = found == torch.arange(len(found))[:, None]
    return found.gather(1, is_self.byte().argsort(dim=1, stable=True)[:, :count])


def smooth_over_neighbours(features: Tensor, rounds: int, count: int = 10) -> Tensor:
    """Replace each unit row of ``features [N, D]`` by its neighbourhood's mean direction.

    Repeated, this draws a class that winds through the space together, where k-means would cut it.
    """
    neighbours = nearest_neighbours(features, count)
    for _ in range(rounds if neighbours.numel() else 0):
        features = F.normalize(features + F.embedding_bag(neighbours, features, mode="sum"))
    return features
