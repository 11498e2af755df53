"""The share of known-class rows in the unlabelled set, which nnPU and Dist-PU need."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from owcd.errors import OwcdError
from owcd.models.refiners.base import PURefiner
from owcd.ops.distributed import all_sum

NUM_BINS = 200
LOGIT_RANGE = 10.0


def best_bin_estimate(positive_counts: Tensor, unlabelled_counts: Tensor) -> Tensor:
    """Estimate the positive share from two histograms [bins] of scores (Garg et al., 2021).

    Above a threshold that no negative passes, the unlabelled set's share over the positive set's
    is the prior. The threshold is the one with the lowest upper confidence bound on that ratio.
    """
    counts = torch.stack([positive_counts, unlabelled_counts])
    totals = counts.sum(1, keepdim=True)
    positive, unlabelled = counts.flip(1).cumsum(1) / totals
    slack = (math.log(4 / 0.1) / (2 * totals)).sqrt().sum()
    best = ((unlabelled + slack) / positive).argmin()
    return unlabelled[best] / positive[best]


class RefinerWithPrior(PURefiner):
    """``prior`` is a number, or ``"estimated"``: 0.5 at first, then re-estimated every epoch."""

    prior: Tensor
    histograms: Tensor

    def __init__(
        self, in_features: int, num_known: int, hidden_widths: Sequence[int], prior: float | str
    ) -> None:
        super().__init__(in_features, num_known, hidden_widths)
        self.estimates_prior = prior == "estimated"
        if not self.estimates_prior and not (isinstance(prior, float) and 0 < prior < 1):
            raise OwcdError(f"A PU prior is 'estimated' or lies between 0 and 1, not {prior!r}.")
        self.register_buffer("prior", torch.tensor(0.5 if self.estimates_prior else prior))
        self.register_buffer("histograms", torch.zeros(2, NUM_BINS))

    def observe(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> None:
        if self.estimates_prior:
            for row, logits in enumerate((positive_logits, unlabeled_logits)):
                bins = ((logits / LOGIT_RANGE + 1) * NUM_BINS / 2).long().clamp(0, NUM_BINS - 1)
                self.histograms[row].index_add_(0, bins, torch.ones_like(logits))

    def end_epoch(self) -> None:
        histograms = all_sum(self.histograms)
        if histograms.any():
            self.prior.copy_(best_bin_estimate(histograms[0], histograms[1]).clamp(0.05, 0.95))
        self.histograms.zero_()
