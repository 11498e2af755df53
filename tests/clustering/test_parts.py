"""Each part of the recipe against its formula or an independent implementation."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.metrics import adjusted_rand_score

from owcd.clustering.grain import pair_agreement
from owcd.clustering.refinement import cosines_without_self
from owcd.clustering.sphere import Sphere, content_order
from owcd.clustering.tree import squared_distances, ward_tree

seeded = settings(max_examples=20, deadline=None, derandomize=True, database=None)


@seeded
@given(st.integers(0, 1000))
def test_ward_with_sizes_is_scipys_on_repeated_rows(seed):
    random = np.random.default_rng(seed)
    means, sizes = random.normal(size=(15, 3)), random.integers(1, 5, 15)
    tree = ward_tree(squared_distances(means), sizes)
    reference = linkage(means.repeat(sizes, axis=0), "ward")
    np.testing.assert_allclose(np.exp(tree.heights), reference[-14:, 2] ** 2 / 2)
    assert adjusted_rand_score(tree.cut(4).repeat(sizes), cut_tree(reference, 4).ravel()) == 1
    assert tree.count_at(tree.heights[-4]) == 4


@seeded
@given(st.integers(0, 1000), st.integers(4, 12))
def test_known_classes_stay_apart_and_keep_their_numbers(seed, count):
    random = np.random.default_rng(seed)
    squares = squared_distances(random.normal(size=(12, 2)))
    owner = ward_tree(squares, np.ones(12), 4, random.normal(size=12)).cut(count)
    assert owner[:4].tolist() == [0, 1, 2, 3]
    assert len(set(owner)) == count


def test_novelty_steers_a_leaf_away_from_a_known_class():
    squares = squared_distances(np.array([[0.0], [1.0], [2.2]]))
    assert ward_tree(squares, np.ones(3), 1).cut(2).tolist() == [0, 0, 1]
    assert ward_tree(squares, np.ones(3), 1, np.array([0, 1, 0])).cut(2).tolist() == [0, 1, 1]


def test_pair_agreement_counts_pairs():
    random = np.random.default_rng(0)
    piece, labels = np.arange(60) % 6, random.integers(-1, 2, 60)
    owner = np.array([0, 0, 1, 2, 2, 2])
    counts = np.array([[np.sum((piece == p) & (labels == k)) for k in (0, 1)] for p in range(6)])
    recall, precision = pair_agreement(owner, counts, np.full(6, 10))
    cluster = owner[piece]
    for label in (0, 1):
        rows = np.flatnonzero(labels == label)
        together = [cluster[a] == cluster[b] for a, b in itertools.combinations(rows, 2)]
        mates = [labels[(cluster == cluster[row]) & (np.arange(60) != row)] for row in rows]
        assert recall[label] == pytest.approx(np.mean(together))
        assert precision[label] == pytest.approx(np.mean([np.mean(m == label) for m in mates]))


def test_a_row_is_compared_with_its_class_without_itself():
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(30, 4, generator=generator)
    shares = torch.rand(30, 3, generator=generator)
    sums = shares.T @ rows
    expected = F.cosine_similarity(rows[:, None], sums - shares[..., None] * rows[:, None], dim=2)
    found = cosines_without_self(rows, rows.norm(dim=1, keepdim=True), sums, shares)
    torch.testing.assert_close(found, expected)


def test_a_narrow_table_keeps_its_distances():
    rows = np.array([[1.0, 1], [2, 2], [3, 3]])
    steps = np.linalg.norm(np.diff(Sphere.fit(rows).project(rows), axis=0), axis=1)
    assert steps[0] == pytest.approx(steps[1]) and steps[0] > 0.1


@seeded
@given(st.permutations(range(8)))
def test_content_order_forgets_the_order_even_of_duplicates(shuffle):
    rows, labels = np.array([[1.0, 2], [1, -2]] * 4), np.array([-1, -1, 0, 1, 1, -1, 2, 0])
    first, second = content_order(rows, labels), content_order(rows[shuffle], labels[shuffle])
    np.testing.assert_array_equal(rows[first], rows[shuffle][second])
    np.testing.assert_array_equal(labels[first], labels[shuffle][second])
