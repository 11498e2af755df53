"""Turn a mixture's probabilities, which are far too sure, into chances of being right.

A mixture takes its classes as given. A row is also wrong if its class was split, or mixed with
another, or if it belongs to a class that was never found. The weights below are those of a logistic
regression of being right, over many collections and ways of labelling them.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.refinement import Hints

RIVAL_POWER = 0.25  # flattens the other classes' shares


class Calibration(NamedTuple):
    label_counts: Tensor  # [K_o], or empty to judge all classes as new ones
    kernel_weight: Tensor  # a scalar, by which `Hints.known` was multiplied
    is_clear: Tensor  # a scalar: whether the classes lie so far apart that nothing is in doubt

    def __call__(self, membership: Tensor, hints: Hints) -> Tensor:
        """Return ``membership [N, K]`` with the same likeliest classes, and honest chances."""
        if self.is_clear or membership.shape[1] == 1:
            return membership
        top, best = membership.max(dim=1, keepdim=True)
        sureness, newness = (top / (1.001 - top)).log(), (hints.new[:, None] / 2).tanh()
        odds = -0.94 + 0.38 * sureness + 0.79 * newness * bool(len(self.label_counts))
        if num_known := len(self.label_counts):
            own, scores = best.clamp_max(num_known - 1), hints.known / self.kernel_weight
            lead = scores.gather(1, own) - scores.scatter(1, own, 0).amax(dim=1, keepdim=True)
            plenty = self.label_counts[own].to(top.dtype).clamp_max(100).log()
            if_known = -3.83 + 0.17 * sureness - 2.37 * newness + 3.38 * lead + 0.43 * plenty
            odds = torch.where(best < num_known, if_known, odds)
        rivals = F.normalize(
            (membership + 1e-12).pow_(RIVAL_POWER).scatter_(1, best, 0), p=1, dim=1
        )
        # However low its chance, the likeliest class must stay ahead of the next one.
        second = rivals.amax(dim=1, keepdim=True)
        chance = torch.maximum(odds.sigmoid(), second / (1 + second) + 1e-3)
        return rivals.mul_(1 - chance).scatter_(1, best, chance)
