"""The plug-ins. Each takes and returns tensors, and never sees the algorithm or the runner."""

from owcd.models import backbones, groupers, losses, priors, side_networks
from owcd.models.assigners import SinkhornAssigner, SoftmaxAssigner
from owcd.models.heads import (
    ETFHead,
    Head,
    HierarchicalHead,
    HyperbolicHead,
    LearnableHead,
    LinearHead,
    ProjectedHeads,
    StudentHead,
)
from owcd.models.necks import MLP, BatchNormNeck
from owcd.models.network import Network
from owcd.models.refiners import DistPURefiner, NNPURefiner, PURefiner, VPURefiner
from owcd.models.selectors import ClassWiseSelector, ThresholdSelector

__all__ = [
    "MLP",
    "BatchNormNeck",
    "ClassWiseSelector",
    "DistPURefiner",
    "ETFHead",
    "Head",
    "HierarchicalHead",
    "HyperbolicHead",
    "LearnableHead",
    "LinearHead",
    "NNPURefiner",
    "Network",
    "PURefiner",
    "ProjectedHeads",
    "SinkhornAssigner",
    "SoftmaxAssigner",
    "StudentHead",
    "ThresholdSelector",
    "VPURefiner",
    "backbones",
    "groupers",
    "losses",
    "priors",
    "side_networks",
]
