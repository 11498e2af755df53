"""Let every row help to place the classes: EM for a mixture of directions with one covariance."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.space import whitening_matrix
from owcd.clustering.tuning import Tuning

WHITEN_EVERY = 5  # rounds
LEAST_SHRINKAGE = 0.11  # the share of the identity in the covariance
LIFT = 0.35  # the constant column, relative to the rows' length
BLOCK_ROWS = 1024
DOMINANT_SHARE = 0.25
LEAST_CONTRAST = 3.0  # between the best and the mean logit, over the logarithm of the class count


class Hints(NamedTuple):
    """What the labels say about each row, before any mixture is fitted."""

    known: Tensor  # [N, K_o]: logits among the known classes
    new: Tensor  # [N]: added to the logits of every new class

    def add_to(self, logits: Tensor, known_biases: Tensor) -> Tensor:
        """Add the hints to ``logits [N, K]`` in place. The best known class gains nothing."""
        if num_known := self.known.shape[1]:
            known = self.known + known_biases
            logits[:, :num_known] += known - known.amax(dim=1, keepdim=True)
            logits[:, num_known:] += self.new[:, None]
        return logits


class Mixture(NamedTuple):
    """A softmax over cosines to the class means, in a space where classes are round."""

    centre: Tensor  # [W]
    matrix: Tensor  # [W, W]
    height: Tensor  # a scalar: the constant column that gives a central class a direction
    weights: Tensor  # [K, W + 1]
    biases: Tensor  # [K]
    known_biases: Tensor  # [K_o]

    def logits(self, directions: Tensor, hints: Hints) -> Tensor:
        """``[N, W] -> [N, K]``."""
        white = (directions - self.centre) @ self.matrix.to(directions.dtype)
        unit = F.normalize(F.pad(white, (0, 1), value=float(self.height)), dim=1)
        return hints.add_to(unit @ self.weights.to(unit.dtype).T + self.biases, self.known_biases)

    def keep(self, classes: Tensor) -> "Mixture":
        return self._replace(weights=self.weights[classes], biases=self.biases[classes])


class Refined(NamedTuple):
    membership: Tensor  # [N, K]
    mixture: Mixture
    claimed: Tensor  # [K]: how many labelled rows each class would take if they had no labels


def refine(
    geometry: Geometry,
    labels: Tensor,
    start: Tensor,
    count: int,
    hints: Hints,
    rounds: int,
    tuning: Tuning,
    holds: Tensor | None = None,
) -> Refined:
    """Refine the ``count`` classes ``start [N]``, holding ``labels [N]`` fixed.

    ``holds [N]`` is the lead in log-odds that another class needs in order to take a row.
    """
    given, num_known = (labels >= 0).nonzero().flatten(), hints.known.shape[1]
    # Tables of this size set the peak of memory, and `one_hot` would make one of twice the bytes.
    membership = torch.zeros(len(start), count).scatter_(1, start[:, None], 1)
    fixed = membership[given]
    row_weights = torch.where(labels >= 0, tuning.label_weight, 1.0)[:, None]
    offset = geometry.directions.mean(dim=0)
    rows = geometry.directions - offset
    scatter = ((rows * row_weights).T @ rows).double()
    # A covariance from few rows would fit the present classes and lock them in.
    shrinkage = max(LEAST_SHRINKAGE, 1 / (1 + len(rows) / (tuning.rows_per_column * rows.shape[1])))

    for step in range(rounds):
        shares = membership * row_weights
        sizes = shares.sum(dim=0).clamp_min(1e-6)
        means = shares.T @ rows / sizes[:, None]
        if step % WHITEN_EVERY == 0:
            between = (means.double().T * sizes) @ means.double()
            matrix = whitening_matrix((scatter - between) / sizes.sum(), shrinkage).float()
            centre = means[sizes > 0.5].mean(dim=0)
            white = (rows - centre) @ matrix
            height = LIFT * white.square().sum(dim=1).mean().sqrt().clamp_min(1)
            white = F.pad(white, (0, 1), value=float(height))
            lengths = white.norm(dim=1, keepdim=True)
        sums = F.pad((means - centre) @ matrix, (0, 1), value=float(height)) * sizes[:, None]
        logits = cosines_without_self(white, lengths, sums, shares)
        del shares
        if step % WHITEN_EVERY == 0:
            usual = tuning.sharpness * lengths.square().mean() / rows.shape[1]
            sharpness = _sharp_enough(usual, logits)
        logits *= sharpness
        # Labelled rows say nothing of how common a class is among the others.
        counts = (membership.sum(dim=0) - fixed.sum(dim=0)).clamp_min(0)
        biases = tuning.size_weight * counts.log1p()
        # A class that dwarfs the others is varied, and would lose its fringes to every one of them.
        excess = (counts[:num_known] / (DOMINANT_SHARE * len(rows))).clamp_min(1).log()
        biases[:num_known] += tuning.dominance * excess
        # The labels' classifier takes all classes to be as common as their labels are.
        floor = len(rows) / (10 * max(num_known, 1))
        known_biases = tuning.size_weight * (counts[:num_known] + floor).log()
        hints.add_to(logits.add_(biases), known_biases)
        if holds is not None and step < rounds - 1:  # the last round tells how sure the rows are
            logits.scatter_add_(1, start[:, None], holds[:, None])
        del membership
        # The floor keeps out denormal numbers, which slow a matrix product many times over.
        membership = logits.sub_(logits.amax(dim=1, keepdim=True)).clamp_min_(-40).softmax(dim=1)
        del logits
        claimed = membership[given].sum(dim=0)
        membership[given] = fixed
        membership.lerp_(geometry.links.average(membership), tuning.vote)
        membership[given] = fixed

    if holds is not None:  # a row that is held against its likeliest class is a close call
        top, own = membership.amax(dim=1, keepdim=True), membership.gather(1, start[:, None])
        stays = (own < top) & (own * holds[:, None].exp() > top)
        membership.scatter_(1, start[:, None], torch.where(stays, 1.01 * top, own))
        membership /= membership.sum(dim=1, keepdim=True)
    weights = sharpness * F.normalize(sums, dim=1)
    mixture = Mixture(centre + offset, matrix, height, weights, biases, known_biases)
    return Refined(membership, mixture, claimed)


def _sharp_enough(usual: Tensor, cosines: Tensor) -> Tensor:
    """Where classes stand out faintly from noise, soft memberships would blur them into one."""
    contrast = (cosines.amax(dim=1).mean() - cosines.mean()).clamp_min(1e-6)
    return (LEAST_CONTRAST * math.log(cosines.shape[1]) / contrast).clamp(usual, 4 * usual)


def cosines_without_self(rows: Tensor, lengths: Tensor, sums: Tensor, shares: Tensor) -> Tensor:
    """Return the cosine of each row with each class's sum less its own share of it: ``[N, K]``.

    The result takes the place of ``shares``, since these are the largest arrays.
    """
    # A class of one or two rows has too little else to be judged by.
    shares *= shares.sum(dim=0) > 2 * shares.amax(dim=0)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        with_self = rows[block] @ sums.T
        without_self = torch.addcmul(with_self, shares[block], lengths[block].square(), value=-1)
        # |s - wx|^2 = |s|^2 - w (x.s + x.(s - wx))
        squares = with_self.add_(without_self).mul_(shares[block]).neg_()
        squares += sums.square().sum(dim=1)
        shares[block] = without_self.div_(squares.clamp_min_(1e-6).sqrt_()).div_(lengths[block])
    return shares
