"""Non-negative PU learning (Kiryo et al., NeurIPS 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from owcd.errors import OwcdError, suggest
from owcd.models.refiners.class_prior import RefinerWithPrior
from owcd.registry import REFINERS

SURROGATES = ("sigmoid", "logistic")


@REFINERS.register_module()
class NNPURefiner(RefinerWithPrior):
    """When the negative risk falls below ``-beta``, the step climbs it instead, times ``gamma``."""

    def __init__(
        self,
        in_features: int,
        num_known: int,
        hidden_widths: Sequence[int] = (1000, 1000),
        prior: float | str = "estimated",
        surrogate: str = "sigmoid",
        beta: float = 0.0,
        gamma: float = 1.0,
    ) -> None:
        super().__init__(in_features, num_known, hidden_widths, prior)
        if surrogate not in SURROGATES:
            raise OwcdError(f"No surrogate '{surrogate}'. {suggest(surrogate, SURROGATES)}")
        self.surrogate, self.beta, self.gamma = surrogate, beta, gamma

    def _mean_loss(self, margins: Tensor) -> Tensor:
        return ((-margins).sigmoid() if self.surrogate == "sigmoid" else softplus(-margins)).mean()

    def risk(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> Tensor:
        positive = self.prior * self._mean_loss(positive_logits)
        negative = self._mean_loss(-unlabeled_logits)
        negative = negative - self.prior * self._mean_loss(-positive_logits)
        # This has the value of positive - beta and the gradient of -gamma * negative.
        correction = (positive - self.beta).detach() - self.gamma * (negative - negative.detach())
        return torch.where(negative >= -self.beta, positive + negative, correction)
