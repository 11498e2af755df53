"""PromptCAL's graph: links between rows whose neighbourhoods overlap, spread by diffusion."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


@torch.no_grad()
def diffused_links(features: Tensor, present: Tensor, neighbours: int, quantile: float) -> Tensor:
    """Return the links [N,N] among those unit ``features`` [N,D] that are ``present`` [N].

    Of the affinities above the mean of the non-zero ones, those above their ``quantile`` are links.
    """
    similarity = (features @ features.T).masked_fill_(~present, -2).fill_diagonal_(-2)
    closeness, nearest = similarity.topk(min(neighbours, len(features)), dim=1)
    is_edge = (closeness > -2) & present[:, None]
    edges = similarity.zero_().scatter_(1, nearest, is_edge.to(similarity))
    # Two rows count each node that has both as neighbours, and each that has the other as one.
    consensus = _product(edges.T, edges).fill_diagonal_(0).add_(edges).add_(edges.T)
    transition = consensus.div_(consensus.sum(1, keepdim=True).clamp_min(1))
    affinity = _product(transition, _product(transition, transition.T))
    affinity.diagonal().add_(present)

    mean = affinity.sum() / affinity.count_nonzero()
    values = affinity[affinity > mean] if affinity.is_cpu else affinity.flatten()
    last = (values > mean).sum() - 1
    place = (last - (quantile * last).floor()).long().clamp_min(0)
    ordered = torch.cat([values.sort(descending=True).values, mean[None]])
    return affinity > ordered.gather(0, place[None])


def _product(sparse: Tensor, dense: Tensor) -> Tensor:
    """Skipping the zeros saves a CPU most of the time, but would make a GPU wait."""
    if not sparse.is_cpu:
        return sparse @ dense
    rows, columns = sparse.nonzero(as_tuple=True)
    weights, starts = sparse[rows, columns], torch.searchsorted(rows, torch.arange(len(sparse)))
    # Weighted sums of rows, in strips that stay in the cache: four times as fast as torch.sparse.
    strips = [
        embedding_bag(columns, strip.contiguous(), starts, mode="sum", per_sample_weights=weights)
        for strip in dense.split(64, dim=1)
    ]
    return torch.cat(strips, dim=1)
