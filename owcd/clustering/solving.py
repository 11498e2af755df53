"""Find the classes in a `Geometry`, with the labels. ``docs/auto.md`` explains each step."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.calibration import Calibration
from owcd.clustering.count import ClassCount
from owcd.clustering.drafts import draft_classes
from owcd.clustering.earlier import Earlier, Held, adopt, resume, with_count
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
FEW_LABELS = 3  # for each class
FINER = 1.25  # the count with so few labels, over that without any
COUNT_REACH = 1.5  # the factor within which the true count lies, in about eight fits of ten


class Wanted(NamedTuple):
    """What the user knows about the number of classes."""

    exactly: int | None = None
    at_most: int | None = None

    def bound(self, count: int) -> int:
        return self.exactly or min(count, self.at_most or count)


class Start(NamedTuple):
    classes: Tensor  # [N]; the known classes come first
    odds: Tensor  # [N]: the log-odds that a row is new
    estimate: int  # of the count: what the data says, whatever was wanted
    grain: float
    is_clear: bool = False  # whether the classes are islands
    holds: Tensor | None = None  # [N]: see `refine`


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
    earlier: Earlier | None,
    seed: int,
    tuning: Tuning,
) -> Solution:
    """``labels [N]`` holds -1 or 0 to K_o - 1, and every known class has a labelled row."""
    num_labels, num_known = int((labels >= 0).sum()), int(labels.max()) + 1
    task = _Task(geometry, labels, known, wanted, seed, tuning)
    start, tuning = task.start_from(earlier) if earlier else task.start(), task.tuning
    hints = Hints(
        known=tuning.kernel_weight * known.scores,
        new=tuning.odds_weight * start.odds + tuning.new_bias,
    )
    count = wanted.bound(start.estimate)
    membership, mixture, _ = refine(
        geometry, labels, start.classes, count, hints, tuning.rounds, tuning, start.holds
    )
    num_named = num_known + (earlier.num_kept if earlier else 0)
    if not wanted.exactly:  # a class that has neither rows nor a name is no class
        used = torch.cat([torch.arange(num_named), membership.argmax(dim=1)]).unique()
        membership, mixture = F.normalize(membership[:, used], p=1, dim=1), mixture.keep(used)
    count = membership.shape[1]
    reach = 1 if start.is_clear or num_labels == len(labels) else COUNT_REACH
    low, high = max(num_named, math.floor(count / reach), 1), math.ceil(count * reach)
    return Solution(
        membership=membership,
        mixture=mixture,
        hints=hints,
        count=ClassCount(count, wanted.bound(low), wanted.bound(high)),
        most_borne=math.ceil(start.estimate * reach),
        grain=start.grain,
        calibration=Calibration(
            # A group that a few labels have only named is as sure as it was without them.
            label_counts=torch.bincount(labels[(labels >= 0) & (not task.are_few)]),
            kernel_weight=torch.tensor(tuning.kernel_weight),
            is_clear=torch.tensor(start.is_clear),
        ),
    )


@dataclass
class _Task:
    geometry: Geometry
    labels: Tensor
    known: KnownClasses
    wanted: Wanted
    seed: int
    setting: Tuning

    def __post_init__(self) -> None:
        geometry, labels = self.geometry, self.labels
        num_labels, self.num_known = int((labels >= 0).sum()), int(labels.max()) + 1
        self.are_few = 0 < num_labels <= min(FEW_LABELS * self.num_known, len(labels) - 1)
        self.tuning = tuning = self.setting.for_labels(num_labels, self.num_known)
        self.grain = choose_grain(geometry.hierarchy, geometry.shape, labels.numpy(), tuning)
        self.islands = choose_islands(geometry.islands, labels)
        self.odds = torch.where(labels >= 0, -SURELY, 0 if self.are_few else SURELY)
        if self.num_known and not self.are_few and num_labels < len(labels):
            self.odds = novelty_odds(geometry, labels, self.known, self.grain, tuning)

    def start(self) -> Start:
        return self._by_naming() if self.are_few else self._by_drafting()

    def _by_naming(self) -> Start:
        """A few labels can name the groups that the data shows, but cannot shape any."""
        none = torch.full_like(self.labels, -1)
        unknown = self.known._replace(scores=self.known.scores[:, :0])
        solve_blind = partial(
            solve, self.geometry, none, unknown, seed=self.seed, tuning=self.setting
        )
        blind = solve_blind(self.wanted, None)
        # A name does more harm on a group of two classes than on half of one.
        finer = round(FINER * max(blind.count.count, self.num_known))
        finer = self.wanted.bound(min(finer, len(none)))
        if finer > blind.count.count and not blind.calibration.is_clear:
            blind = solve_blind(Wanted(finer), None)
        groups = Earlier(blind.membership.argmax(dim=1), num_kept=0, were_shown=False)
        held = resume(self.geometry, self.labels, self.known.scores, groups)
        held = held.moved_to(held.classes)
        borne = round(blind.most_borne / COUNT_REACH)
        return self._holding(held, borne if self.wanted.exactly else held.num_classes)

    def _by_drafting(self) -> Start:
        geometry, labels, scores = self.geometry, self.labels, self.known.scores
        grain, odds, estimate = self.grain.best, self.odds, None
        if (labels >= 0).all():
            return Start(labels, odds, self.num_known, grain)
        if self.islands is not None:
            estimate = int(self.islands.max()) + 1
            if self.wanted.bound(estimate) == estimate:
                return self._clear(self.islands)

        drafts = draft_classes(geometry, labels, scores, odds, grain, self.tuning)
        estimate = estimate or drafts.estimate(geometry, grain, self.tuning)
        count = self.wanted.bound(estimate)
        for retry in range(1, RETRIES + 1):
            if count > drafts.tree.num_leaves:
                odds, finer = odds + 1, max(grain + 0.3 * retry, math.log(count))
                drafts = draft_classes(geometry, labels, scores, odds, finer, self.tuning)
        if count > drafts.tree.num_leaves:
            _, classes, *_ = semi_supervised_kmeans(
                geometry.smooth, labels, count, self.seed, restarts=3
            )
            return Start(classes, odds.clamp_min(0), estimate, math.log(count))
        return Start(drafts.merge(count), odds, estimate, grain)

    def start_from(self, earlier: Earlier) -> Start:
        held = resume(self.geometry, self.labels, self.known.scores, earlier)
        # A row that looks new enough is free to leave a known class, together with its like.
        looks_new = (held.classes < self.num_known) & (self.odds > held.holds)
        is_free = (self.labels < 0) & ((held.classes < 0) | looks_new)
        if not (is_free.any() or self.wanted.exactly):
            held = held.moved_to(held.classes)
            return self._holding(held, held.num_classes)
        fresh = self.start()
        held = adopt(held, fresh.classes, is_free, self.num_known)
        return self._holding(held, fresh.estimate if self.wanted.exactly else held.num_classes)

    def _holding(self, held: Held, estimate: int) -> Start:
        held = with_count(self.geometry, self.labels, held, self.wanted.bound(estimate))
        if self.islands is not None and _are_alike(self.islands, held.classes):
            start = self._clear(held.classes)
            return start._replace(estimate=held.num_classes, holds=held.holds)
        return Start(held.classes, self.odds, estimate, self.grain.best, holds=held.holds)

    def _clear(self, classes: Tensor) -> Start:
        odds, count = (
            torch.where(classes >= self.num_known, SURELY, -SURELY),
            int(classes.max()) + 1,
        )
        return Start(classes, odds, count, math.log(count), is_clear=True)


def _are_alike(first: Tensor, second: Tensor) -> bool:
    """Tell whether two numberings ``[N]`` divide the rows in the same way."""
    pairs = torch.stack([first, second]).unique(dim=1)
    return all(len(each.unique()) == len(each) for each in pairs)
