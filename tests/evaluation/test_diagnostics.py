import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from scipy.stats import entropy

from owcd.evaluation import diagnostics


def test_pseudo_labels_are_scored_under_one_matching():
    truth = np.array([0, 0, 0, 0, 1, 1, 2, 2, -1, 1])
    labels = np.array([5, 5, 5, 7, 7, 7, 3, 5, 3, -1])
    found = diagnostics.pseudo_label_quality(truth, labels)
    assert found["pseudo_label_accuracy"] == 75
    assert found["pseudo_label_accuracy_per_class"] == [75, 100, 50]
    assert found["pseudo_label_kl"] == pytest.approx(entropy([4, 3, 1], [4, 2, 2]))


def test_a_spare_cluster_is_wrong_but_counts_towards_its_commonest_class():
    truth, labels = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 2, 1, 1])
    found = diagnostics.pseudo_label_quality(truth, labels)
    assert (found["pseudo_label_accuracy"], found["pseudo_label_kl"]) == (80, 0)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=25))
def test_pseudo_label_accuracy_is_that_of_the_best_renaming(pairs):
    truth, labels = np.array(pairs).T
    renamings = map(np.array, itertools.permutations(range(4)))
    best = max((renaming[labels] == truth).mean() for renaming in renamings)
    found = diagnostics.pseudo_label_quality(truth, labels)
    assert found["pseudo_label_accuracy"] == pytest.approx(100 * best)
    weighted = np.nan_to_num(found["pseudo_label_accuracy_per_class"]) @ np.bincount(truth)
    assert weighted / len(truth) == pytest.approx(100 * best)
    assert found["pseudo_label_kl"] >= -1e-12


def test_nothing_is_reported_without_truth_or_pseudo_labels():
    none, some = np.full(3, -1), np.arange(3)
    assert diagnostics.pseudo_label_quality(none, some) == {}
    assert diagnostics.pseudo_label_quality(some, none) == {}
    assert diagnostics.subclass_purity(none, some) == {}
    assert diagnostics.neural_collapse(none, some, np.eye(3), np.eye(3)) == {}


def test_a_subclass_scores_the_share_of_its_commonest_class():
    truth, fine = np.array([0, 0, 0, 1, 1, 1, -1]), np.array([0, 0, 0, 0, 2, 2, 2])
    found = diagnostics.subclass_purity(truth, fine)
    assert found["subclass_accuracy"] == pytest.approx(500 / 6)
    assert found["subclass_accuracy_per_cluster"] == pytest.approx([75, math.nan, 100], nan_ok=True)


def test_the_pu_head_is_scored_on_each_side():
    truth = np.array([0, 1, 1, 1, 2, 3, -1])
    scores = np.array([0.9, 0.6, 0.51, 0.5, 0.1, 0.8, 0.9])
    assert diagnostics.separation_accuracy(truth, scores, 2) == pytest.approx(
        {"pu_accuracy": 400 / 6, "pu_known_accuracy": 75, "pu_novel_accuracy": 50}
    )


def test_a_stray_row_does_not_put_a_class_in_use():
    predicted = np.repeat([0, 1, 2], [386, 5, 4])
    assert diagnostics.classes_in_use(predicted, 4) == 2


@pytest.mark.parametrize(
    "sizes, words",
    [([100, 0, 0, 0], "uses 1 of 4"), ([40, 30, 30, 0], "known classes"), ([25] * 4, None)],
)
def test_a_collapse_is_put_in_words(sizes, words):
    message = diagnostics.describe_collapse(np.repeat(range(4), sizes), 4, 3)
    assert message is None if words is None else words in message


def test_a_shifted_simplex_is_fully_collapsed_whatever_the_clusters_are_called():
    frame = np.eye(5) - 1 / 5
    truth, names = np.repeat(range(5), 3), np.array([3, 0, 4, 1, 2])
    found = diagnostics.neural_collapse(
        truth, names[truth], frame[truth] + 7, frame[names.argsort()]
    )
    expected = dict(equiangularity=0, maximal_separation=0, absolute_separation=0, etf_alignment=1)
    assert found == pytest.approx(expected, abs=1e-9)


def test_neural_collapse_follows_the_supplement():
    generator, count = np.random.default_rng(0), 6
    truth = np.repeat(range(count), [2, 3, 4, 5, 6, 20])
    features, prototypes = generator.normal(size=(40, 8)), generator.normal(size=(count, 8))
    means = [features[truth == label].mean(0) for label in range(count)]
    means = [mean - sum(means) / count for mean in means]
    cosines = np.array([1 - cosine(*pair) for pair in itertools.permutations(means, 2)])
    assert diagnostics.neural_collapse(truth, truth, features, prototypes) == pytest.approx(
        {
            "equiangularity": cosines.std(),
            "maximal_separation": (cosines + 1 / 5).mean(),
            "absolute_separation": abs(cosines + 1 / 5).mean(),
            "etf_alignment": 1 - np.mean(list(map(cosine, means, prototypes))),
        }
    )


def test_the_pu_heads_order_and_threshold_are_judged_apart():
    truth, scores = np.array([0, 1, 2, 3, 3, -1]), np.array([0.9, 0.3, 0.4, 0.2, 0.1, 1.0])
    # Of the six pairs of a known and a novel row, five are in the right order.
    expected = {"pu_auroc": 5 / 6, "pu_known_share": 0.2, "true_prior": 0.4}
    assert diagnostics.separation_quality(truth, scores, 2) == pytest.approx(expected)
    assert np.isnan(diagnostics.separation_quality(truth, scores, 4)["pu_auroc"])
