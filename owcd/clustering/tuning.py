"""The one setting of ``method="auto"``.

``tools/tune_auto.py`` searches these numbers together, for accuracy over many collections and ways
of labelling them.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    # How much each sign counts for a level of the trees. `grain.py` says what they are.
    fineness: float = 2.2
    evenness: float = 36.0
    tightness: float = 20.0
    label_evidence: float = 9.0
    label_cohesion: float = 16.0
    few_clusters: float = 40.0  # against levels with fewer clusters than twice the known classes
    grain_shift: float = -0.17

    # The log-odds that a row is of a new class. `novelty.py` says what each sign is.
    base_odds: float = -1.3
    low_score: float = 10.8
    class_score: float = 3.3
    hard_labels: float = 8.0
    sparseness: float = 2.0

    # The draft classes, and their merging.
    draft_offset: float = 0.7  # how far below the grain the drafts are cut
    reluctance: float = 0.9  # to join a known class, for a draft that lacks its share of labels

    # The refinement.
    sharpness: float = 26.0  # of the cosines
    rows_per_column: float = 4.4  # at which the covariance is trusted by half
    label_weight: float = 6.5  # of a labelled row in the means and the covariance
    vote: float = 0.5  # the neighbours' share in a row's membership
    size_weight: float = 1.0  # of the logarithm of a class's size
    dominance: float = 12.0  # more of that for a known class that holds a large part of all rows
    kernel_weight: float = 21.0  # of the labels' own classifier
    odds_weight: float = 1.7  # of a row's log-odds of being new


TUNING = Tuning()
