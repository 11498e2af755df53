"""What all PU refiners share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from owcd.models.necks import MLP
from owcd.ops.distributed import all_gather


class PUBatch(NamedTuple):
    """A step's rows as a refiner sees them. No gradient reaches the backbone from here."""

    features: Tensor  # [Bl+Bu,D], the labelled (positive) rows first
    unlabelled_ids: Tensor  # [Bu] in 0..num_unlabelled-1
    # (rows a [M], rows b [M], w) -> the features [M,D] of the inputs w * a + (1 - w) * b
    encode_mix: Callable[[Tensor, Tensor, float | Tensor], Tensor]
    progress: float = 0.0
    global_risk: bool = False  # whether `risk` is to see the rows of all processes

    @classmethod
    def of(cls, features: Tensor, unlabelled_ids: Tensor, progress: float = 0.0) -> "PUBatch":
        """Return a batch whose mixes are of the features themselves, which needs no second pass."""

        def encode_mix(first: Tensor, second: Tensor, weight: float | Tensor) -> Tensor:
            return torch.lerp(features[second], features[first], weight).detach()

        return cls(features, unlabelled_ids, encode_mix, progress)

    @property
    def num_positive(self) -> int:
        return len(self.features) - len(self.unlabelled_ids)


class PURefiner(nn.Module, ABC):
    """A binary head on the detached feature. A new PU algorithm defines `risk` alone.

    Args:
        hidden_widths: The head's hidden layers; empty for a linear head.
    """

    def __init__(
        self, in_features: int, num_known: int, hidden_widths: Sequence[int] = (1000, 1000)
    ) -> None:
        super().__init__()
        self.num_known = num_known
        # One logit: its sigmoid is the positive output of a two-way softmax.
        self.head = MLP(in_features, (*hidden_widths, 1))

    @abstractmethod
    def risk(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> Tensor:
        """Return the scalar to minimise, given logits [Bl] and [Bu]. Neither is ever empty."""

    def forward(self, features: Tensor) -> Tensor:
        """Return the logits [B] that ``features`` [B,D] belong to a known class."""
        return self.head(features.detach().float())[:, 0]

    def loss(self, batch: PUBatch) -> Tensor:
        logits = self(batch.features)
        positive, unlabelled = logits[: batch.num_positive], logits[batch.num_positive :]
        if not (len(positive) and len(unlabelled)):
            return 0 * logits.sum()
        self.observe(positive.detach(), unlabelled.detach())
        if batch.global_risk:
            positive, unlabelled = all_gather(positive), all_gather(unlabelled)
        return self.risk(positive, unlabelled) + self.regulariser(logits, batch)

    def observe(self, positive_logits: Tensor, unlabeled_logits: Tensor) -> None:
        """Gather statistics for `end_epoch`."""

    def regulariser(self, logits: Tensor, batch: PUBatch) -> Tensor | float:
        """Return a term that needs more than the ``logits`` [Bl+Bu], such as a mixup loss."""
        return 0.0

    def end_epoch(self) -> None:
        """Update what is estimated once an epoch, alike on all processes."""

    def known_score(self, features: Tensor) -> Tensor:
        """Return scores [B]; above 0.5 means known."""
        return self(features).sigmoid()

    @torch.no_grad()
    def refine(self, q: Tensor, features: Tensor) -> Tensor:
        """Zero the entries of ``q`` [B,K] on the side that the head rules out."""
        if self.num_known in (0, q.shape[1]):
            return q
        is_known_class = torch.arange(q.shape[1], device=q.device) < self.num_known
        allowed = (self.known_score(features) > 0.5)[:, None] == is_known_class
        # A row whose allowed entries underflowed to 0 must still have its argmax among them.
        return q.clamp_min(torch.finfo(q.dtype).tiny) * allowed
