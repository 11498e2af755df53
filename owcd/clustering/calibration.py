"""Turn a mixture's probabilities, which are far too sure, into chances of being right.

A mixture takes its classes as given. A row is also wrong if its class was split, or mixed with
another, or if it belongs to a class that was never found.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.refinement import Hints

RIVAL_POWER = 0.25  # flattens the other classes' shares
# Logistic regressions of being right on the `row_signs` and on the plenty of labels, over many
# collections and ways of labelling them. `tools/tune_auto.py` fits them.
WEIGHTS = {
    "known": (-1.98, 0.17, -0.83, 0.16, 0.35),
    "new": (-1.25, 0.31, 0.51, 0, 0.2),
    "untaught": (-1.06, 0.33, 0, 0, 0),  # any class of a fit in which labels only name
}


class Teaching(NamedTuple):
    """The labels that shaped a fit's classes. There are none where they only named them."""

    num_labels: int = 0
    num_known: int = 0

    @property
    def plenty(self) -> float:
        return math.log1p(self.num_labels / max(1, self.num_known))

    def kinds(self, count: int) -> list[str]:
        """Return the key in `WEIGHTS` for each of ``count`` classes."""
        others = "new" if self.num_known else "untaught"
        return ["known"] * self.num_known + [others] * (count - self.num_known)


def row_signs(membership: Tensor, hints: Hints) -> Tensor:
    """Return ``[N, 4]``: a one, how sure the mixture is, how new the row looks, and its lead.

    The lead is that of the row's class among the known ones, by the labels' own classifier.
    """
    top, best = membership.max(dim=1, keepdim=True)
    scores = F.pad(hints.known, (0, 1))
    own = best.clamp_max(hints.known.shape[1])
    lead = scores.gather(1, own) - scores.scatter(1, own, 0).amax(dim=1, keepdim=True)
    sureness, newness = (top / (1.001 - top)).log(), (hints.new[:, None] / 2).tanh()
    return torch.cat([torch.ones_like(top), sureness, newness, lead], dim=1)


class Calibration(NamedTuple):
    weights: Tensor  # [K, 4]: of `row_signs`, in the log-odds that a row of each class is right
    is_clear: Tensor  # a scalar: whether the classes lie so far apart that nothing is in doubt

    @classmethod
    def after(cls, teaching: Teaching, count: int, is_clear: bool) -> "Calibration":
        table = torch.tensor([WEIGHTS[kind] for kind in teaching.kinds(count)])
        table[:, 0] += table[:, -1] * teaching.plenty
        return cls(table[:, :-1].clone(), torch.tensor(is_clear))

    def __call__(self, membership: Tensor, hints: Hints) -> Tensor:
        """Return ``membership [N, K]`` with the same likeliest classes, and honest chances."""
        if self.is_clear or membership.shape[1] == 1:
            return membership
        best = membership.argmax(dim=1, keepdim=True)
        odds = (row_signs(membership, hints) * self.weights[best[:, 0]]).sum(dim=1, keepdim=True)
        rivals = F.normalize(
            (membership + 1e-12).pow_(RIVAL_POWER).scatter_(1, best, 0), p=1, dim=1
        )
        # However low its chance, the likeliest class must stay ahead of the next one.
        second = rivals.amax(dim=1, keepdim=True)
        chance = torch.maximum(odds.sigmoid(), second / (1 + second) + 1e-3)
        return rivals.mul_(1 - chance).scatter_(1, best, chance)
