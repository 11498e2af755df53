"""Draft more new classes than there can be, and merge them with each other and the known ones."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.hierarchy import SIZE_POWER
from owcd.clustering.novelty import lack
from owcd.clustering.pieces import Pieces
from owcd.clustering.refinement import Hints, refine
from owcd.clustering.tree import MergeTree, ward_tree
from owcd.clustering.tuning import Tuning
from owcd.ops.kmeans import nearest_centre

ROUNDS = 5  # of refining the drafts
ODDS_WEIGHT = 0.25  # while the drafts are refined; a false one is found out when they are merged


class Drafts(NamedTuple):
    of_row: Tensor  # [N]; the known classes come first
    tree: MergeTree

    def merge(self, count: int) -> Tensor:
        """Return each row's class ``[N]``, once ``count`` of them are left."""
        return torch.from_numpy(self.tree.cut(count))[self.of_row]


def draft_classes(
    geometry: Geometry,
    labels: Tensor,
    scores: Tensor,
    odds: Tensor,
    least_odds: float,
    grain: float,
    tuning: Tuning,
) -> Drafts:
    """Start drafts from the rows whose ``odds [N]`` of being new are above ``least_odds``.

    The others start in the known class with the highest of their ``scores [N, K_o]``.
    """
    given, num_known = labels >= 0, scores.shape[1]
    weights = torch.where(given, 0, odds.sigmoid()).numpy() + 1e-3
    start = torch.from_numpy(geometry.hierarchy.consensus(grain + tuning.draft_offset, weights))
    if num_known:
        is_new = ~given & (odds > least_odds)
        is_new &= torch.bincount(start, is_new)[start] > 1
        likeliest = torch.where(given, labels, scores.argmax(dim=1))
        start = torch.where(is_new, num_known + start, likeliest)
    start = start.unique(return_inverse=True)[1]

    hints = Hints(known=tuning.kernel_weight * scores, new=ODDS_WEIGHT * odds)
    refined = refine(geometry, labels, start, int(start.max()) + 1, hints, ROUNDS, tuning)
    assignment = refined.membership.argmax(dim=1)
    drafts = Pieces.gather(geometry.smooth, assignment)
    claimed = refined.claimed[assignment.unique()]
    reluctance = tuning.reluctance * _lack_of_labels(drafts, labels, claimed)
    tree = ward_tree(drafts.squares(), drafts.sizes.numpy(), num_known, reluctance, SIZE_POWER)
    return Drafts(drafts.of_row, tree)


def _lack_of_labels(drafts: Pieces, labels: Tensor, claimed: Tensor) -> np.ndarray:
    """Return, for each draft class ``[M]``, how surely it lacks labelled rows.

    A part of a known class would have ``claimed`` labelled rows at that class's own rate.
    """
    labelled = torch.bincount(labels[labels >= 0])
    if len(labelled) == 0:
        return np.zeros(len(claimed))
    nearest = nearest_centre(drafts.means, drafts.means[: len(labelled)])[1]
    expected = drafts.sizes * labelled[nearest] / drafts.sizes[nearest]
    return lack(expected.numpy(), claimed.numpy())
