"""Clustering on fixed features: the class counters, and the recipe behind ``method="auto"``."""

from owcd.clustering.count import ClassCount
from owcd.clustering.counters import AutoCounter, KMeansSearchCounter, MergeTreeCounter

DEFAULT_COUNTER = dict(type="MergeTreeCounter")

__all__ = [
    "DEFAULT_COUNTER",
    "AutoCounter",
    "ClassCount",
    "KMeansSearchCounter",
    "MergeTreeCounter",
]
