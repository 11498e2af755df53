"""Learn, without labels, the directions in which classes differ.

What sets a row apart from the rows around it is mostly pose, light and background. Dividing that
out leaves what its surroundings share, which is mostly class.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from owcd.clustering.links import Links
from owcd.clustering.sphere import NARROW

MOST_COLUMNS = 512  # wider features are first reduced to their principal components
WIDTH = 256  # directions that are kept
ROUNDS = 3
WALK_STEPS = 6  # that make up a row's surroundings
ROWS_PER_STEP = 110  # in a small collection, a long walk would leave the row's class
HALF_TRUSTED_ROWS = 600  # what is learned from fewer rows is mostly chance
MOST_WHITENING = 0.9  # the covariance's share beside the identity
MOST_EMPHASIS = 0.25  # the power of a direction's shared part with which it is weighted


class Space(NamedTuple):
    """Centres features, adds one constant column, and maps them linearly to unit directions.

    Without that column, a narrow table's class in the middle of the others would have no direction.
    """

    centre: Tensor  # [D]
    height: Tensor  # a scalar
    matrix: Tensor  # [D + 1, W]

    @classmethod
    def fit(cls, features: Tensor, links: Links, seed: int) -> "Space":
        """Fit to ``features [N, D]`` and their ``links``. Each round finds better neighbours."""
        centre, height = _centre_and_height(features)
        rows = centred_directions(features)
        basis = _principal_basis(rows, seed)
        rows = rows @ basis
        matrix = torch.eye(rows.shape[1])
        steps = min(WALK_STEPS, max(2, len(rows) // ROWS_PER_STEP))
        for done in range(ROUNDS):
            if done:
                links = Links.build(rows @ matrix)
            matrix = shared_directions(rows, links.average(rows, steps))[:, :WIDTH]
        return cls(centre, height, basis @ matrix)

    def __call__(self, features: Tensor) -> Tensor:
        """``[N, D] -> [N, W]``."""
        lifted = F.pad(features - self.centre, (0, 1), value=float(self.height))
        return F.normalize(lifted @ self.matrix.to(features.dtype), dim=1)


def centred_directions(features: Tensor) -> Tensor:
    """Return the rows' directions from their mean, as they are: ``[N, D] -> [N, D + 1]``."""
    centre, height = _centre_and_height(features)
    return F.normalize(F.pad(features - centre, (0, 1), value=float(height)), dim=1)


def shared_directions(rows: Tensor, surroundings: Tensor) -> Tensor:
    """Return the map ``[D, D]`` that whitens how ``rows [N, D]`` differ from their surroundings.

    The directions that rows share most with their ``surroundings [N, D]`` come first.
    """
    residuals = rows - surroundings
    private = (residuals.T @ residuals).double() / len(rows)
    total = (rows.T @ rows).double() / len(rows)
    trust = 1 / (1 + (HALF_TRUSTED_ROWS / len(rows)) ** 2)
    whitening = whitening_matrix(private, shrinkage=1 - trust * MOST_WHITENING)
    variances, rotation = torch.linalg.eigh(whitening.T @ total @ whitening)
    matrix = whitening @ rotation
    shared = 1 - (private @ matrix * matrix).sum(dim=0) / variances.clamp_min(1e-9)
    return (matrix * shared.clamp(0.01, 1) ** (trust * MOST_EMPHASIS)).flip(1).float()


def whitening_matrix(covariance: Tensor, shrinkage: float) -> Tensor:
    """Return ``[D, D]`` that whitens ``covariance [D, D]``, once it is shrunk towards a sphere."""
    identity = torch.eye(len(covariance), dtype=covariance.dtype)
    # The floor serves classes without any spread, where only rounding errors are left.
    level = max(float(covariance.trace()), 1e-3) / len(covariance)
    factor = torch.linalg.cholesky((1 - shrinkage) * covariance + shrinkage * level * identity)
    return torch.linalg.solve_triangular(factor.T, identity, upper=True)


def _centre_and_height(features: Tensor) -> tuple[Tensor, Tensor]:
    radius = features.var(dim=0, correction=0).sum().sqrt().clamp_min(1e-6)
    # The wider the features, the less the column is needed and the more it blurs.
    return features.mean(dim=0), radius * min(2, NARROW / features.shape[1])


def _principal_basis(rows: Tensor, seed: int) -> Tensor:
    if rows.shape[1] <= MOST_COLUMNS + 1:
        return torch.eye(rows.shape[1])
    count = min(len(rows), MOST_COLUMNS)
    components = randomized_svd(rows.numpy(), count, n_iter=2, random_state=seed % 2**32)[2]
    return torch.from_numpy(components.T.copy())
