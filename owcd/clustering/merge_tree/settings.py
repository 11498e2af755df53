"""The settings of the merge-tree recipe."""

from typing import NamedTuple


class Settings(NamedTuple):
    shrinkage: float = 0.15  # least share of the identity in the covariance; 1 for no whitening
    second_graph: bool = True  # find neighbours again once the features are whitened
    smoothing: int = 2  # rounds of averaging with neighbours, before any clustering
    calibration: float = 10.0  # weight of each known class in the choice of the level
    novelty: float = 1.2  # most that missing labels add to the height of joining a known class
    rounds: int = 16  # of the final EM
    label_weight: float = 5.0  # of a labelled row in the means and the covariance
    vote: float = 0.5  # the neighbours' share in a row's membership
