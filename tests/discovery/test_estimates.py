"""The statistics of an audit, against scipy, the formulas and simulation."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, gamma

from owcd.discovery.audit.estimates import (
    Answer,
    estimate_accuracy,
    estimate_counts,
    sample_needed,
    spread_out,
    wilson,
)

MANY = 10**9


@pytest.mark.parametrize("hits", [0, 4, 25, 46, 50])
def test_wilsons_interval(hits):
    expected = binomtest(hits, 50).proportion_ci(method="wilson")
    assert wilson(hits, 50, MANY) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("hits", [1, 2, 3])
def test_a_rare_class_gets_poissons_bound(hits):
    bound = gamma(hits).ppf(0.05) / 50
    assert wilson(hits, 50, MANY)[0] == pytest.approx(bound, rel=1e-3)
    assert 1 - wilson(50 - hits, 50, MANY)[1] == pytest.approx(bound, rel=1e-3)


@given(st.integers(1, 200), st.integers(1, 200))
def test_every_place_is_equally_likely_and_none_comes_twice(count, size):
    samples = [spread_out(count, start, size) for start in range(count)]
    assert all(len(set(sample)) == min(size, count) for sample in samples)
    assert all(sorted(turn) == list(range(count)) for turn in zip(*samples, strict=True))


def test_counts_are_corrected_by_what_each_label_held():
    answers = [Answer("fox", "fox")] * 6 + [Answer("fox", "cat")] * 4 + [Answer("cat", "cat")] * 10
    counts = estimate_counts(answers, {"fox": 277, "cat": 100, "owl": 3})
    assert [counts[name].estimate for name in counts] == pytest.approx([166.2, 210.8, 3])
    (low, high), stray = wilson(6, 10, 277), wilson(0, 10, 103)[1]
    above = np.hypot(277 * (high - 0.6), 103 * stray)
    assert counts["fox"][1:] == pytest.approx((277 * low, 166.2 + above))


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1), st.data())
def test_estimates_add_up_and_a_full_audit_is_exact(photos, data):
    answers, sizes = [Answer(*photo) for photo in photos], Counter(label for label, _ in photos)
    counts = estimate_counts(answers[: data.draw(st.integers(1, len(photos)))], sizes)
    assert sum(count.estimate for count in counts.values()) == pytest.approx(len(photos))
    assert all(0 <= low <= middle <= high for middle, low, high in counts.values())
    truth = Counter(name for _, name in photos)
    for name, count in estimate_counts(answers, sizes).items():
        assert count == pytest.approx([truth[name]] * 3)
    right = 100 * sum(label == name for label, name in photos) / len(photos)
    assert estimate_accuracy(answers, len(photos)) == pytest.approx([right] * 3)


def test_photos_that_were_passed_over_may_be_right_or_wrong():
    answers = [Answer("fox", "fox")] * 30 + [Answer("fox", "cat")] * 10 + [Answer("fox", None)] * 10
    expected = 75, 100 * wilson(30, 50, MANY)[0], 100 * wilson(40, 50, MANY)[1]
    assert estimate_accuracy(answers, MANY) == pytest.approx(expected)


def test_the_sample_for_a_width():
    assert sample_needed(50, MANY, 10) == 381  # z² (1 / 0.1² - 1), rounded up
    assert sample_needed(50, 100, 0.01) == 100


def test_intervals_hold_where_whole_bursts_are_wrong_together():
    generator = np.random.default_rng(0)
    frames = generator.integers(1, 16, 200)
    truth = generator.choice(4, 200, p=[0.6, 0.25, 0.1, 0.05])
    predicted = np.where(generator.random(200) < 0.2, generator.choice(4, 200), truth)
    holds = []
    for _ in range(200):
        bursts = np.lexsort((generator.random(200), predicted))
        photos = np.repeat(bursts, frames[bursts])
        sample = photos[spread_out(len(photos), generator.integers(len(photos)), 80)]
        answers = [Answer(str(predicted[burst]), str(truth[burst])) for burst in sample]
        counts = estimate_counts(answers, Counter(map(str, predicted[photos])))
        intervals = [estimate_accuracy(answers, len(photos)), *(counts[name] for name in "0123")]
        values = [100 * (truth == predicted)[photos].mean(), *np.bincount(truth[photos])]
        pairs = zip(intervals, values, strict=True)
        holds.append([low <= value <= high for (_, low, high), value in pairs])
    assert np.mean(holds, axis=0).min() >= 0.9


def test_a_sites_intervals_hold_on_the_few_answers_that_fall_into_it():
    generator = np.random.default_rng(0)
    sites = generator.choice(4, 1500, p=[0.6, 0.25, 0.12, 0.03])
    # Each site has its own commonest class, and the smaller sites have more errors.
    truth = (generator.choice(4, 1500, p=[0.6, 0.25, 0.1, 0.05]) + sites) % 4
    is_wrong = generator.random(1500) < 0.15 * (1 + sites)
    predicted = np.where(is_wrong, generator.choice(4, 1500), truth)
    holds = np.zeros((100, 4, 4), bool)
    for trial in range(100):
        photos = np.lexsort((generator.random(1500), predicted))
        sample = photos[spread_out(1500, generator.integers(1500), 100)]
        for site in range(4):
            asked = sample[sites[sample] == site]
            answers = [Answer(str(predicted[photo]), str(truth[photo])) for photo in asked]
            counts = estimate_counts(answers, Counter(map(str, predicted[sites == site])))
            for label, value in enumerate(np.bincount(truth[sites == site], minlength=4)):
                _, low, high = counts[str(label)]
                holds[trial, site, label] = low <= value <= high
    assert holds.mean(axis=0).min() >= 0.9
