import pytest

from owcd.clustering.tuning import TUNING
from tools import tune_auto


def test_the_search_climbs_towards_the_best_setting():
    found = tune_auto.search([lambda each: -20 * abs(each.vote - 0.2)], TUNING, rounds=300, seed=0)
    assert found.vote == pytest.approx(0.2, abs=0.05)
