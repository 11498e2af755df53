"""The suite that every registered algorithm passes."""

import csv
import json
import os
import shutil
import subprocess
import sys

import pytest
import torch

from owcd.apis.train import evaluate, train
from owcd.engine.build import build_split
from owcd.engine.inference import load_algorithm
from tests.algorithms.child_runs import (
    AT_THE_END_ONLY,
    CAN_FORK,
    GLOBAL_STEPS,
    SCRAMBLED,
    VARIANTS,
    global_step,
    shared_operations,
    variant_config,
)
from tests.tiny import ALGORITHMS, ROOT, assert_same_state, final_state

pytestmark = [
    pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning"),
]
BY_TRUTH = ("truth", "truth_name", "predicted_name")
every_variant = pytest.mark.parametrize("variant", VARIANTS)


def predictions_in(path):
    """Return the rows without the columns that rest on hidden labels."""
    with path.open() as stream:
        rows = list(csv.DictReader(stream))
    return [{key: row[key] for key in row if key not in BY_TRUTH} for row in rows]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    root = tmp_path_factory.mktemp("unbroken")

    def folder_of(variant):
        if not (root / variant).exists():
            train(variant_config(variant, root / variant))
        return root / variant

    return folder_of


@pytest.fixture(scope="module")
def child_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("children")
    command = [sys.executable, "-m", "tests.algorithms.child_runs", folder]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


@pytest.fixture
def killed(child_runs):
    if not CAN_FORK:
        pytest.skip("needs fork and SIGKILL")
    return child_runs / "killed"


@pytest.fixture
def two_ranks(child_runs):
    return child_runs / "ranks"


def test_scrambling_changes_most_hidden_labels():
    first, second = (
        build_split(variant_config("GCD", "", options)).answers["unlabelled"].labels
        for options in (SCRAMBLED, {})
    )
    assert (first != second).float().mean() > 0.7


@every_variant
def test_neither_hidden_labels_nor_a_kill_move_and_resume_change_a_run(
    variant, killed, unbroken, tmp_path
):
    """The killed run has its hidden labels scrambled, so one comparison checks both."""
    moved = shutil.move(killed / variant, tmp_path / "moved")
    assert not (moved / "epoch_3.pth").exists()
    train(variant_config(variant, moved, {"resume": True, **SCRAMBLED}))
    assert_same_state(final_state(moved), final_state(unbroken(variant)))
    for name in ("predictions.csv", "predictions_test.csv"):
        assert predictions_in(moved / name) == predictions_in(unbroken(variant) / name)


@every_variant
def test_two_ranks_end_equal_and_resume_on_one(variant, two_ranks):
    folder = two_ranks / variant
    first, second = (torch.load(folder / f"rank_{rank}.pt", weights_only=True) for rank in (0, 1))
    assert_same_state(first, second)
    assert_same_state(first, final_state(folder))
    assert json.loads((folder / "metrics.json").read_text())["processes"] == 2
    # DCCL gives no label to the rows outside its concepts.
    if first["pseudo_labels"].max() >= 0 and variant != "DCCL":
        assert first["pseudo_labels"].min() >= 0, "each rank must hear of the other's rows"
    longer = variant_config(variant, folder, {"resume": True, "train_cfg.max_epochs": 4})
    assert train(longer)["epoch"] == 4


def test_two_ranks_match_one_process(two_ranks):
    whole = shared_operations(slice(None))
    ranks = [torch.load(two_ranks / f"ops_{rank}.pt", weights_only=True) for rank in (0, 1)]
    torch.testing.assert_close(torch.cat([each["plan"] for each in ranks]), whole["plan"])
    for each in ranks:
        for name in ("loss", "gradient", "bank"):
            torch.testing.assert_close(each[name], whole[name])


@pytest.mark.parametrize("variant", GLOBAL_STEPS)
def test_with_a_global_batch_two_ranks_take_one_process_step(variant, two_ranks):
    """Batch norm, ORCA's partners, the PU risks and the selected rows' means are all shared."""
    whole = global_step(variant, slice(None))
    for rank in (0, 1):
        own = torch.load(two_ranks / f"steps_{rank}.pt", weights_only=True)[variant]
        torch.testing.assert_close(own, whole, atol=2e-4, rtol=1e-3)


@every_variant
def test_checkpoint_alone_gives_the_runs_predictions(variant, unbroken, tmp_path):
    folder, cfg = unbroken(variant), variant_config(variant, tmp_path)
    torch.load(folder / "epoch_3.pth", weights_only=True)
    metrics = json.loads((folder / "metrics.json").read_text())
    assert evaluate(cfg, folder / "epoch_3.pth")["scores"] == metrics["scores"]

    probabilities = load_algorithm(folder).predict(build_split(cfg).test_inputs)
    torch.testing.assert_close(probabilities.sum(1), torch.ones(40))
    with (folder / "predictions_test.csv").open() as stream:
        written = [int(row["predicted"]) for row in csv.DictReader(stream)]
    assert probabilities.argmax(1).tolist() == written


@pytest.mark.parametrize("method", ALGORITHMS)
@pytest.mark.parametrize("known_classes", [0, 10])
def test_trains_with_no_known_or_no_novel_class(method, known_classes, tmp_path):
    options = {
        "train_dataloader.dataset": dict(type="Digits"),
        "split": dict(known_classes=known_classes, max_per_class=6),
        **AT_THE_END_ONLY,
    }
    metrics = train(variant_config(method, tmp_path, options))
    assert metrics["novel" if known_classes == 0 else "known"] is not None
    assert metrics["known" if known_classes == 0 else "novel"] is None
