"""Cut the rows into pieces, merge them as far as the known classes suggest, and refine by EM."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.count import ClassCount
from owcd.clustering.drafts import label_shortage
from owcd.clustering.islands import find_islands
from owcd.clustering.merge_tree.graph import NeighbourGraph
from owcd.clustering.merge_tree.level import choose_level
from owcd.clustering.merge_tree.mixture import CosineClassifier, Whitening, fit_mixture
from owcd.clustering.merge_tree.settings import Settings
from owcd.clustering.novelty import NEW_CLASS_RATE
from owcd.clustering.pieces import Pieces
from owcd.clustering.tree import ward_tree
from owcd.errors import OwcdError
from owcd.ops.kmeans import semi_supervised_kmeans

__all__ = ["NEW_CLASS_RATE", "ClassCount", "Discovery", "discover_classes"]

MAX_COLUMNS = 8192  # a covariance matrix takes the square of this
DRAFT_DEPTH = 1.5  # how far below the chosen height the draft classes are cut
DRAFT_ROUNDS = 8
DRAFT_ALLOWANCE = 0.2  # refined classes lie farther apart than those the height was chosen on
SETTINGS = Settings()


class Discovery(NamedTuple):
    membership: Tensor  # [N, K]; the known classes come first
    classifier: CosineClassifier
    count: ClassCount  # type: ignore[assignment]


@torch.no_grad()
def discover_classes(
    features: Tensor,
    labels: Tensor,
    num_classes: int | None = None,
    seed: int = 0,
    settings: Settings = SETTINGS,
) -> Discovery:
    """Group unit ``features [N, D]`` into the known classes and new ones.

    ``labels [N]`` holds -1 or 0 to K_o - 1, and every known class has a labelled row.
    """
    if features.shape[1] > MAX_COLUMNS:
        raise OwcdError(
            f"The features have {features.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Reduce them first, with PCA for example."
        )
    least = num_classes or int(labels.max()) + 1
    graph = NeighbourGraph.build(features)
    smooth = graph.smooth(features, settings.smoothing)
    pieces = Pieces.find(smooth, least, seed)
    start = find_islands(smooth, pieces, labels)
    if start is not None and num_classes in (None, int(start.max()) + 1):
        count = ClassCount(*[int(start.max()) + 1] * 3)
    else:
        smooth = _whiten(features, pieces, settings)
        if settings.second_graph:
            graph = NeighbourGraph.build(smooth)
        smooth = graph.smooth(smooth, settings.smoothing)
        start, count = _merge_pieces(features, smooth, labels, graph, num_classes, seed, settings)
    del smooth

    final = fit_mixture(features, labels, start, count.count, graph, settings.rounds, settings)
    if num_classes is not None:
        return Discovery(final.membership, final.classifier, count)
    # A class that has lost all its rows is no class.
    used = final.membership.argmax(dim=1).unique()
    return Discovery(
        F.normalize(final.membership[:, used], p=1, dim=1),
        final.classifier.keep(used),
        ClassCount(len(used), min(count.low, len(used)), count.high),
    )


def _whiten(features: Tensor, pieces: Pieces, settings: Settings) -> Tensor:
    """Play down what varies inside a piece: pose, light and background. ``-> [N, D + 1]``.

    No label is used, so that known and new classes come out alike.
    """
    centred = features - features.mean(dim=0)
    _, means, sizes = Pieces.gather(centred, pieces.of_row)
    whitening = Whitening.fit(centred.T @ centred, means, sizes, len(features), settings.shrinkage)
    return F.normalize(whitening(centred), dim=1)


def _merge_pieces(
    features: Tensor,
    smooth: Tensor,
    labels: Tensor,
    graph: NeighbourGraph,
    num_classes: int | None,
    seed: int,
    settings: Settings,
) -> tuple[Tensor, ClassCount]:
    """Cut ``smooth`` into pieces and merge them. Return each row's class ``[N]`` and the count."""
    num_known = int(labels.max()) + 1
    pieces = Pieces.find(smooth, num_classes or num_known, seed)
    leaves = pieces.join_known(smooth, labels, graph)
    tree = ward_tree(leaves.squares(), leaves.sizes.numpy(), num_known)

    # Draft more classes than there can be, to see which of them attract labelled rows.
    if num_classes is None:
        level = choose_level(pieces, labels, graph, settings.calibration, seed)
        drafts = int(tree.count_at(min(level.best - DRAFT_DEPTH, level.low)))
    else:
        drafts = min(3 * num_classes - 2 * num_known + 5, tree.num_leaves)
    start = torch.from_numpy(tree.cut(drafts))[leaves.of_row]
    draft = fit_mixture(features, labels, start, drafts, graph, DRAFT_ROUNDS, settings)
    assignment = draft.membership.argmax(dim=1)
    leaves = Pieces.gather(smooth, assignment)
    novelty = settings.novelty * label_shortage(leaves, labels, draft.claimed[assignment.unique()])
    tree = ward_tree(leaves.squares(), leaves.sizes.numpy(), num_known, novelty)

    if num_classes is None:
        best, high, low = tree.count_at(np.array(level) + DRAFT_ALLOWANCE).tolist()
        count = ClassCount(best, low, high)
    else:
        count = ClassCount(num_classes, num_classes, num_classes)
    if count.count > tree.num_leaves:  # more classes were asked for than the data suggests
        return semi_supervised_kmeans(smooth, labels, count.count, seed, restarts=3)[1], count
    return torch.from_numpy(tree.cut(count.count))[leaves.of_row], count
