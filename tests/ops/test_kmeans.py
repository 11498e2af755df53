import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from owcd.errors import OwcdError
from owcd.ops.kmeans import balanced_kmeans, semi_supervised_kmeans


def test_without_labels_it_is_k_means():
    rows = make_blobs(200, 5, centers=6, random_state=0)[0]
    centres, found = semi_supervised_kmeans(torch.tensor(rows), torch.full((200,), -1), 6)
    reference = KMeans(6, n_init=10, random_state=0).fit(rows)
    assert adjusted_rand_score(reference.labels_, found) == 1
    error = np.square(rows - centres[found].numpy()).sum()
    assert error == pytest.approx(reference.inertia_, rel=1e-4)


def test_a_labelled_row_stays_in_its_class_and_moves_its_centre():
    rows = torch.tensor([[0.0], [1.0], [11.0], [10.0], [12.0]])
    centres, found = semi_supervised_kmeans(rows, torch.tensor([0, -1, 0, -1, -1]), 2)
    assert found.tolist() == [0, 0, 0, 1, 1]
    assert centres.flatten().tolist() == [4, 11]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 2)), min_size=1, max_size=12))
def test_centres_are_finite_means_even_with_duplicates_and_empty_clusters(pairs):
    values, labels = torch.tensor(pairs).T
    centres, found = semi_supervised_kmeans(values[:, None], labels, 5, restarts=2)
    assert centres.isfinite().all()
    assert torch.equal(found[labels >= 0], labels[labels >= 0])
    for cluster in found.unique():
        assert centres[cluster, 0] == pytest.approx(float(values[found == cluster].float().mean()))


def test_the_seed_alone_decides():
    rows, blind = torch.randn(60, 3), torch.full((60,), -1)
    state = torch.get_rng_state()
    runs = [semi_supervised_kmeans(rows, blind, 9, seed, restarts=1)[1] for seed in (1, 1, 2)]
    assert torch.equal(runs[0], runs[1]) and not torch.equal(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())


def test_fewer_clusters_than_known_classes_are_refused():
    with pytest.raises(OwcdError, match="at least 3 classes"):
        semi_supervised_kmeans(torch.eye(3), torch.arange(3), 2)


def test_seeds_from_neighbours_leave_no_cluster_with_one_row():
    generator = torch.Generator().manual_seed(0)
    truth = torch.arange(20).repeat(40)
    features = 5 * torch.eye(200)[truth] + torch.randn(800, 200, generator=generator)
    labels = truth.where((truth < 10) & (torch.arange(800) < 400), -1)

    def smallest(neighbours):
        found = semi_supervised_kmeans(features, labels, 20, restarts=1, seed_neighbours=neighbours)
        return found[1].bincount(minlength=20).min()

    assert smallest(1) <= 1 < smallest(10)


def test_balanced_clusters_take_their_shares_where_plain_ones_would_split_a_wide_class():
    generator = torch.Generator().manual_seed(0)
    # Class 2 has two far modes, and class 1 lies close to the known class 0.
    angles = torch.tensor([0.0] * 100 + [0.25] * 100 + [1.5] * 50 + [2.3] * 50)
    angles += 0.03 * torch.randn(300, generator=generator)
    features, truth = torch.stack([angles.cos(), angles.sin()], 1), torch.arange(300) // 100
    labels = torch.where(torch.arange(300) < 50, 0, -1)
    plain = semi_supervised_kmeans(features, labels, 3)[1]
    balanced = balanced_kmeans(features, labels, torch.tensor([1.0, 2, 2]), temperature=0.01)
    assert len(plain[200:].unique()) == 2
    assert balanced.tolist() in (truth.tolist(), (-truth % 3).tolist())
