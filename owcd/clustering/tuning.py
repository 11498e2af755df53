"""The one setting of ``method="auto"``. Other values serve the ablation in ``docs/auto.md``.

The numbers were searched together, for accuracy over many collections and ways of labelling them.
``tools/tune_auto.py`` carries that search on.
"""

import math
from typing import NamedTuple

USUAL_LABELS = 10  # for each class; the values below hold for that many


class ShapeWeights(NamedTuple):
    """How much each sign in `TreeShape` counts for a level, and how much a finer grain does."""

    grain: float
    evenness: float
    cohesion: float
    explained: float


class Tuning(NamedTuple):
    notice_bursts: bool = True

    # The geometry.
    space_rounds: int = 3  # of learning the directions; 0 keeps the given ones
    trees: int = 6

    # The grain.
    shape_alone: ShapeWeights = ShapeWeights(6, 115, 45, 55)
    shape_with_labels: ShapeWeights = ShapeWeights(4.2, 22, 36, 17)
    label_evidence: float = 6.6  # the weight of how well a level recovers the known classes
    recall_power: float = 0.32  # in that measure; precision has the rest
    few_clusters: float = 8.3  # against levels with fewer clusters than twice the known classes

    # The log-odds that a row is of a new class. `novelty.py` says what each sign is.
    base_odds: float = -2.6
    low_score: float = 6.1
    class_score: float = 2.1
    hard_labels: float = 7.7
    label_gap: float = 2
    few_labels: float = 0.44
    few_rows: float = 1.5
    shortage: float = 0.73
    sparseness: float = 0.77
    void: float = 0.73
    shortage_offset: float = 0.85  # how far below the grain missing labels are looked for

    # The draft classes, and their merging.
    grain_shift: float = -0.25
    draft_offset: float = 0.7  # how far below the shifted grain the drafts are cut
    draft_odds: float = -1.2  # above which a row starts in a draft
    draft_odds_weight: float = 0.21  # as `odds_weight`, while the drafts are refined
    draft_rounds: int = 5
    allowance: float = -0.1  # added to the trees' height at which merging ends
    reluctance: float = 0.47  # added to the height at which a draft joins a known class
    odds_reluctance: float = 1.7  # most that a draft's odds add to that
    shortage_reluctance: float = 1.6  # most that its lack of labels does

    # The refinement.
    rounds: int = 7
    sharpness: float = 26  # of the cosines
    lift: float = 0.35  # the constant column, relative to the rows' length
    shrinkage: float = 0.11  # the least share of the identity in the covariance
    rows_per_column: float = 3.8  # at which the covariance is trusted by half
    label_weight: float = 5.5  # of a labelled row in the means and the covariance
    vote: float = 0.44  # the neighbours' share in a row's membership
    size_weight: float = 0.7  # of the logarithm of a class's size
    known_size_weight: float = 0.89  # more of the same, among the known classes
    dominance: float = 4  # and more for a known class that holds a large part of all rows
    kernel_weight: float = 17  # of the labels' own classifier
    odds_weight: float = 0.74  # of a row's log-odds of being new
    new_bias: float = 0.3

    # How four of these change with the logarithm of the number of labels for each class.
    draft_odds_slope: float = -1.2
    allowance_slope: float = 0.12
    kernel_growth: float = 0.1
    odds_growth: float = -0.54

    def for_labels(self, num_labels: int, num_known: int) -> "Tuning":
        """Return the setting for that many labels, in that many classes.

        With more labels, their own classifier decides more. A false draft is then also found out
        more surely, so more drafts are ventured, and the first guess at what is new counts less.
        With few, a class that seems dominant may just have swallowed new ones.
        """
        if not num_known:  # `shape_alone` aims at the classes themselves
            return self._replace(grain_shift=0, draft_offset=0.85, allowance=0.1)
        plenty = math.log(num_labels / num_known / USUAL_LABELS)
        return self._replace(
            draft_odds=self.draft_odds + self.draft_odds_slope * max(plenty, -1),
            allowance=self.allowance + self.allowance_slope * plenty,
            dominance=self.dominance * math.exp(2 * min(plenty, 0)),
            kernel_weight=self.kernel_weight * math.exp(self.kernel_growth * plenty),
            odds_weight=self.odds_weight * math.exp(self.odds_growth * max(plenty, -1)),
        )


TUNING = Tuning()
