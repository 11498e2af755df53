"""How familiar a row looks, measured against the rows that the model was fitted to.

A stranger lies far from every fitted row, in the given features and in the learned space, and far
from the middle of every class. Each of the three signs fails on some data, but seldom on the same.
"""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.kernel import CHUNK_ROWS
from owcd.clustering.pieces import in_turn
from owcd.clustering.space import Space
from owcd.ops.kmeans import class_sums
from owcd.ops.row_buffer import RowBuffer

MOST_REFERENCE_ROWS = 5000
SAMPLE_ROWS = 1500  # that set the scale of the score
CROWDING_POWER = 0.6  # how far a distance is judged by those that are usual at its other end
SAME_ROW = 2e-6  # a distance that only a row's own copy has


class Landscape(NamedTuple):
    """Some of the fitted rows, in two views: as they were given, and in the learned space."""

    space: Space
    features: Tensor  # [R, D]
    scales: Tensor  # [2, R]: how far apart the rows around each one lie

    def remoteness(self, features: Tensor) -> Tensor:
        """Return the log of rows' distances to their nearest two, in each view: ``[N, 2]``."""
        own = F.normalize(self.features.to(features.dtype), dim=1)
        own_directions, results = self.space(own), RowBuffer(len(features))
        for chunk in features.split(CHUNK_ROWS):
            plain, learned = 1 - chunk @ own.T, 1 - self.space(chunk) @ own_directions.T
            # A fitted row is judged by the others, as a later row would be.
            is_itself = plain < SAME_ROW
            nearest = [
                distances.masked_fill_(is_itself, 2).div_(scales).topk(2, largest=False).values
                for distances, scales in zip((plain, learned), self.scales, strict=True)
            ]
            results.append(torch.stack(nearest, dim=1).mean(dim=2))
        return results.joined().clamp_min(1e-9).log()


class Reference(NamedTuple):
    """The part of `Familiarity` that needs no labels."""

    rows: Tensor  # [R]: which of the fitted rows make up the landscape
    landscape: Landscape
    sample: Tensor  # [C]: fitted rows drawn at random
    remoteness: Tensor  # [C, 2]: theirs

    @classmethod
    def choose(cls, geometry: Geometry) -> "Reference":
        """Take rows from each small piece in turn, so that no rare look is left out."""
        features, pieces = geometry.features, geometry.hierarchy.trees[0].piece_of_row
        rows = torch.from_numpy(in_turn(pieces, MOST_REFERENCE_ROWS))
        scales = torch.stack([_crowding(features[rows]), _crowding(geometry.directions[rows])])
        landscape = Landscape(geometry.space, features[rows], scales)
        sample = torch.from_numpy(np.random.default_rng(0).permutation(len(features))[:SAMPLE_ROWS])
        return cls(rows, landscape, sample, landscape.remoteness(features[sample]))


class Familiarity(NamedTuple):
    landscape: Landscape
    means: Tensor  # [K, W]: each class's direction
    spreads: Tensor  # [3]: the standard deviation of each sign
    strangeness: Tensor  # [C], rising: the sum of the signs, for a sample of the fitted rows

    @classmethod
    def fit(cls, reference: Reference, directions: Tensor, classes: Tensor) -> "Familiarity":
        """Learn from the fitted rows' ``directions [N, W]`` and ``classes [N]``."""
        sums, sizes = class_sums(directions, classes, int(classes.max()) + 1)
        rows, own = directions[reference.sample], classes[reference.sample]
        cosines = rows @ F.normalize(sums, dim=1).T
        # Leave each row out of its own mean, or every later row would seem unusual beside them.
        others = F.normalize(sums[own] - rows * (sizes[own, None] > 2), dim=1)
        cosines.scatter_(1, own[:, None], (rows * others).sum(dim=1, keepdim=True))
        signs = _signs(reference.remoteness, cosines)
        spreads = signs.std(dim=0).clamp_min(1e-3)
        strangeness = (signs / spreads).sum(dim=1).sort().values
        return cls(reference.landscape, F.normalize(sums, dim=1), spreads, strangeness)

    def score(self, features: np.ndarray, remoteness: Tensor) -> np.ndarray:
        """Return the share ``[N]`` of fitted rows that look stranger than ``features [N, D]``."""
        rows = torch.from_numpy(features)
        signs = _signs(remoteness, self.landscape.space(rows) @ self.means.to(rows.dtype).T)
        strangeness, usual = (signs / self.spreads).sum(dim=1).numpy(), self.strangeness.numpy()
        shares = np.linspace(1, 0, len(usual) + 1)[:-1]
        # The score goes on falling beyond the strangest fitted row, so strangers keep an order.
        beyond = np.maximum(strangeness - usual[-1], 0)
        return np.interp(strangeness, usual, shares) * np.exp(-beyond)


def _crowding(unit: Tensor) -> Tensor:
    count = min(6, len(unit))  # with the row itself
    nearest = RowBuffer(len(unit))
    for chunk in unit.split(CHUNK_ROWS):
        nearest.append((chunk @ unit.T).topk(count).values[:, 1:])
    return (1 - nearest.joined().mean(dim=1)).clamp_min(SAME_ROW) ** CROWDING_POWER


def _signs(remoteness: Tensor, cosines: Tensor) -> Tensor:
    return torch.column_stack([remoteness, (1 - cosines.amax(dim=1)).clamp_min(1e-6).log()])
