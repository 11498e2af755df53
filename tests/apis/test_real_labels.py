"""The estimator on rows and labels as collections really have them."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from owcd import CategoryDiscovery
from owcd.clustering.geometry import Geometry
from owcd.errors import OwcdError, OwcdWarning
from owcd.evaluation import open_world_accuracy

FEATURES, TRUTH = load_digits(return_X_y=True)


def some_labels(truth, each, known=5):
    labels = np.full(len(truth), -1)
    for label in range(known):
        labels[np.random.default_rng(label).permutation(np.flatnonzero(truth == label))[:each]] = (
            label
        )
    return labels


def accuracy(truth, found, labels):
    return open_world_accuracy(truth[labels < 0], found[labels < 0], range(5))["all"]


@pytest.fixture(scope="module")
def fitted():
    labels = some_labels(TRUTH, 30)
    return CategoryDiscovery().fit(FEATURES, labels), labels


@pytest.fixture(scope="module")
def bursts():
    """400 digits as 1 to 9 noisy frames each, labelled burst by burst."""
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(400), random.integers(1, 10, 400))
    frames = FEATURES[groups] + random.normal(scale=0.3, size=(len(groups), 64))
    return frames, TRUTH[groups], some_labels(TRUTH[:400], 10)[groups], groups


@pytest.mark.parametrize("told", [True, False])
def test_a_burst_counts_once(bursts, told):
    frames, truth, labels, groups = bursts
    model = CategoryDiscovery().fit(frames, labels, groups if told else None)
    assert adjusted_rand_score(groups, model.groups_) > 0.97
    assert model.n_classes_ < 16 and accuracy(truth, model.labels_, labels) > 78
    asked = model.suggest(40)
    assert len(set(groups[asked])) == 40 and (labels[asked] < 0).all()


def test_groups_may_be_text_and_missing_and_say_that_there_are_none(bursts):
    frames, _, labels, groups = (each[:300] for each in bursts)
    names = [None if group == 3 else f"burst {group}" for group in groups]
    found = CategoryDiscovery().fit(frames, labels, names).groups_
    assert len(set(found[groups == 3])) == (groups == 3).sum() > 1
    assert adjusted_rand_score(groups[groups != 3], found[groups != 3]) == 1
    assert len(set(CategoryDiscovery().fit(frames, labels, np.arange(300)).groups_)) == 300
    with pytest.raises(OwcdError, match="300 rows but groups has 7"):
        CategoryDiscovery().fit(frames, labels, groups[:7])


def test_a_frame_may_differ_from_its_burst_and_keeps_its_own_label(bursts):
    frames, truth, labels, groups = (each.copy() for each in bursts)
    long = np.flatnonzero((np.bincount(groups)[groups] > 5) & (truth == 1))
    odd, relabelled = long[labels[long] < 0][0], long[labels[long] >= 0][0]
    frames[odd], labels[relabelled] = FEATURES[TRUTH == 0].mean(axis=0), 2
    model = CategoryDiscovery().fit(frames, labels, groups)
    assert model.labels_[odd] == 0 and (model.labels_[groups == groups[odd]] == 0).sum() == 1
    np.testing.assert_array_equal(model.labels_[labels >= 0], labels[labels >= 0])


def test_one_labelled_frame_speaks_for_its_burst(bursts):
    frames, _, labels, groups = bursts
    is_first = np.r_[True, np.diff(groups) != 0]
    found = CategoryDiscovery().fit_predict(frames, np.where(is_first, labels, -1), groups)
    assert (found == labels)[labels >= 0].mean() > 0.97


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_single_group_is_no_error(method):
    model = CategoryDiscovery(method, n_classes=2).fit(FEATURES[:30], groups=np.zeros(30))
    assert model.n_classes_ == 2


def test_tight_classes_that_have_labels_are_not_taken_for_bursts():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(40), 12)
    features = random.normal(size=(40, 32))[truth] + random.normal(scale=0.1, size=(480, 32))
    found = CategoryDiscovery().fit_predict(features, some_labels(truth, 3, known=20))
    assert adjusted_rand_score(truth, found) > 0.9


def test_a_class_that_dwarfs_the_others_keeps_its_name():
    rows = np.flatnonzero((TRUTH == 0) | (np.arange(len(TRUTH)) % 13 == 0))
    labels = some_labels(TRUTH[rows], 10)
    found = CategoryDiscovery().fit_predict(FEATURES[rows], labels)
    assert (found[TRUTH[rows] == 0] == 0).mean() > 0.9


def test_answering_its_questions_helps_more_than_answering_at_random():
    start = some_labels(TRUTH, 5)
    labels, model = start.copy(), CategoryDiscovery(warm_start=True)
    for _ in range(3):
        asked = model.fit(FEATURES, labels).suggest(30)
        assert len(set(asked)) == 30 and (labels[asked] < 0).all()
        labels[asked] = TRUTH[asked]
    chosen = accuracy(TRUTH, model.fit(FEATURES, labels).labels_, start)
    assert model.n_classes_ == 10  # labels on hard cases split off no easy cores
    at_random = np.random.default_rng(0).permutation(np.flatnonzero(start < 0))[:90]
    labels = start.copy()
    labels[at_random] = TRUTH[at_random]
    assert chosen > max(96, accuracy(TRUTH, model.fit(FEATURES, labels).labels_, start))


def test_suggestions_begin_with_each_new_class_and_outlast_a_pickle(fitted):
    model, labels = fitted
    new = model.classes_[model.n_known_classes_ :]
    assert sorted(model.labels_[model.suggest(len(new))]) == sorted(new)
    assert sorted(model.suggest(10**6)) == np.flatnonzero(labels < 0).tolist()
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.suggest(50), model.suggest(50))
    np.testing.assert_array_equal(copy.label_doubt_, model.label_doubt_)
    for bad in (-1, 2.5, True):
        with pytest.raises(OwcdError, match="whole number"):
            model.suggest(bad)


def test_a_run_of_the_same_mistake_does_not_vouch_for_itself():
    labels = some_labels(TRUTH, 30)
    twos = np.flatnonzero(TRUTH == 2)
    run = twos[np.argsort(np.linalg.norm(FEATURES[twos] - FEATURES[twos[40]], axis=1))[:4]]
    labels[run] = 4
    doubt = CategoryDiscovery().fit(FEATURES, labels).label_doubt_
    np.testing.assert_array_equal(np.isnan(doubt), labels < 0)
    assert set(run) <= set(np.argsort(-doubt)[:6]) and (doubt[run] > 0).all()


def test_a_warm_fit_builds_no_geometry_and_a_fresh_estimator_repeats_it(fitted, monkeypatch):
    cold, labels = fitted
    few = some_labels(TRUTH, 4)
    model = CategoryDiscovery(warm_start=True).fit(FEATURES, few)
    repeated = CategoryDiscovery().fit(FEATURES, labels, earlier=7 * model.labels_)
    with monkeypatch.context() as patch:
        patch.setattr(Geometry, "build", None)
        np.testing.assert_array_equal(model.fit(FEATURES, labels).membership_, repeated.membership_)
        model.fit(FEATURES, np.where(labels < 0, TRUTH, -1))  # labels that are then taken back
        np.testing.assert_array_equal(model.fit(FEATURES, labels).membership_, cold.membership_)
    assert len(model.fit(FEATURES[:200], labels[:200]).labels_) == 200


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_max_classes_bounds_the_estimate(method):
    features, labels = FEATURES[:500], some_labels(TRUTH[:500], 10)
    model = CategoryDiscovery(method, max_classes=7).fit(features, labels)
    assert model.n_classes_ == model.n_classes_range_[1] == 7
    assert CategoryDiscovery.from_arrays(model.to_arrays()).max_classes == 7
    assert model.set_params(max_classes=90).fit(features, labels).n_classes_ < 16
    for options, message in (
        (dict(max_classes=4), "At most 4 classes .* already name 5"),
        (dict(max_classes=6, n_classes=8), "more than max_classes"),
        (dict(max_classes=0), "whole number"),
    ):
        with pytest.raises(OwcdError, match=message):
            CategoryDiscovery(method, **options).fit(features, labels)


@pytest.mark.filterwarnings("error")
def test_too_high_a_count_is_obeyed_with_a_warning(fitted):
    model = CategoryDiscovery(n_classes=10, warm_start=True).fit(FEATURES, fitted[1])
    with pytest.warns(OwcdWarning, match="does not bear 40 classes"):
        model.set_params(n_classes=40).fit(FEATURES, fitted[1])
    assert model.n_classes_ == 40 and model.most_classes_borne_ < 25


def test_rows_of_an_unseen_class_look_strange():
    is_fitted = (TRUTH < 8) & (np.arange(len(TRUTH)) % 3 > 0)
    model = CategoryDiscovery().fit(FEATURES[is_fitted], some_labels(TRUTH[is_fitted], 20, known=8))
    scores, is_stranger = model.score_samples(FEATURES[~is_fitted]), TRUTH[~is_fitted] >= 8
    assert roc_auc_score(is_stranger, -scores) > 0.93
    assert 0.4 < model.score_samples(FEATURES[is_fitted]).mean() < 0.6


def test_confidence_ranks_mistakes_last_and_errs_on_the_low_side_on_easy_data(fitted):
    model, labels = fitted
    rows = (labels < 0) & (model.labels_ < 5)
    confidence, is_right = model.membership_.max(axis=1)[rows], (model.labels_ == TRUTH)[rows]
    assert 0.8 < confidence.mean() < is_right.mean()
    assert roc_auc_score(is_right, confidence) > 0.85


def test_a_group_of_two_classes_has_the_least_cohesion(fitted):
    model = CategoryDiscovery(n_classes=9).fit(FEATURES, fitted[1])
    purity = [
        np.bincount(TRUTH[model.labels_ == new]).max() / (model.labels_ == new).sum()
        for new in range(5, 9)
    ]
    assert np.argmin(model.cohesion_[5:]) == np.argmin(purity)


def test_a_fit_can_show_its_steps(capsys):
    steps = []
    CategoryDiscovery(verbose=steps.append).fit(FEATURES[:60])
    CategoryDiscovery(verbose=True).fit(FEATURES[:60])
    assert len(steps) > 3 and capsys.readouterr().err.splitlines() == steps


def test_far_more_columns_than_rows():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(4), 30)
    features = random.normal(size=(4, 3000))[truth] + random.normal(scale=2, size=(120, 3000))
    model = CategoryDiscovery().fit(features, some_labels(truth, 8, known=2))
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(features), model.labels_)


def test_a_few_dozen_tight_classes_without_labels_are_not_taken_for_bursts():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(30), 20)
    features = random.normal(size=(30, 32))[truth] + random.normal(scale=0.1, size=(600, 32))
    assert adjusted_rand_score(truth, CategoryDiscovery().fit_predict(features)) > 0.95


def test_rows_that_fit_nothing_are_asked_about():
    random = np.random.default_rng(0)
    rows = np.flatnonzero((TRUTH[:900] == 1) | (TRUTH[:900] > 6))
    stray = FEATURES[rows[0]] + 8 * random.normal(size=64)
    labels = np.append(np.where(np.arange(len(rows)) % 2, TRUTH[rows], -1), -1)
    model = CategoryDiscovery(n_classes=4).fit(np.vstack([FEATURES[rows], stray]), labels)
    assert model.suggest(1) == len(rows)


def test_labels_from_one_site_do_no_worse_than_none():
    random = np.random.default_rng(0)
    truth, site = np.arange(1200) % 6, np.arange(1200) // 30
    looks = random.normal(size=(40, 6, 64))[site, truth]  # of each class at each site
    features = random.normal(scale=0.5, size=(6, 64))[truth] + 0.8 * looks
    features += random.normal(scale=0.8, size=features.shape)
    blind = CategoryDiscovery().fit(features, groups=np.arange(1200))
    model = CategoryDiscovery().fit(features, np.where(site == 0, truth, -1), np.arange(1200))
    without = open_world_accuracy(truth, blind.labels_, [])["all"]
    assert 100 * (model.labels_ == truth).mean() >= without - 1 and without > 80
