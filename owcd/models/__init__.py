"""The plug-ins. Each takes and returns tensors, and never sees the algorithm or the runner."""

from owcd.models import backbones, losses, priors
from owcd.models.assigners import SinkhornAssigner, SoftmaxAssigner
from owcd.models.heads import ETFHead, Head, HierarchicalHead, LearnableHead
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
    "LearnableHead",
    "NNPURefiner",
    "Network",
    "PURefiner",
    "SinkhornAssigner",
    "SoftmaxAssigner",
    "ThresholdSelector",
    "VPURefiner",
    "backbones",
    "losses",
    "priors",
]
