"""Balanced assignment by Sinkhorn's iteration."""

import torch
from torch import Tensor

from owcd.ops.distributed import all_gather, world_size


@torch.no_grad()
def sinkhorn(
    logits: Tensor, epsilon: float = 0.05, num_iters: int = 3, prior: Tensor | None = None
) -> Tensor:
    """Turn ``logits`` [B,K] into soft labels [B,K] whose class totals approach ``prior`` [K].

    Rows sum to 1. Class totals are taken over all processes. The iteration runs in the log domain
    and in float32, since exp(logits / epsilon) overflows.
    """
    plan = logits.float() / epsilon
    log_prior = 0.0 if prior is None else prior.to(plan).clamp_min(1e-30).log()
    for _ in range(num_iters):
        log_mass = plan.logsumexp(0)
        if world_size() > 1:
            log_mass = all_gather(log_mass[None]).logsumexp(0)
        # Constant factors, such as 1/B for each row, cancel in the next normalisation.
        plan = (plan - log_mass + log_prior).log_softmax(1)
    return plan.softmax(1)
