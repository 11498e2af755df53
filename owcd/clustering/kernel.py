"""A classifier of the known classes that rests on the labels alone: kernel ridge regression.

It draws borders, so labels on hard cases help it where they would drag a class's mean astray. What
it says of a row that it has not seen follows in closed form, which needs no folds.
"""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.pieces import in_turn
from owcd.ops.neighbours import nearest_neighbours

LANDMARKS_PER_CLASS = 20
LANDMARKS = 1000, 2500  # but within these limits
DECAY = 0.6  # of the logarithm of the similarity, with the distance
RIDGE = 0.06
DOUBTING_RIDGE = 0.5  # a smoother fit, which single wrong labels bend less
LONGEST_RUN = 4  # of like photos with the same mistake, that are left out together
CHUNK_ROWS = 1024


class Kernel(NamedTuple):
    """Similarity to some of the labelled rows, in the given features and in the learned space."""

    features: Tensor  # [M, D]
    directions: Tensor  # [M, W]
    centre: Tensor  # [D]: the mean of all rows' features
    variance: Tensor  # a scalar: theirs too
    coefficients: Tensor  # [M, K_o]

    def compare(self, features: Tensor, directions: Tensor) -> Tensor:
        """Return rows' similarities to the landmarks: ``[N, M]``."""
        # Distances between close unit rows would be lost in rounding without the centring.
        scale = (2 * self.variance).rsqrt()
        rows = (features - self.centre) * scale
        landmarks = ((self.features - self.centre) * scale).to(rows.dtype)
        distances = torch.addmm(landmarks.square().sum(dim=1), rows, landmarks.T, alpha=-2)
        distances += rows.square().sum(dim=1, keepdim=True)
        exponents = torch.addmm(distances, directions, self.directions.to(rows.dtype).T, beta=-1)
        return exponents.sub_(1).mul_(DECAY).exp_()

    def scores(self, features: Tensor, directions: Tensor) -> Tensor:
        """Return ``[N, K_o]``: near 1 for a row's class, and near 0 for the others."""
        return self.compare(features, directions) @ self.coefficients.to(features.dtype)


class KnownClasses(NamedTuple):
    kernel: Kernel
    scores: Tensor  # [N, K_o]; a labelled row's are those that it would get without its label
    doubt: Tensor  # [N]: by how much another class beats the given one; NaN without a label
    factor: Tensor  # [M, M]: see `Regression`
    root: Tensor  # [M, M]

    def covariance(self, features: Tensor, directions: Tensor) -> Tensor:
        """Return how rows' scores vary together, seen as a Gaussian process: ``[C, C]``."""
        own = self.kernel._replace(features=features, directions=directions)
        mapped = _divide(self.kernel.compare(features, directions), self.factor)
        white = _divide(mapped, self.root)
        return own.compare(features, directions) - mapped @ mapped.T + RIDGE * white @ white.T


def fit_known_classes(features: Tensor, directions: Tensor, labels: Tensor) -> KnownClasses:
    """Fit to the rows that have ``labels [N]``."""
    given = (labels >= 0).nonzero().flatten()
    room = int(np.clip(LANDMARKS_PER_CLASS * (int(labels.max()) + 1), *LANDMARKS))
    landmarks = given[in_turn(labels[given].numpy(), room)]  # rare classes keep theirs
    kernel = Kernel(
        features=features[landmarks],
        directions=directions[landmarks],
        centre=features.mean(dim=0),
        variance=features.var(dim=0, correction=0).sum().clamp_min(1e-12),
        coefficients=torch.empty(0, 0),
    )

    scores = torch.empty(len(labels), int(labels.max()) + 1)
    doubt = torch.full((len(labels),), torch.nan)
    if not len(given):
        return KnownClasses(kernel, scores, doubt, factor=torch.eye(0), root=torch.eye(0))

    similarity = kernel.compare(features[given], directions[given])
    places = torch.searchsorted(given, landmarks)
    targets = F.one_hot(labels[given]).float()
    regression = Regression.prepare(similarity, among=similarity[places])
    alone = torch.arange(len(given))[:, None]
    root, coefficients, scores[given] = regression.fit(targets, RIDGE, blocks=alone)
    kernel = kernel._replace(coefficients=coefficients)
    for rows in (labels < 0).nonzero().flatten().split(CHUNK_ROWS):
        scores[rows] = kernel.scores(features[rows], directions[rows])

    runs = _runs(directions[given], labels[given])
    without_run = regression.fit(targets, DOUBTING_RIDGE, runs)[2]
    doubt[given] = _rival_lead(without_run, targets)
    return KnownClasses(kernel, scores, doubt, regression.factor, root)


class Regression(NamedTuple):
    """Ridge regression on Nyström features. It is exact where every row is a landmark."""

    factor: Tensor  # [M, M], the Cholesky factor of the landmarks' similarities
    mapped: Tensor  # [L, M]
    products: Tensor  # [M, M]

    @classmethod
    def prepare(cls, similarity: Tensor, among: Tensor) -> "Regression":
        """Take the rows' ``similarity [L, M]`` to the landmarks, and that ``among [M, M]`` them."""
        # The jitter keeps copies of one photo from making the matrix singular.
        factor = torch.linalg.cholesky(among + 2e-3 * torch.eye(len(among)))
        mapped = _divide(similarity, factor)
        return cls(factor, mapped, mapped.T @ mapped)

    def fit(self, targets: Tensor, ridge: float, blocks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Fit ``targets [L, K]``, and see what each row would get without its block.

        Return the Cholesky factor of the system, the coefficients ``[M, K]`` and those scores.
        ``blocks [L, B]`` holds the row itself, then the others to leave out, and then -1.
        """
        root = torch.linalg.cholesky(self.products + ridge * torch.eye(len(self.products)))
        white = _divide(self.mapped, root).contiguous()
        weights = white.T @ targets
        residuals = targets - white @ weights
        left_out = torch.empty_like(targets)
        for block in blocks.split(CHUNK_ROWS):
            used = (block >= 0)[..., None]
            rows = white[block] * used
            remainder = torch.eye(block.shape[1]) - rows @ rows.mT
            errors = torch.linalg.solve(remainder, residuals[block] * used)
            left_out[block[:, 0]] = targets[block[:, 0]] - errors[:, 0]
        for triangle in (root, self.factor):
            weights = torch.linalg.solve_triangular(triangle.T, weights, upper=True)
        return root, weights, left_out


def _divide(rows: Tensor, factor: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(factor, rows.T, upper=False).T


def _runs(directions: Tensor, labels: Tensor) -> Tensor:
    """Return each row and the nearest with the same label, up to a third of them: ``[L, B]``."""
    runs = torch.full((len(labels), LONGEST_RUN), -1)
    for label in labels.unique():
        members = (labels == label).nonzero().flatten()
        count = min(LONGEST_RUN, 1 + (len(members) - 1) // 3) - 1
        runs[members, 0] = members
        runs[members, 1 : 1 + count] = members[nearest_neighbours(directions[members], count)]
    return runs


def _rival_lead(scores: Tensor, targets: Tensor) -> Tensor:
    # The ridge holds down the scores of a class with few labels, which is no reason to doubt them.
    counts = targets.sum(dim=0)
    scores = scores * (counts + 2) / counts
    return (scores * (1 - targets)).amax(dim=1) - (scores * targets).sum(dim=1)
