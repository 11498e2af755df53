"""Assigners: (logits [B,K], prior [K] or None) -> soft labels [B,K] in float32, no gradient."""

import torch
from torch import Tensor, nn

from owcd.errors import OwcdError
from owcd.models.priors import PriorConfig, build_prior
from owcd.ops.sinkhorn import sinkhorn
from owcd.registry import ASSIGNERS
from owcd.structures import Task


@ASSIGNERS.register_module()
class SinkhornAssigner(nn.Module):
    """Optimal transport: the batch is shared out among the classes.

    Args:
        prior: The shares to aim at when a call gives none. See `owcd.models.priors`.
    """

    def __init__(
        self,
        epsilon: float = 0.05,
        num_iters: int = 3,
        prior: PriorConfig = None,
        task: Task | None = None,
        num_classes: int | None = None,
    ) -> None:
        super().__init__()
        if epsilon <= 0 or num_iters < 1:
            raise OwcdError("SinkhornAssigner needs epsilon > 0 and num_iters >= 1.")
        self.epsilon, self.num_iters = epsilon, num_iters
        self.prior = build_prior(prior, task, num_classes)

    @torch.no_grad()
    def forward(self, logits: Tensor, prior: Tensor | None = None) -> Tensor:
        if prior is None and self.prior is not None:
            prior = self.prior(logits.float())
        return sinkhorn(logits, self.epsilon, self.num_iters, prior)


@ASSIGNERS.register_module()
class SoftmaxAssigner(nn.Module):
    """Each row on its own. A prior reweights the classes, but forces no balance."""

    def __init__(self, temperature: float = 0.1) -> None:
        super().__init__()
        if temperature <= 0:
            raise OwcdError("SoftmaxAssigner needs a temperature above 0.")
        self.temperature = temperature

    @torch.no_grad()
    def forward(self, logits: Tensor, prior: Tensor | None = None) -> Tensor:
        scores = logits.float() / self.temperature
        return (scores if prior is None else scores + prior.to(scores).log()).softmax(1)
