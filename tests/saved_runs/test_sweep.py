import json

import numpy as np
import pytest

from owcd.apis.compare import compare
from owcd.apis.sweep import sweep
from owcd.cli.commands.sweep import parse_grid
from owcd.cli.main import main
from owcd.engine import Reporter
from owcd.errors import OwcdError
from owcd.fileio.configs import DATA_ROOT
from owcd.fileio.features import write_features
from owcd.fileio.runs import Run
from owcd.training.sweep_plan import plan_sweep

CONFIG = "trssl/adapter_cifar100"
GRID = {"model.assigner.epsilon": [0.05, 0.5]}


class Witness(Reporter):
    """Notes each epoch that is trained, and interrupts the sweep after ``limit`` of them."""

    def __init__(self, limit=None):
        self.epochs, self.limit = [], limit

    def end_epoch(self, record):
        self.epochs.append(record["epoch"])
        if len(self.epochs) == self.limit:
            raise KeyboardInterrupt

    def warn(self, message):
        pass


def write_blobs(path, seed=0):
    generator, labels = np.random.default_rng(seed), np.arange(120) % 4
    write_features(path, 3 * np.eye(8)[labels] + generator.normal(size=(120, 8)), labels)


@pytest.fixture
def options(tmp_path):
    write_blobs(tmp_path / "blobs.npz")
    return {
        DATA_ROOT: str(tmp_path / "blobs.npz"),
        "split.known_classes": 2,
        "train_cfg.max_epochs": 2,
        "train_dataloader.batch_size": 24,
        "train_dataloader.steps_per_epoch": 2,
    }


def test_a_killed_sweep_goes_on_to_the_same_results(tmp_path, options):
    whole = sweep(CONFIG, [0, 1], GRID, options, tmp_path / "whole", Witness())
    with pytest.raises(KeyboardInterrupt):
        sweep(CONFIG, [0, 1], GRID, options, tmp_path / "killed", Witness(limit=3))
    witness = Witness()
    resumed = sweep(CONFIG, [0, 1], GRID, options, tmp_path / "killed", witness)
    assert witness.epochs == [2, 1, 2, 1, 2]
    runs = list(map(Run, resumed.finished))
    tried = [(run.seed, run.config["model"]["assigner"]["epsilon"]) for run in runs]
    assert tried == [(0, 0.05), (0, 0.5), (1, 0.05), (1, 0.5)]
    for run, folder in zip(runs, whole.finished, strict=True):
        assert np.array_equal(run.outputs()["prototypes"], Run(folder).outputs()["prototypes"])


@pytest.mark.parametrize(
    "grid, words",
    [
        ({"model.assigner.epsilonn": [0.1]}, "Did you mean 'epsilon'"),
        ({"model.assigner.epsilon": [0.1, -1]}, "epsilon=-1: .*epsilon > 0"),
        ({"model.assigner": ["SinkhornAssigner", "SoftmaxAsigner"]}, "'SoftmaxAssigner'"),
        ({"optim_wrapper.optimizer.lrr": [0.1]}, "Did you mean 'lr'"),
        ({"split.labelled_fraction": [0.5, 2]}, "labelled_fraction"),
        ({"val_evaluator.protocol": ["gcd", "gdc"]}, "no protocol"),
        ({"randomness.seed": [0, 1]}, "--seeds"),
        ({"split.known_classes": [1, 2]}, "set twice"),
        ({"model.temperature": range(10**6)}, "10,000 runs"),
    ],
)
def test_a_bad_grid_is_refused_before_the_first_run(tmp_path, options, grid, words):
    with pytest.raises(OwcdError, match=words):
        sweep(CONFIG, [0], grid, options, tmp_path / "runs")
    assert not list(tmp_path.glob("runs/*"))


def test_another_experiment_is_not_taken_for_finished(tmp_path, options):
    folder = tmp_path / "runs"
    sweep(CONFIG, [0], None, options, folder, Witness())
    before = (folder / "seed_0" / "metrics.json").read_bytes()
    with pytest.raises(OwcdError, match="another config, which differs in model.temperature"):
        sweep(CONFIG, [0], None, {**options, "model.temperature": 0.2}, folder)
    write_blobs(tmp_path / "moved.npz")
    witness = Witness()
    sweep(CONFIG, [0], None, {**options, DATA_ROOT: str(tmp_path / "moved.npz")}, folder, witness)
    assert witness.epochs == []
    write_blobs(tmp_path / "blobs.npz", seed=1)
    with pytest.raises(OwcdError, match="other data"):
        sweep(CONFIG, [0], None, options, folder)
    assert (folder / "seed_0" / "metrics.json").read_bytes() == before


def test_a_run_that_fails_does_not_stop_the_others(tmp_path, options, capsys):
    pairs = [f"{key}={value}" for key, value in options.items()]
    command = ["sweep", CONFIG, "--seeds", "0", "--work-dir", str(tmp_path / "runs"), "--smoke"]
    command += ["--grid", "model.temperature=0.0,0.1", "--cfg-options", *pairs]
    assert main(command) == 1
    assert "1 of the runs failed" in capsys.readouterr().err
    (path,) = tmp_path.glob("runs/*/*/metrics.json")
    assert path.parts[-3] == "model.temperature=0.1" and json.loads(path.read_text())["smoke"]
    assert main(command) == 1
    assert "temperature=0.1/seed_0: finished already" in capsys.readouterr().out


def test_joined_keys_move_together_and_each_point_has_a_folder_of_its_own(tmp_path):
    grid = {
        "model.temperature+model.max_temperature": [0.3],
        "name": ["a/b", "a b", "a_b", "../.."],
    }
    _, jobs = plan_sweep(CONFIG, [0, 0], grid, {}, tmp_path)
    assert len({job.name for job in jobs}) == len(jobs) == 4
    for job in jobs:
        assert job.cfg["model"]["temperature"] == job.cfg["model"]["max_temperature"] == 0.3
        assert (tmp_path / job.name).resolve().parent.parent == tmp_path.resolve()


def test_commas_inside_a_value_do_not_split_it():
    entries = ["a=1,0.5,None,x", "b=[0.2,1,2],[1,2]", "c=dict(type='A,B', k=1), None"]
    assert parse_grid(entries) == {
        "a": [1, 0.5, None, "x"],
        "b": [[0.2, 1, 2], [1, 2]],
        "c": [{"type": "A,B", "k": 1}, None],
    }


@pytest.mark.parametrize("entries", [["a"], ["a="], ["=1"], ["a=1,"], ["a=[1,2"], ["a=1", "a=2"]])
def test_a_malformed_grid_is_refused(entries):
    with pytest.raises(OwcdError, match="grid"):
        parse_grid(entries)


def test_each_seed_can_follow_a_first_stage_of_its_own(tmp_path, options):
    sweep(CONFIG, [0, 1], None, options, tmp_path / "first", Witness())
    second = {"first_stage": str(tmp_path / "first" / "seed_{seed}"), "smoke": True}
    for epochs in (6, 0):
        witness = Witness()
        result = sweep("fixmatch/second_stage", [0, 1], None, second, tmp_path / "second", witness)
        assert len(witness.epochs) == epochs
    assert [Run(folder).config["split"]["seed"] for folder in result.finished] == [0, 1]
    assert compare(result.finished)["groups"][0]["seeds"] == [0, 1]
