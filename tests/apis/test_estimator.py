import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from owcd import CategoryDiscovery
from owcd.errors import OwcdError
from owcd.evaluation import open_world_accuracy


def blobs(sizes=(30, 30, 40, 20), known=(0, 1), width=20, gap=15):
    """Return features, true classes and labels for a third of each known class."""
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(size=(len(sizes), width))
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres *= gap / distances[distances > 0].min()
    labels = np.where(np.isin(truth, known) & (np.arange(len(truth)) % 3 == 0), truth, -1)
    return centres[truth] + random.normal(size=(len(truth), width)), truth, labels


@pytest.fixture(scope="module")
def digits():
    """Two thirds of the digits for fitting, the model, and the rest."""
    features, truth = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(truth))
    features, truth = features[order], truth[order]
    labels = np.where((truth < 5) & (np.arange(len(truth)) % 3 == 0), truth, -1)[:1200]
    model = CategoryDiscovery().fit(features[:1200], labels)
    return features[:1200], truth[:1200], labels, model, features[1200:], truth[1200:]


def test_it_passes_scikit_learns_checks():
    results = check_estimator(CategoryDiscovery(), on_fail=None, on_skip=None)
    assert len(results) > 30
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_digits_are_found_and_known_classes_keep_their_ids(digits):
    _, truth, labels, model, later, later_truth = digits
    hidden = labels < 0
    assert open_world_accuracy(truth[hidden], model.labels_[hidden], range(5))["all"] > 85
    assert (model.labels_ == truth)[hidden & (truth < 5)].mean() > 0.88
    assert open_world_accuracy(later_truth, model.predict(later), range(5))["all"] > 85
    np.testing.assert_array_equal(model.classes_[model.membership_.argmax(axis=1)], model.labels_)
    np.testing.assert_allclose(model.membership_.sum(axis=1), 1, atol=1e-5)


def test_the_order_of_rows_changes_nothing(digits):
    features, _, labels, model, *_ = digits
    again = CategoryDiscovery().fit(features[::-1], labels[::-1])
    np.testing.assert_array_equal(again.membership_[::-1], model.membership_)


def test_a_prediction_does_not_depend_on_its_batch(digits):
    model, later = digits[3:5]
    alone = np.concatenate([model.predict_proba(row[None]) for row in later[:20]])
    np.testing.assert_allclose(alone, model.predict_proba(later)[:20], atol=1e-12)


def test_scores_are_quantiles_and_noise_fits_no_class(digits):
    model, later = digits[3:5]
    scores = model.score_samples(later)
    assert 0.4 < scores.mean() < 0.6 and (scores < 0.01).mean() < 0.04
    assert model.score_samples(np.random.default_rng(0).random((20, 64)) ** 4).max() < 0.01


@pytest.mark.parametrize("width", [2, 32, 384])
@pytest.mark.parametrize("known", [(), (0,), (0, 1), (1, 2)])
@pytest.mark.parametrize("count", [None, 4])
def test_separate_classes_of_unequal_size_come_out_whole(width, known, count):
    features, truth, labels = blobs((170, 10, 10, 10), known, width, gap=20)
    found = CategoryDiscovery(n_classes=count).fit_predict(features, labels)
    assert adjusted_rand_score(truth, found) == 1


@pytest.mark.parametrize("missing", [None, -1, -1.0, "", np.nan])
@pytest.mark.parametrize(
    "container", [list, np.array, lambda labels: np.array(labels, dtype=object)]
)
def test_text_labels(missing, container):
    features, truth, labels = blobs()
    names = container([["new_1", "fox", missing][label] for label in labels])
    model = CategoryDiscovery().fit(features, names)
    assert model.classes_.tolist() == ["fox", "new_1", "new_2", "new_3"]
    assert model.predict(features).tolist() == [
        ["new_1", "fox", "new_2", "new_3"][t] for t in truth
    ]


def test_masked_labels_and_groups_are_not_read():
    features, truth, labels = blobs()
    hidden, groups = np.ma.array(truth, mask=labels < 0), np.ma.array(truth, mask=True)
    model = CategoryDiscovery().fit(features, hidden, groups)
    assert model.n_known_classes_ == 2 and len(set(model.groups_)) == len(features)


def test_rows_with_a_missing_time_are_no_burst():
    features, _, labels = blobs()
    model = CategoryDiscovery().fit(features, labels, [np.datetime64("NaT")] * len(features))
    assert len(set(model.groups_)) == len(features)


def test_a_refused_fit_leaves_the_last_model_usable():
    features, _, labels = blobs()
    model = CategoryDiscovery().fit(features, labels, kept=None)
    with pytest.raises(OwcdError, match="y has 5"):
        model.fit(features[:, :18], labels[:5])
    assert (model.predict(features) == model.labels_).all()


