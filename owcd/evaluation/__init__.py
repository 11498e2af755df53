"""Scoring. This is the only layer that reads hidden labels."""

from owcd.evaluation.accuracy import PROTOCOLS, open_world_accuracy
from owcd.evaluation.evaluator import OpenWorldEvaluator

__all__ = ["PROTOCOLS", "OpenWorldEvaluator", "open_world_accuracy"]
