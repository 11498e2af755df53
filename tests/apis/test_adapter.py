import random

import numpy as np
import pytest
import torch

from owcd.estimator import adapter
from owcd.estimator.methods import method_names
from owcd.evaluation import open_world_accuracy

METHODS = method_names()[1:]


def blobs(sizes=(30, 30, 30, 30), width=16):
    generator = np.random.default_rng(0)
    truth = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    features = 6 * np.eye(width)[truth] + generator.normal(size=(len(truth), width))
    return features, truth, np.where((truth < 2) & (np.arange(len(truth)) % 2 == 0), truth, -1)


@pytest.mark.parametrize("method", METHODS)
def test_every_preset_separates_blobs_and_leaves_no_trace(method, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    features, truth, labels = blobs()
    before = random.getstate(), np.random.get_state()[1].copy(), torch.get_rng_state()
    fitted = adapter.fit_adapter(method, features, labels, 4, seed=0)
    probabilities = fitted.predict_proba(features)
    scores = open_world_accuracy(truth, probabilities.argmax(1), 2, "trssl")
    if method == "ds3l":  # its weights say little about which rows are new, as in the papers
        assert scores["all"] > 55
    else:
        assert min(scores.values()) > 90

    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    assert random.getstate() == before[0] and torch.equal(torch.get_rng_state(), before[2])
    assert np.array_equal(np.random.get_state()[1], before[1])
    restored = adapter.FittedAdapter.from_arrays(fitted.to_arrays())
    np.testing.assert_allclose(restored.predict_proba(features[:1]), probabilities[:1], atol=1e-5)


def test_more_classes_than_dimensions():
    features, _, labels = blobs((8, 8, 8), width=3)
    assert adapter.fit_adapter("trailer", features, labels, 6, 0).predict_proba(features).shape == (
        24,
        6,
    )
