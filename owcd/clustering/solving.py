"""Find the classes in a `Geometry`, with the labels. ``docs/auto.md`` explains each step."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.calibration import Calibration
from owcd.clustering.count import ClassCount
from owcd.clustering.drafts import draft_classes
from owcd.clustering.geometry import Geometry
from owcd.clustering.grain import choose_grain
from owcd.clustering.islands import choose_islands
from owcd.clustering.kernel import KnownClasses
from owcd.clustering.novelty import novelty_odds
from owcd.clustering.refinement import Hints, Mixture, refine
from owcd.clustering.tuning import Tuning
from owcd.ops.kmeans import semi_supervised_kmeans

SURELY = 10.0  # log-odds
RETRIES = 3  # with more and finer drafts, where more classes are asked for than were drafted


class Wanted(NamedTuple):
    """What the user knows about the number of classes."""

    exactly: int | None = None
    at_most: int | None = None

    def bound(self, estimate: ClassCount) -> ClassCount:
        if self.exactly:
            return ClassCount(self.exactly, self.exactly, self.exactly)
        return ClassCount(*(min(each, self.at_most or each) for each in estimate))


class Start(NamedTuple):
    classes: Tensor  # [N]; the known classes come first
    odds: Tensor  # [N]: the log-odds that a row is new
    estimate: ClassCount  # what the data says, whatever was wanted
    grain: float
    is_clear: bool = False  # whether the classes are islands


class Solution(NamedTuple):
    membership: Tensor  # [N, K]; the known classes come first
    mixture: Mixture
    hints: Hints
    count: ClassCount  # type: ignore[assignment]
    most_borne: int  # the highest count that the data speaks for
    grain: float
    calibration: Calibration


def solve(
    geometry: Geometry,
    labels: Tensor,
    known: KnownClasses,
    wanted: Wanted,
    seed: int,
    tuning: Tuning,
) -> Solution:
    """``labels [N]`` holds -1 or 0 to K_o - 1, and every known class has a labelled row."""
    tuning = tuning.for_labels(int((labels >= 0).sum()), int(labels.max()) + 1)
    start = _find_start(geometry, labels, known, wanted, seed, tuning)
    count = wanted.bound(start.estimate)
    hints = Hints(
        known=tuning.kernel_weight * known.scores,
        new=tuning.odds_weight * start.odds + tuning.new_bias,
    )
    membership, mixture, _ = refine(
        geometry, labels, start.classes, count.count, hints, tuning.rounds, tuning
    )
    if not wanted.exactly:  # a class that has lost all its rows is no class
        used = membership.argmax(dim=1).unique()
        membership, mixture = F.normalize(membership[:, used], p=1, dim=1), mixture.keep(used)
        count = ClassCount(len(used), min(count.low, len(used)), count.high)
    return Solution(
        membership=membership,
        mixture=mixture,
        hints=hints,
        count=count,
        most_borne=start.estimate.high,
        grain=start.grain,
        calibration=Calibration(
            label_counts=torch.bincount(labels[labels >= 0]),
            kernel_weight=torch.tensor(tuning.kernel_weight),
            is_clear=torch.tensor(start.is_clear),
        ),
    )


def _find_start(
    geometry: Geometry,
    labels: Tensor,
    known: KnownClasses,
    wanted: Wanted,
    seed: int,
    tuning: Tuning,
) -> Start:
    num_known = int(labels.max()) + 1
    grain = choose_grain(geometry.hierarchy, geometry.shape, labels.numpy(), tuning)
    if (labels >= 0).all():
        odds = torch.full((len(labels),), -SURELY)
        return Start(labels, odds, ClassCount(*[num_known] * 3), grain.best)

    estimate = None
    if (islands := choose_islands(geometry.islands, labels)) is not None:
        estimate = ClassCount(*[int(islands.max()) + 1] * 3)
        if wanted.bound(estimate) == estimate:
            odds = torch.where(islands >= num_known, SURELY, -SURELY)
            return Start(islands, odds, estimate, math.log(estimate.count), is_clear=True)

    if num_known:
        odds = novelty_odds(geometry, labels, known, grain, tuning)
    else:
        odds = torch.full((len(labels),), SURELY)
    drafts = draft_classes(geometry, labels, known.scores, odds, grain.best, tuning)
    estimate = estimate or drafts.estimate(geometry, grain, tuning)
    count = wanted.bound(estimate).count
    for retry in range(1, RETRIES + 1):
        if count > drafts.tree.num_leaves:
            odds, finer = odds + 1, max(grain.best + 0.3 * retry, math.log(count))
            drafts = draft_classes(geometry, labels, known.scores, odds, finer, tuning)
    if count > drafts.tree.num_leaves:
        classes = semi_supervised_kmeans(geometry.smooth, labels, count, seed, restarts=3)[1]
        return Start(classes, odds.clamp_min(0), estimate, math.log(count))
    return Start(drafts.merge(count), odds, estimate, grain.best)