def test_new_classes_take_the_next_free_numbers_largest_first():
    features, truth, labels = blobs()
    found = CategoryDiscovery().fit_predict(features, np.array([40, 7, np.nan])[labels])
    np.testing.assert_array_equal(found, np.array([40, 7, 41, 42])[truth])


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_model_survives_pickle_and_plain_arrays(method):
    features, _, labels = blobs()
    model = CategoryDiscovery(method).fit(features, [["cat", "fox", None][i] for i in labels])
    assert model.n_classes_ == 4
    stream = io.BytesIO()
    np.savez(stream, **model.to_arrays())
    stream.seek(0)
    stored = CategoryDiscovery.from_arrays(np.load(stream, allow_pickle=False))
    for copy in (stored, pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        np.testing.assert_array_equal(copy.labels_, model.labels_)
        np.testing.assert_array_equal(copy.predict_proba(features), model.predict_proba(features))
        np.testing.assert_array_equal(copy.score_samples(features), model.score_samples(features))


def test_newer_or_partial_arrays_are_refused(digits):
    stored = digits[3].to_arrays()
    with pytest.raises(OwcdError, match="Upgrade owcd"):
        CategoryDiscovery.from_arrays(stored | dict(version=np.array(99)))
    del stored["classifier.weights"]
    with pytest.raises(OwcdError, match="not a whole saved model"):
        CategoryDiscovery.from_arrays(stored)


@pytest.mark.filterwarnings("error")
def test_in_a_pipeline_it_leaves_no_files_or_noise(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    features, truth, labels = blobs()
    pipeline = make_pipeline(PCA(5), CategoryDiscovery())
    np.testing.assert_array_equal(pipeline.fit_predict(features, labels), truth)
    np.testing.assert_array_equal(pipeline.predict(features), truth)
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_one_label_a_class_and_a_constant_column():
    features, truth, _ = blobs()
    features[:, 0] = 3
    labels = np.full(len(truth), -1)
    labels[[0, 30]] = 0, 1
    np.testing.assert_array_equal(CategoryDiscovery().fit_predict(features, labels), truth)


def test_every_row_labelled_and_one_wrongly():
    features, truth, _ = blobs()
    truth[0] = 3
    model = CategoryDiscovery().fit(features, truth)
    np.testing.assert_array_equal(model.labels_, truth)
    assert model.n_classes_range_ == (4, 4)
    assert model.predict(features[:1]) == 0


@pytest.mark.parametrize(
    ("options", "features", "labels", "message"),
    [
        ({}, [[0, 1], [np.nan, 1], [2, 2]], None, "NaN or inf in 1 of 3 rows, first in row 1"),
        ({}, np.ones((5, 3)), None, "constant"),
        ({}, np.eye(3), [0, 1], "3 rows but y has 2"),
        ({}, np.eye(3), [0, "fox", -1], "all text or all whole numbers"),
        ({}, np.eye(3), [0.5, 1, -1], "holds 0.5"),
        ({}, np.eye(3), np.eye(3), r"y has the shape \(3, 3\)"),
        ({}, np.eye(3), [[0], [0, 1], []], "and no list"),
        (dict(random_state=-1), np.eye(3), None, "A seed is a whole number from 0"),
        (dict(random_state=1.5), np.eye(3), None, "A seed is a whole number from 0"),
        (dict(n_classes=4), np.eye(3), None, "too few rows for 4 classes"),
        (dict(n_classes=1), np.eye(3), [0, 1, -1], "1 class was asked for.*already name 2"),
        (dict(n_classes=2.5), np.eye(3), None, "whole number"),
        (dict(method="trailor"), np.eye(3), None, "Did you mean 'trailer'"),
    ],
)
def test_bad_input_names_its_cause(options, features, labels, message):
    with pytest.raises(OwcdError, match=message):
        CategoryDiscovery(**options).fit(features, labels)


@pytest.mark.filterwarnings("error")
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.data(), st.integers(2, 30), st.sampled_from([1, 3, 20]), st.sampled_from([1e-6, 1, 1e6]))
def test_any_small_table_gets_a_sound_answer(data, rows, width, scale):
    features = scale * data.draw(arrays(float, (rows, width), elements=st.integers(-2, 2)))
    features[0, 0] = 3 * scale
    labels = data.draw(arrays(int, rows, elements=st.integers(-1, 2), fill=st.just(-1)))
    known = len(set(labels) - {-1})
    count = data.draw(st.none() | st.integers(max(1, known), known + int((labels < 0).sum())))
    model = CategoryDiscovery(n_classes=count).fit(features, labels)
    np.testing.assert_array_equal(model.labels_[labels >= 0], labels[labels >= 0])
    low, high = model.n_classes_range_
    assert known <= low <= model.n_classes_ <= high and count in (None, model.n_classes_)
    for probabilities in (model.membership_, model.predict_proba(features)):
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert np.isfinite(model.score_samples(features)).all()
