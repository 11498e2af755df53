import json

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits, make_blobs

from owcd import CategoryDiscovery
from owcd.apis.train import load_config, train
from owcd.cli.main import main
from owcd.clustering import KMeansSearchCounter
from owcd.clustering.counters import build_counter
from owcd.errors import OwcdError

NAMES = ["AutoCounter", "KMeansSearchCounter"]


def hide(truth, known, every=3):
    return np.where((truth < known) & (np.arange(len(truth)) % every == 0), truth, -1)


def count(features, labels, config=None):
    return build_counter(config)(torch.tensor(features), torch.tensor(labels), 0)


def test_the_digits_are_counted_within_a_fifth():
    features, truth = load_digits(return_X_y=True)
    found = count(features, hide(truth, 5))
    assert 8 <= found.count <= 12
    assert found.low <= min(10, found.count) and max(10, found.count) <= found.high


def test_no_new_class_is_an_answer():
    features, truth = load_digits(return_X_y=True)
    assert count(features, hide(truth, 10)).count == 10


def test_the_search_finds_the_count_that_fits_the_labels():
    features, truth = make_blobs(300, 20, centers=5, random_state=0)
    counter = KMeansSearchCounter(max_classes=12, restarts=3)
    assert counter(torch.tensor(features), torch.tensor(hide(truth, 5))).count == 5


@pytest.mark.parametrize("name", NAMES)
def test_neither_row_order_nor_gaps_in_the_labels_matter(name):
    features, truth = make_blobs(120, 20, centers=5, cluster_std=6, random_state=0)
    labels = hide(truth, 3)
    gapped = np.where(labels < 0, -1, 10 * labels + 3)
    expected = count(features, labels, dict(type=name))
    assert count(features[::-1].copy(), gapped[::-1].copy(), dict(type=name)) == expected


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("features", "message"),
    [(np.full((4, 3), np.nan), "NaN"), (np.ones((4, 3)), "constant"), (np.eye(5), r"\[5, 5\]")],
)
def test_unusable_features_are_named(name, features, message):
    with pytest.raises(OwcdError, match=message):
        count(features, np.array([0, 1, -1, -1]), dict(type=name))


def test_the_search_needs_labels():
    with pytest.raises(OwcdError, match="at least two classes"):
        count(np.eye(4), np.full(4, -1), dict(type="KMeansSearchCounter"))


def test_the_command_counts_without_the_hidden_labels(tmp_path, capsys):
    features, truth = make_blobs(120, 20, centers=4, random_state=0)
    path = str(tmp_path / "features.npz")
    np.savez(path, features=features, labels=truth, labelled=hide(truth, 2) >= 0)
    assert main(["count", path, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["count"], result["known"], result["new"]) == (4, 2, 2)

    np.savez(path, features=features, labels=hide(truth, 4))
    assert main(["count", path]) == 0
    assert "4 (4 known, no new class)" in capsys.readouterr().out

    assert main(["count", path, "--seed", str(2**70)]) == 1
    assert "A seed is a whole number" in capsys.readouterr().err

    assert main(["count", path, "--counter", "KMeansSearch"]) == 1
    assert "Did you mean 'KMeansSearchCounter'?" in capsys.readouterr().err


@pytest.fixture
def bursts(tmp_path):
    """Ten classes of twelve subjects, each in ten frames. Labels come in whole bursts."""
    random = np.random.default_rng(0)
    classes = np.arange(120) % 10
    subjects = random.normal(size=(10, 48))[classes] + 0.9 * random.normal(size=(120, 48))
    features = (subjects.repeat(10, axis=0) + 0.1 * random.normal(size=(1200, 48))).astype(
        "float32"
    )
    truth, labelled = classes.repeat(10), ((classes < 5) & (np.arange(120) < 20)).repeat(10)
    np.savez(tmp_path / "bursts.npz", features=features, labels=truth, labelled=labelled)
    return str(tmp_path / "bursts.npz"), features, np.where(labelled, truth, -1)


@pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")
@pytest.mark.parametrize("seed", [0, 3])
def test_the_command_and_a_run_count_bursts_as_the_estimator_does(bursts, seed, tmp_path, capsys):
    path, features, labels = bursts
    model = CategoryDiscovery(random_state=seed).fit(features, labels)
    expected = model.n_classes_, *model.n_classes_range_
    assert model.n_classes_ == 10 and len(set(model.groups_)) == 120

    assert main(["count", path, "--json", "--seed", str(seed)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["count"], result["low"], result["high"]) == expected

    options = {
        "train_dataloader.dataset.data_root": path,
        "train_dataloader.steps_per_epoch": 1,
        "train_cfg.max_epochs": 1,
        "model.num_classes": "auto",
        "randomness.seed": seed,
        "work_dir": str(tmp_path / "run"),
    }
    metrics = train(load_config("trailer/adapter_cifar100", options))
    assert (metrics["num_classes"], *metrics["class_count_range"]) == expected


def test_the_removed_counter_is_named_with_what_to_do(bursts, capsys):
    assert main(["count", bursts[0], "--counter", "MergeTreeCounter"]) == 1
    assert "MergeTreeCounter has been removed" in capsys.readouterr().err
