"""Find the classes in a `Geometry`, with the labels. ``docs/auto.md`` explains each step."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.calibration import Calibration, Teaching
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
ROUNDS = 7
RETRIES = 3  # with more and finer drafts, where more classes are asked for than were drafted
FEW_LABELS = 3  # for each class
NAMING_LABELS = 2  # for each class, and for at least six classes; so few only name groups
HUDDLE = 8  # see `_are_huddled`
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
    teaching: Teaching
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
    hints = Hints(known=tuning.kernel_weight * known.scores, new=tuning.odds_weight * start.odds)
    count = wanted.bound(start.estimate)
    membership, mixture, _ = refine(
        geometry, labels, start.classes, count, hints, ROUNDS, tuning, start.holds
    )
    num_named = num_known + (earlier.num_kept if earlier else 0)
    if not wanted.exactly:  # a class that has neither rows nor a name is no class
        used = torch.cat([torch.arange(num_named), membership.argmax(dim=1)]).unique()
        membership, mixture = F.normalize(membership[:, used], p=1, dim=1), mixture.keep(used)
    count = membership.shape[1]
    reach = 1 if start.is_clear or num_labels == len(labels) else COUNT_REACH
    low, high = max(num_named, math.floor(count / reach), 1), math.ceil(count * reach)
    # A group that a few labels have only named is as sure as it was without them.
    teaching = Teaching() if task.only_name else Teaching(num_labels, num_known)
    return Solution(
        membership=membership,
        mixture=mixture,
        hints=hints,
        count=ClassCount(count, wanted.bound(low), wanted.bound(high)),
        most_borne=math.ceil(start.estimate * reach),
        grain=start.grain,
        teaching=teaching,
        calibration=Calibration.after(teaching, count, start.is_clear),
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
        self.grain = choose_grain(geometry.hierarchy, geometry.shape, labels.numpy(), self.setting)
        self.islands = choose_islands(geometry.islands, labels)
        is_partly_labelled = 0 < num_labels < len(labels)
        self.only_name = is_partly_labelled and (
            num_labels <= NAMING_LABELS * max(self.num_known, 6) or self._are_huddled()
        )
        # With more labels, a false draft is found out more surely. So more drafts are ventured, and
        # the first guess at what is new counts less. With few, a class that seems dominant may just
        # have swallowed new ones.
        self.scarcity = min(1, FEW_LABELS * self.num_known / num_labels) if num_labels else 1
        self.tuning = self.setting._replace(
            odds_weight=self.setting.odds_weight * math.sqrt(self.scarcity),
            dominance=self.setting.dominance * (1 - self.scarcity) ** 2,
        )
        self.odds = torch.where(labels >= 0, -SURELY, 0 if self.only_name else SURELY)
        if is_partly_labelled and not self.only_name:
            self.odds = novelty_odds(geometry, labels, self.known, self.grain, self.tuning)

    def _are_huddled(self) -> bool:
        """Tell whether the labels show corners of their classes, as those from one site do.

        They then ask for a much finer grain than the data shows, and are each other's neighbours
        far more often than a sample of all rows would be.
        """
        given = self.labels >= 0
        own = torch.eye(self.num_known + 1)[self.labels]
        alike = (self.geometry.links.average(own)[given] * own[given]).sum(dim=1).mean()
        finer = self.grain.best - max(self.grain.blind, math.log(self.num_known))
        return bool(math.exp(finer) * alike > HUDDLE * given.float().mean())

    def start(self) -> Start:
        return self._by_naming() if self.only_name else self._by_drafting()

    def _by_naming(self) -> Start:
        """A few labels can name the groups that the data shows, but cannot shape any."""
        none = torch.full_like(self.labels, -1)
        unknown = self.known._replace(scores=self.known.scores[:, :0])
        solve_blind = partial(
            solve, self.geometry, none, unknown, seed=self.seed, tuning=self.setting
        )
        blind = solve_blind(self.wanted, None)
        if blind.count.count < self.num_known and not blind.calibration.is_clear:
            blind = solve_blind(Wanted(self.num_known), None)
        groups = Earlier(blind.membership.argmax(dim=1), num_kept=0, were_shown=False)
        held = resume(self.geometry, self.labels, self.known.scores, groups)
        held = held.moved_to(held.classes)
        borne = round(blind.most_borne / COUNT_REACH)
        return self._holding(held, self.odds, borne if self.wanted.exactly else held.num_classes)

    def _by_drafting(self) -> Start:
        geometry, labels = self.geometry, self.labels
        grain, odds, estimate = self.grain.best, self.odds, None
        if (labels >= 0).all():
            return Start(labels, odds, self.num_known, grain)
        if self.islands is not None:
            estimate = int(self.islands.max()) + 1
            if self.wanted.bound(estimate) == estimate:
                return self._clear(self.islands)

        draft = partial(
            draft_classes,
            geometry,
            labels,
            self.known.scores,
            least_odds=math.log(self.scarcity),
            tuning=self.tuning,
        )
        drafts = draft(odds=odds, grain=grain)
        estimate = estimate or int(drafts.tree.count_at(geometry.hierarchy.height_at(grain)))
        count = self.wanted.bound(estimate)
        for retry in range(1, RETRIES + 1):
            if count > drafts.tree.num_leaves:
                odds, finer = odds + 1, max(grain + 0.3 * retry, math.log(count))
                drafts = draft(odds=odds, grain=finer)
        if count > drafts.tree.num_leaves:
            _, classes, *_ = semi_supervised_kmeans(
                geometry.smooth, labels, count, self.seed, restarts=3
            )
            return Start(classes, odds.clamp_min(0), estimate, math.log(count))
        return Start(drafts.merge(count), odds, estimate, grain)

    def start_from(self, earlier: Earlier) -> Start:
        held = resume(self.geometry, self.labels, self.known.scores, earlier)
        # A class with a few labels is only named by them, and they cannot tell what is new in it.
        totals = torch.bincount(self.labels[self.labels >= 0])
        is_named = torch.isin(held.classes, (totals <= FEW_LABELS).nonzero().flatten())
        odds = torch.where(is_named, self.odds.clamp_max(0), self.odds)
        # A row that looks new enough is free to leave a known class, together with its like.
        looks_new = (held.classes < self.num_known) & (odds > held.holds)
        is_free = (self.labels < 0) & ((held.classes < 0) | looks_new)
        if not (is_free.any() or self.wanted.exactly):
            held = held.moved_to(held.classes)
            return self._holding(held, odds, held.num_classes)
        fresh = self.start()
        held = adopt(held, fresh.classes, is_free, self.num_known)
        estimate = fresh.estimate if self.wanted.exactly else held.num_classes
        return self._holding(held, odds, estimate)

    def _holding(self, held: Held, odds: Tensor, estimate: int) -> Start:
        held = with_count(self.geometry, self.labels, held, self.wanted.bound(estimate))
        if self.islands is not None and _are_alike(self.islands, held.classes):
            start = self._clear(held.classes)
            return start._replace(estimate=held.num_classes, holds=held.holds)
        return Start(held.classes, odds, estimate, self.grain.best, holds=held.holds)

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
