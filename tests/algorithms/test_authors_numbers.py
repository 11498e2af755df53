"""Our step against the authors' own, on the weights, views and draws of fixed_step.py.

Each list is what their training function gave, at the commit named on the method's page: the loss,
then the gradient of the first layer along three fixed directions.
"""

import pytest
from torch import nn

from tests.algorithms.fixed_step import build, build_refiner, refiner_step, step

AUTHORS = {
    ("trailer/r18_cifar10", 5): [5.976043, 0.06164586, 0.1278408, -0.4230992],
    ("trailer/r18_cifar10", 20): [9.825987, 0.274001, 0.2416309, -0.1222876],
    ("trailer/r18_cifar10", 40): [12.96907, -0.3418342, 0.2229801, -0.2800702],
    ("tida/r18_cifar10", 20): [9.554396, -0.1637158, -0.2082542, 0.3769321],
    ("trssl/r18_cifar10", 20): [2.313508, -0.06372356, -0.1707204, 0.3991098],
    # Plus log K: they subtract an entropy, where we add its distance from the largest one.
    ("orca/r18_cifar10", 20): [4.564707, -0.1546321, -0.04742231, 0.9352621],
    ("opencon/r18_cifar10", 50): [2.82524, 0.05793303, -0.2783207, -0.3820829],
    ("simgcd/vitb16_cifar10", 10): [5.595551, 0.413426, 0.2406582, 0.3913176],
    ("gcd/vitb16_cifar10", 10): [3.536047, 0.5383099, 0.5349694, 0.2450282],
    # OpenLDN's second stage, given our cosine classifier.
    ("mixmatch/r18_cifar10", 50): [4.751369, -0.2291749, -0.7564731, 1.08186],
    ("uda/r18_cifar10", 50): [5.146349, -0.3208959, -0.8981088, 1.26205],
}
PU_AUTHORS = [
    ("VPURefiner", {}, 0.0, [-0.7534282, -1.807824, -0.2640926, 0.6711072]),
    ("DistPURefiner", {"prior": 0.4}, 0.2, [0.5480546, 0.473698, -0.3351357, 0.3361155]),
    ("DistPURefiner", {"prior": 0.4}, 0.75, [4.92338, 0.8860159, -4.190505, 3.652429]),
    ("NNPURefiner", {"prior": 0.3}, 0.0, [0.1867087, -0.5018051, -0.001107566, 0.1080224]),
    # Here the negative risk is below 0, so the step climbs it.
    ("NNPURefiner", {"prior": 0.95}, 0.0, [0.3559248, 0.5324001, 0.06852565, -0.2023239]),
]


def close_to(numbers):
    return pytest.approx(numbers, rel=2e-5, abs=2e-5)


def without_batch_statistics(algorithm):
    """TIDA's code sends the views through its projectors in other groups, so both sides do this."""
    for module in algorithm.network.head.modules() if hasattr(algorithm.network, "head") else ():
        if isinstance(module, nn.BatchNorm1d):
            module.eval()
    return algorithm


@pytest.mark.parametrize("config, epoch", AUTHORS)
def test_a_shipped_config_takes_the_authors_step(config, epoch):
    assert step(without_batch_statistics(build(config, epoch))) == close_to(AUTHORS[config, epoch])


@pytest.mark.parametrize("kind, settings, progress, numbers", PU_AUTHORS)
def test_a_refiner_takes_the_authors_step(kind, settings, progress, numbers):
    assert refiner_step(build_refiner(kind, **settings), progress) == close_to(numbers)


@pytest.mark.parametrize(
    "config, epoch, option",
    [
        ("tida/r18_cifar10", 20, {"model.aligned_levels": "all"}),
        ("tida/r18_cifar10", 20, {"model.labelled_targets": "assigner"}),
        ("simgcd/vitb16_cifar10", 10, {"model.raw_projection": False}),
        ("opencon/r18_cifar10", 50, {"model.raw_projection": False}),
    ],
)
def test_the_comparison_notices_each_departure(config, epoch, option):
    ours = step(without_batch_statistics(build(config, epoch, option)))
    assert ours != pytest.approx(AUTHORS[config, epoch], abs=1e-3)
