import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from owcd.ops import neighbours
from owcd.ops.neighbours import nearest_neighbours


def random_rows(rows, width):
    return torch.randn(rows, width, generator=torch.Generator().manual_seed(0))


def test_chunks_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(neighbours, "CHUNK_ELEMENTS", 700)
    features = random_rows(100, 8)
    expected = NearestNeighbors(n_neighbors=5, metric="cosine").fit(features).kneighbors()[1]
    np.testing.assert_array_equal(nearest_neighbours(features, 5), expected)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(rows=st.integers(1, 12), count=st.integers(0, 15), scale=st.sampled_from([0, 1]))
def test_neighbours_are_other_rows_and_distinct(rows, count, scale):
    found = nearest_neighbours(scale * random_rows(rows, 3), count)
    assert found.shape == (rows, min(count, rows - 1))
    for row, others in enumerate(found.tolist()):
        assert len({row, *others}) == len(others) + 1


def test_the_index_finds_nearly_the_same_neighbours(monkeypatch, capfd):
    features = random_rows(2000, 6)
    exact = nearest_neighbours(features, 5)
    monkeypatch.setattr(neighbours, "EXACT_LIMIT", 100)
    found = nearest_neighbours(features, 5)
    assert (found == exact).float().mean() > 0.95
    assert torch.equal(found, nearest_neighbours(features, 5))
    assert capfd.readouterr().err == ""


def test_the_index_copes_with_duplicates_and_short_lists(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_LIMIT", 100)
    monkeypatch.setattr(neighbours, "PROBED_CELLS", 1)
    found = nearest_neighbours(torch.cat([random_rows(300, 6), torch.ones(50, 6)]), 20)
    assert found.min() >= 0
    assert (found != torch.arange(350)[:, None]).all()
