"""The methods, one file each. They never import evaluation, so hidden labels cannot reach them."""

from owcd.algorithms.base import Algorithm
from owcd.algorithms.fixmatch import UDA, FixMatch
from owcd.algorithms.gcd import GCD
from owcd.algorithms.kmeans import KMeans
from owcd.algorithms.mixmatch import MixMatch
from owcd.algorithms.opencon import OpenCon
from owcd.algorithms.orca import ORCA
from owcd.algorithms.simclr import SimCLR
from owcd.algorithms.simgcd import SimGCD
from owcd.algorithms.tida import TIDA
from owcd.algorithms.trailer import TRAILER
from owcd.algorithms.trssl import TRSSL

__all__ = [
    "GCD",
    "ORCA",
    "TIDA",
    "TRAILER",
    "TRSSL",
    "UDA",
    "Algorithm",
    "FixMatch",
    "KMeans",
    "MixMatch",
    "OpenCon",
    "SimCLR",
    "SimGCD",
]
