import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge

from owcd.clustering import kernel, questions
from owcd.clustering.bursts import Bursts, join_groups
from owcd.clustering.calibration import Calibration, Teaching
from owcd.clustering.links import Links
from owcd.clustering.pieces import in_turn
from owcd.clustering.refinement import Hints
from owcd.clustering.space import shared_directions

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def unit_rows(count, width, seed=0):
    return F.normalize(torch.randn(count, width, generator=torch.Generator().manual_seed(seed)))


@pytest.fixture
def problem():
    """Rows in two views, labels for 24 of them, and the kernel by its formula."""
    features, directions = unit_rows(40, 12), unit_rows(40, 6, seed=1)
    labels = torch.where(torch.arange(40) < 24, torch.arange(40) % 3, -1)
    squares = torch.cdist(features, features).square() / (2 * features.var(0, correction=0).sum())
    similarity = (kernel.DECAY * (directions @ directions.T - 1 - squares)).exp().double().numpy()
    return features, directions, labels, similarity


def test_the_labels_classifier_is_kernel_ridge_that_leaves_each_label_out(problem):
    features, directions, labels, similarity = problem
    scores, targets = kernel.fit_known_classes(*problem[:3]).scores, np.eye(3)[labels[:24]]
    for row in range(40):
        others = np.setdiff1d(np.arange(24), [row])
        model = KernelRidge(alpha=kernel.RIDGE, kernel="precomputed")
        model.fit(similarity[np.ix_(others, others)], targets[others])
        np.testing.assert_allclose(
            scores[row], model.predict(similarity[[row]][:, others])[0], atol=0.01
        )


def test_the_covariance_is_that_of_a_gaussian_process(problem):
    features, directions, _, similarity = problem
    found = kernel.fit_known_classes(*problem[:3]).covariance(features[24:], directions[24:])
    inverse = np.linalg.inv(similarity[:24, :24] + kernel.RIDGE * np.eye(24))
    wanted = similarity[24:, 24:] - similarity[24:, :24] @ inverse @ similarity[:24, 24:]
    np.testing.assert_allclose(found, wanted, atol=0.005)


def test_questions_are_those_of_the_plain_greedy_rule(problem):
    covariance, closeness = problem[3].copy(), np.random.default_rng(0).random(40)
    found = questions._most_settling(covariance, closeness, num_fixed=2)
    for step, chosen in enumerate(found[:15]):
        variances = covariance.diagonal() + kernel.RIDGE
        gains = closeness * (np.square(covariance) @ closeness) / np.square(variances)
        assert chosen == (step if step < 2 else gains.argmax())
        covariance = (
            covariance - np.outer(covariance[chosen], covariance[chosen]) / variances[chosen]
        )
        closeness[chosen] = 0
    assert sorted(found) == list(range(40))


def test_links_are_a_walk_on_symmetric_weights_that_fall_with_rank():
    neighbours = torch.tensor([[(row + 1) % 12, (row + 3) % 12] for row in range(12)])
    weights = np.zeros((12, 12))
    weights[np.arange(12)[:, None], neighbours] = 1 / 2, 1 / 3
    walk = (weights + weights.T) / (weights + weights.T).sum(axis=1, keepdims=True)
    found = Links.between(neighbours).average(torch.eye(12), steps=2)
    np.testing.assert_allclose(found, walk @ walk, atol=1e-6)


def test_the_direction_that_rows_share_with_their_surroundings_comes_first():
    generator = torch.Generator().manual_seed(0)
    surroundings = torch.randn(4000, 3, generator=generator) * torch.tensor([0, 1.0, 0])
    rows = surroundings + torch.randn(4000, 3, generator=generator) * torch.tensor([3, 0.2, 1])
    assert F.normalize(shared_directions(rows, surroundings), dim=0)[1, 0].abs() > 0.99


def test_loose_clumps_are_bursts_only_if_they_were_labelled_whole():
    clumps = np.repeat(np.arange(60), 6)
    rows = F.normalize(unit_rows(60, 64)[clumps] + 0.6 * unit_rows(360, 64, seed=1))
    whole = np.where(clumps < 16, clumps % 4, -1)
    assert Bursts(rows).find(whole).tolist() == clumps.tolist()
    scattered = np.where(np.arange(360) % 6 < 2, whole, -1)
    assert Bursts(rows).find(scattered).tolist() == list(range(360))


def test_groups_are_joined_through_shared_rows():
    assert join_groups(np.array([7, 7, 3, 4, 5]), np.array([0, 1, 1, 2, 2])).tolist() == [
        0,
        0,
        0,
        1,
        1,
    ]


def test_rare_values_are_all_taken_in_turn():
    owner = np.repeat([0, 1, 2], [50, 2, 20])
    assert np.bincount(owner[in_turn(owner, 12)]).tolist() == [5, 2, 5]


@quick
@given(st.integers(0, 99), st.integers(0, 3), st.integers(0, 3))
def test_calibration_keeps_each_rows_class_and_gives_probabilities(seed, known, new):
    generator = torch.Generator().manual_seed(seed)
    membership = (9 * torch.randn(20, max(1, known + new), generator=generator)).softmax(dim=1)
    hints = Hints(
        9 * torch.randn(20, known, generator=generator), torch.randn(20, generator=generator)
    )
    calibration = Calibration.after(Teaching(9 * known, known), membership.shape[1], is_clear=False)
    result = calibration(membership, hints)
    assert result.argmax(dim=1).equal(membership.argmax(dim=1)) and result.min() >= 0
    torch.testing.assert_close(result.sum(dim=1), torch.ones(20))
