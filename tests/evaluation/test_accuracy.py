import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from owcd.errors import OwcdError
from owcd.evaluation import PROTOCOLS, OpenWorldEvaluator, open_world_accuracy
from owcd.evaluation.accuracy import long_tail_accuracy
from owcd.evaluation.taxonomy import build_taxonomy, level_names


@pytest.mark.parametrize("protocol, novel", [("orca", 100), ("trssl", 0), ("gcd", 0)])
def test_novel_rows_in_known_classes(protocol, novel):
    truth, predicted = [0, 0, 0, 1, 1, 1, 2, 2, 3, 3], [0, 0, 0, 1, 1, 1, 0, 0, 1, 1]
    scores = open_world_accuracy(truth, predicted, {0, 1}, protocol)
    assert scores == {"all": 60, "known": 100, "novel": novel}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_empty_cluster(protocol):
    assert open_world_accuracy([0, 1, 2, 3], [1, 1, 2, 3], [0, 1], protocol)["all"] == 75


def test_swapped_known_classes_count_only_under_gcd():
    arguments = [7, 7, 3, 3, 5], [3, 3, 7, 7, 99], [3, 7]
    assert open_world_accuracy(*arguments, "gcd")["known"] == 100
    assert open_world_accuracy(*arguments, "trssl") == {"all": 100, "known": 0, "novel": 100}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=25))
def test_matching_equals_trying_every_one(pairs):
    truth, predicted = np.array(pairs).T
    maps = itertools.permutations(range(5))
    best = max((np.array(mapping)[predicted] == truth).mean() for mapping in maps)
    scores = open_world_accuracy(truth, predicted, 2)
    assert scores["all"] == pytest.approx(100 * best)
    share = (truth < 2).mean()
    parts = share * np.nan_to_num(scores["known"]) + (1 - share) * np.nan_to_num(scores["novel"])
    assert parts == pytest.approx(scores["all"])


def test_bad_arguments():
    assert math.isnan(open_world_accuracy([0], [0], [0])["novel"])
    with pytest.raises(OwcdError, match="Did you mean 'trssl'"):
        open_world_accuracy([0], [0], [0], "trsl")
    with pytest.raises(OwcdError, match="one prediction for each"):
        open_world_accuracy([0, 1], [0], [0])


def test_evaluator_leaves_out_rows_without_truth():
    scores = OpenWorldEvaluator().score(np.array([0, 0, 1, 1, -1]), np.array([0, 0, 2, 2, 0]), 1)
    assert (scores["rows"], scores["nmi"], scores["ari"], scores["gcd"]["all"]) == (
        4,
        100,
        100,
        100,
    )


def test_taxonomy_hangs_each_cluster_under_its_majority():
    levels = np.array([[1, 0, 2]] * 3 + [[0, 0, 0]] + [[0, 1, 1]] * 2)
    affinities = [np.zeros((size, 3)) for size in (2, 3, 4)]
    taxonomy = build_taxonomy(levels, (2, 3, 4), 1, affinities, ["cat", "dog", "unused"])
    found = {
        (coarse["cluster"], target["name"], fine["cluster"], fine["rows"])
        for coarse in taxonomy["tree"]
        for target in coarse["children"]
        for fine in target["children"]
    }
    assert found == {(1, "cat", 2, 3), (1, "cat", 0, 1), (0, "dog", 1, 2)}
    assert taxonomy["shared_rows"]["coarse"] == [[1, 2, 0], [3, 0, 0]]
    assert level_names(5, 2) == ["coarse_2", "coarse", "target", "fine", "fine_2"]


def test_a_long_tail_is_scored_by_class_and_by_size():
    sizes = np.array([10, 60, 30, 50, 20, 40, 9, 5, 7, 6, 8])  # six known classes, five novel ones
    truth = np.repeat(np.arange(11), [4] * 10 + [12])
    predicted = truth.copy()
    predicted[[0, 4, 5, 28]] = 10  # a row of the classes 0 and 7, and two of class 1
    scores = long_tail_accuracy(truth, (predicted + 3) % 11, 6, sizes)
    assert scores["balanced"] == pytest.approx(dict(all=1000 / 11, known=525 / 6, novel=95))
    assert scores["known_by_size"] == dict(many=75, medium=100, few=75)
    assert scores["novel_by_size"] == dict(many=100, medium=100, few=87.5)
