"""Clustering on fixed features: the class counters, and the recipe behind ``method="auto"``."""

from owcd.clustering.count import ClassCount
from owcd.clustering.counters import AutoCounter, KMeansSearchCounter

__all__ = ["AutoCounter", "ClassCount", "KMeansSearchCounter"]
