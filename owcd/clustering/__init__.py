"""Clustering on fixed features: the class counters, and the recipe behind ``method="auto"``."""

from owcd.clustering.counters import KMeansSearchCounter, MergeTreeCounter
from owcd.clustering.recipe import ClassCount

DEFAULT_COUNTER = dict(type="MergeTreeCounter")

__all__ = ["DEFAULT_COUNTER", "ClassCount", "KMeansSearchCounter", "MergeTreeCounter"]
