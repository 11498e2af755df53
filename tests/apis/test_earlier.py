"""A refit starts from the groups that a person is looking at, and a first label does no harm."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from owcd import CategoryDiscovery
from owcd.clustering.familiarity import Landscape
from owcd.errors import OwcdError

FEATURES, TRUTH = (each[:700] for each in load_digits(return_X_y=True))
NONE = np.full(len(TRUTH), -1)
LABELS = np.where((TRUTH < 5) & (np.arange(len(TRUTH)) < 60), TRUTH, -1)


@pytest.fixture(scope="module")
def refit():
    """Fit with the one geometry that all tests share."""
    model = CategoryDiscovery(warm_start=True)
    return lambda labels, earlier=NONE, **more: model.fit(FEATURES, labels, earlier=earlier, **more)


def with_labels(rows, values):
    labels = LABELS.copy()
    labels[rows] = values
    return labels


@pytest.mark.parametrize("rows", [[0], [0, 10], [1, 11, 21], list(range(5))])
def test_the_first_labels_name_groups_and_leave_the_others(refit, rows):
    blind = adjusted_rand_score(TRUTH, refit(NONE).labels_)
    labels = np.where(np.isin(np.arange(len(TRUTH)), rows), TRUTH, -1)
    model = refit(labels)
    assert adjusted_rand_score(TRUTH, model.labels_) > blind - 0.1
    np.testing.assert_array_equal(model.membership_.max(axis=1) == 1, labels >= 0)


def test_confirming_right_guesses_moves_next_to_nothing(refit):
    before = refit(LABELS).labels_
    rows = np.flatnonzero((LABELS < 0) & (before == TRUTH) & (TRUTH < 5))[-3:]
    assert adjusted_rand_score(before, refit(with_labels(rows, TRUTH[rows]), before).labels_) > 0.98


def test_a_first_label_takes_its_group_along(refit):
    before = refit(LABELS).labels_
    group = np.flatnonzero(before == 6)
    assert (refit(with_labels(group[0], 50), before).labels_[group] == 50).mean() > 0.95


def test_a_typical_row_joins_its_group_to_a_known_class_and_strays_do_not(refit):
    sixes = np.flatnonzero(TRUTH == 6)
    halves = np.where((TRUTH == 0) & (LABELS < 0) & (np.arange(len(TRUTH)) % 2 == 0), 20, TRUTH)
    zeros = np.flatnonzero(halves == 20)
    assert (refit(with_labels(zeros[:9], 0), halves).labels_[zeros] == 0).all()
    strays, mixed = np.flatnonzero(TRUTH == 4)[-3:], TRUTH.copy()
    mixed[strays] = 6
    found = refit(with_labels(strays, 4), mixed).labels_
    assert found[sixes[0]] >= 5 and (found[sixes] == found[sixes[0]]).mean() > 0.95


def test_new_rows_join_their_classes_or_form_their_own(refit):
    is_new = (TRUTH == 6) | (np.arange(len(TRUTH)) > 600)
    found = refit(LABELS, np.where(is_new, -1, TRUTH)).labels_
    sixes = found == np.bincount(found[TRUTH == 6]).argmax()
    assert (sixes != (TRUTH == 6)).sum() < 8 and adjusted_rand_score(TRUTH, found) > 0.9


def test_kept_groups_come_first_keep_their_doubts_and_yield_to_a_label(refit):
    earlier, stray, labelled = TRUTH.copy(), *np.flatnonzero(TRUTH == 6)[:2]
    earlier[stray], earlier[np.flatnonzero(TRUTH == 7)[:12]] = 9, 30
    model = refit(with_labels(labelled, 0), earlier, kept=[30, 9, 6])
    found, confidence = model.labels_, model.membership_.max(axis=1)
    assert [np.bincount(found[earlier == group]).argmax() for group in (30, 9, 6)] == [5, 6, 7]
    assert found[labelled] == 0 and confidence[found >= 5].max() < 1
    assert found[stray] == 7 or confidence[stray] < 0.5


def test_a_published_method_holds_kept_groups():
    model = CategoryDiscovery("kmeans", n_classes=10)
    found = model.fit(FEATURES[:300], LABELS[:300], earlier=TRUTH[:300], kept=[7, 6]).labels_
    assert [np.bincount(found[TRUTH[:300] == group]).argmax() for group in (7, 6)] == [5, 6]


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (None, dict(earlier=TRUTH[:9]), "a whole number for each of the 700 rows"),
        (None, dict(earlier=TRUTH / 2), "a whole number for each"),
        (None, dict(earlier=TRUTH, kept=[12]), "kept lists groups of earlier"),
        (None, dict(earlier=TRUTH, kept=7), "7 is no list"),
        (None, dict(kept=[1]), "kept lists groups of earlier"),
        (6, dict(earlier=TRUTH, kept=[7, 8]), "kept groups already name 7"),
    ],
)
def test_bad_earlier_groups_are_named(count, options, message):
    with pytest.raises(OwcdError, match=message):
        CategoryDiscovery(n_classes=count).fit(FEATURES, LABELS, **options)


def test_a_warm_estimator_measures_its_own_rows_once(refit, monkeypatch):
    refit(NONE).score_samples(FEATURES)
    model = refit(LABELS)
    wanted = CategoryDiscovery.from_arrays(model.to_arrays()).score_samples(FEATURES)
    monkeypatch.setattr(Landscape, "remoteness", None)
    np.testing.assert_array_equal(model.score_samples(FEATURES), wanted)
