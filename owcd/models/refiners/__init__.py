"""Refiners tell known from novel rows by positive-unlabelled (PU) learning."""

from owcd.models.refiners.base import PUBatch, PURefiner
from owcd.models.refiners.dist_pu import DistPURefiner
from owcd.models.refiners.nnpu import NNPURefiner
from owcd.models.refiners.vpu import VPURefiner

__all__ = ["DistPURefiner", "NNPURefiner", "PUBatch", "PURefiner", "VPURefiner"]
