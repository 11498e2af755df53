import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from owcd.datasets import SplitRule
from owcd.datasets.loader import BatchLoader
from owcd.errors import OwcdError
from owcd.structures import Corpus, Samples


def corpus(sizes):
    """Each input is its own index, and the rows are stored class by class."""
    labels = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    samples = Samples(torch.arange(len(labels))[:, None], labels)
    return Corpus(samples, samples, list("abcdefghij"[: len(sizes)]))


@given(
    sizes=st.lists(st.integers(1, 100), min_size=2, max_size=8),
    percent=st.integers(1, 100),
    seed=st.integers(0, 99),
)
def test_every_row_is_on_one_side_with_its_own_label(sizes, percent, seed):
    whole = corpus(sizes)
    split = SplitRule(labelled_fraction=percent / 100, seed=seed).apply(whole)
    rows, data = split.data.inputs[:, 0], split.data
    assert sorted(rows.tolist()) == list(range(sum(sizes)))
    truth = torch.cat([data.labels, split.answers["unlabelled"].labels])
    assert torch.equal(truth, whole.train.labels[rows])
    expected = [math.ceil(size * percent / 100) for size in sizes[: (len(sizes) + 1) // 2]]
    assert data.labels.bincount().tolist() == expected


def test_a_rows_place_says_nothing_of_its_class():
    hidden = SplitRule().apply(corpus([400] * 10)).answers["unlabelled"].labels
    for part in hidden.chunk(4):
        assert (part < 5).float().mean() == pytest.approx(1 / 3, abs=0.06)


def test_fingerprint_follows_seed_and_pixels():
    whole = corpus([20] * 4)
    brighter = whole._replace(train=whole.train._replace(inputs=whole.train.inputs + 1))
    cases = [(0, whole), (0, whole), (1, whole), (0, brighter)]
    first, same, *others = (SplitRule(seed=seed).apply(each).fingerprint for seed, each in cases)
    assert first == same and first not in others


def test_long_tail_and_chosen_classes():
    split = SplitRule(imbalance=10).apply(corpus([100] * 5))
    truth = torch.cat([split.data.labels, split.answers["unlabelled"].labels])
    assert truth.bincount().tolist() == [100, 56, 31, 17, 10]
    assert len(split.test_inputs) == 500

    split = SplitRule(["d", 1], ["a"]).apply(corpus([2, 4, 6, 8]))
    assert split.class_names == ["d", "b", "a"]
    assert split.answers["test"].labels.bincount().tolist() == [8, 4, 2]


@pytest.mark.parametrize(
    "settings, message",
    [
        (dict(known_classes=5), "asks for class 4"),
        (dict(known_classes=["z"]), "no class 'z'"),
        (dict(known_classes=[0], novel_classes=[0]), "twice"),
        (dict(known_classes=4, labelled_fraction=1), "no unlabelled"),
        (dict(labelled_fraction=50), "labelled_fraction"),
    ],
)
def test_impossible_splits(settings, message):
    with pytest.raises(OwcdError, match=message):
        SplitRule(**settings).apply(corpus([5] * 4))


@given(batch_size=st.integers(2, 80), epoch=st.integers(0, 5))
def test_an_epoch_visits_every_unlabelled_row(batch_size, epoch):
    data = SplitRule().apply(corpus([12, 7, 20])).data
    loader = BatchLoader(data, 0, batch_size)
    loader.epoch = epoch
    batches, first = list(loader), len(data.labels)
    for batch in batches:
        split = len(batch.labels)
        assert batch.ids.shape == batches[0].ids.shape == batch.ids.unique().shape
        assert torch.equal(batch.inputs, data.inputs[batch.ids])
        assert torch.equal(batch.labels, data.labels[batch.ids[:split]])
    seen = torch.cat([batch.ids[len(batch.labels) :] for batch in batches])
    assert seen.unique().tolist() == list(range(first, len(data.inputs)))
