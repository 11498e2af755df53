"""Our step against the authors' own, on the weights, views and draws of fixed_step.py.

Each list is what their training function gave, at the commit named on the method's page: the loss,
then the gradient of the first layer along three fixed directions.
"""

import pytest
from torch import nn

from owcd.algorithms.openncd import OpenNCD, overlaps
from owcd.algorithms.pim import information_gradient
from owcd.ops.evidence import GaussianEvidence
from tests.algorithms.fixed_step import (
    LABELS,
    along_fixed_directions,
    build,
    build_refiner,
    drawn,
    refiner_step,
    step,
)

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
    ("openldn/r18_cifar10", 5): [4.751571, -2.84754, -1.346859, -1.415165],  # plus log K
    ("ds3l/r18_cifar10_10percent", 150): [1.101308, -1.41562, 0.7347432, -0.6365142],
    ("uno/r18_cifar10", 5): [3.885844, 0.1077138, 0.01578562, 0.2208611],
    ("rankstats/r18_cifar10", 30): [1.84407, -1.198965, 1.292846, -0.6279335],
    ("dtc/r18_cifar10", 3): [0.04430375, -0.00362343, 0.00707222, -0.009352216],
    ("dtc/r18_cifar10", 13): [0.04817114, -0.01073375, 0.008217447, -0.00997193],
    ("openncd/r18_cifar10", 20): [18.49519, -2.23173, 1.390421, -10.36046],
    ("gpc/vitb16_cifar10", 5): [6.24935, -0.1035596, -0.2668798, -0.09836952],
    ("dccl/vitb16_cifar10", 50): [3.90294, 0.3597111, 0.5690578, 0.3080977],
    ("promptcal/vitb16_cifar10 earlier_stage", 2): [4.707148, 0.4681906, 0.6798834, 0.2761571],
    ("legogcd/vitb16_cub", 10): [5.719619, 0.4383877, 0.1883397, 0.353823],
    ("protogcd/vitb16_cub", 40): [5.672943, 0.446481, 0.1970366, 0.3560414],
    ("hypsimgcd/vitb16_cub", 60): [11.29331, -0.6654559, 1.661067, 0.01078507],
    ("cms/vitb16_cub", 10): [2.728739, 0.4003109, 0.5633822, 0.0746276],
    ("debgcd/vitb16_cub", 10): [14.51913, -0.1110895, -0.6723395, 1.139827],
}
# The gradient of the side network's first layer, from their look-ahead step.
SIDE_AUTHORS = {
    ("openldn/r18_cifar10", 5): [-0.0087119, -0.028044, -0.0062444],
    ("ds3l/r18_cifar10_10percent", 150): [-0.00041441, -0.00014714, -0.00033833],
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
    """TIDA's and OpenNCD's code send the views through their projectors in other groups, so both
    sides do this."""
    if isinstance(algorithm, OpenNCD):
        algorithm.network.neck.eval()
    for module in algorithm.network.head.modules() if hasattr(algorithm.network, "head") else ():
        if isinstance(module, nn.BatchNorm1d):
            module.eval()
    return algorithm


@pytest.mark.parametrize("config, epoch", AUTHORS)
def test_a_shipped_config_takes_the_authors_step(config, epoch):
    assert step(without_batch_statistics(build(config, epoch))) == close_to(AUTHORS[config, epoch])


@pytest.mark.parametrize("config, epoch", SIDE_AUTHORS)
def test_a_side_network_gets_the_authors_gradient(config, epoch):
    step(algorithm := build(config, epoch))
    gradient = along_fixed_directions(algorithm.side_network.hidden.weight.grad)
    assert gradient == pytest.approx(SIDE_AUTHORS[config, epoch], rel=1e-3)


def test_promptcal_takes_the_authors_step_with_a_queue_that_is_still_filling():
    ours = step(build("promptcal/vitb16_cifar10", 5, {"model.queue_size": 80}))
    assert ours == close_to([4.918702, 0.3025349, 0.0821717, 0.02640322])


@pytest.mark.parametrize(
    "epoch, theirs",
    [
        (5, [3.581253, 0.2482229, 0.2085444, 0.281048]),
        (25, [3.858304, 0.2522979, 0.2012953, 0.314574]),
    ],
)
def test_selex_takes_the_authors_step_with_one_level_and_with_three(epoch, theirs):
    ours = step(build("selex/vitb16_cub", epoch, {"model.projector.outputs": 4096}))
    assert ours == close_to(theirs)


def test_pim_has_the_authors_gradient():
    gradient = information_gradient(2 * drawn("logits", 20, 10), LABELS, 0.3, supervised=True)
    assert along_fixed_directions(gradient) == close_to([0.243143, 0.1387423, -0.3408339])


@pytest.mark.parametrize("count, theirs", [(5, -148.924186), (30, -624.304514)])
def test_gpc_has_the_authors_evidence_for_fewer_and_more_points_than_dimensions(count, theirs):
    points = drawn("points", count, 8).double()
    assert GaussianEvidence(points.mean(0) + 1)(points) == pytest.approx(theirs, abs=1e-4)


def test_openncd_has_the_authors_graph():
    graph = overlaps(drawn("cosines", 40, 6).topk(2).indices, 6)
    assert along_fixed_directions(graph) == close_to([-2.634447, -0.07299346, 2.101409])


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
        ("uno/r18_cifar10", 5, {"model.novel_only": False}),
        ("openldn/r18_cifar10", 5, {"model.pseudo_label_loss": None}),
        ("dccl/vitb16_cifar10", 50, {"model.ramp_epochs": 99}),
    ],
)
def test_the_comparison_notices_each_departure(config, epoch, option):
    ours = step(without_batch_statistics(build(config, epoch, option)))
    assert ours != pytest.approx(AUTHORS[config, epoch], abs=1e-3)
