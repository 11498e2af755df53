"""The small tools that OpenMMLab's users expect."""

import os
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from owcd.cli.main import main
from owcd.engine.build import build_split
from owcd.engine.config import as_json, load_config
from owcd.fileio.features import FeatureFile, write_features
from owcd.fileio.tables import write_csv
from owcd.training.browse import sample_views
from tests.tiny import ROOT
from tools import (
    compare_features,
    estimate_memory,
    score_encoders,
    score_names,
    score_photos,
    score_scenarios,
)


def test_a_printed_config_is_the_same_config(tmp_path, capsys):
    assert main(["config", "tida/r18_cifar10", "--cfg-options", "model.temperature=0.2"]) == 0
    (tmp_path / "printed.py").write_text(capsys.readouterr().out)
    expected = as_json(load_config("tida/r18_cifar10", {"model.temperature": 0.2}))
    assert as_json(load_config(tmp_path / "printed.py")) == expected


def test_browsing_shows_the_views_and_no_hidden_label(tmp_path):
    cfg = load_config("trailer/digits")
    names, views = sample_views(cfg, 4)
    data = build_split(cfg).data
    assert names == [*map(str, data.labels[:2].tolist()), "(unlabelled)", "(unlabelled)"]
    np.testing.assert_allclose(views[0][1][:2, ..., 0], data.inputs[:2, 0] / 255, atol=1e-6)
    assert len({view.tobytes() for _, view in views}) == 7
    assert main(["browse", "trailer/digits", "-n", "2", "-o", str(tmp_path)]) == 0
    assert Image.open(tmp_path / "views.png").width > 1000


@pytest.mark.skipif(os.name != "posix", reason="runs a shell script")
def test_the_slurm_script_asks_for_one_task_for_each_gpu(tmp_path):
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "GPUS": "4"}
    environment["SRUN_ARGS"] = "--time 5"
    command = [
        "bash",
        ROOT / "tools/slurm_train.sh",
        "gpu",
        "job",
        "tida/digits",
        "my runs",
        "--amp",
    ]
    words = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert {"--partition=gpu", "--gres=gpu:4", "--ntasks=4", "--time", "5"} <= set(words)
    assert words[-6:] == ["tida/digits", "--work-dir", "my runs", "--launcher", "slurm", "--amp"]


def test_the_memory_count_follows_tensors_until_they_are_freed():
    with estimate_memory.PeakBytes() as counter:
        kept = estimate_memory.torch.empty(1000, device="meta")
        for _ in range(3):
            (kept * 2).view(10, 100).add_(1)
    assert (counter.alive, counter.peak) == (4000, 8000)


def test_two_feature_files_are_compared_row_by_row(tmp_path, monkeypatch, capsys):
    write_features(tmp_path / "a.npz", np.array([[1.0, 0], [0, 2], [1, 1]]))
    write_features(tmp_path / "b.npz", np.array([[3.0, 4], [0, 5], [2, 2]]))
    monkeypatch.setattr("sys.argv", ["compare", str(tmp_path / "a.npz"), str(tmp_path / "b.npz")])
    compare_features.main()
    assert capsys.readouterr().out == "3 cosines: least 0.6000, median 1.0000\n"


def test_a_name_is_right_only_if_it_is_the_classs_own():
    names, labels = ["deer", "fox", "hare", "owl"], np.repeat(range(4), 3)
    file = FeatureFile(np.eye(4)[labels], labels, names)
    assert score_names.named_rightly(file, names, np.eye(4)[[0, 1, 3, 2]], seed=0) == 50


def test_an_animal_without_a_box_can_be_counted_as_wrong(tmp_path):
    rows = [("a", "fox", "known"), ("b", "fox", "known"), ("c", "new-01", "new")]
    rows += [("d", "fox", "known"), ("e", "", "empty"), ("f", "fox", "given")]
    header = ("path", "label", "kind", "unsure")
    write_csv(tmp_path / "predictions.csv", header, [(*row, "false") for row in rows])
    truth = dict(a="fox", b="fox", c="owl", d="owl", e="owl", f="fox")
    figures = score_photos.score(tmp_path, truth, {"fox"})
    assert (figures["all"], figures["with_missed"]) == (75, 60)


def test_the_choice_of_an_encoder_is_scored_on_the_given_labels_alone():
    random, labels = np.random.default_rng(0), np.repeat(range(4), 60)
    noise = FeatureFile(random.normal(size=(240, 4)), labels, ["deer", "fox", "hare", "owl"])
    given = score_encoders.given_labels(noise, seed=0)
    assert sorted(np.bincount(given[given >= 0], minlength=4)) == [0, 0, 15, 15]
    telling = noise._replace(
        features=noise.features + 9 * np.eye(4)[labels] * (given >= 0)[:, None]
    )
    assert score_encoders.chosen_file([noise, telling], given, seed=0) == 1
    assert score_encoders.chosen_file([telling, noise], given, seed=0) == 0


@pytest.mark.parametrize(
    ("frame", "chosen"), [("whole", "siglip-base"), ("subject", "dinov2-small")]
)
def test_the_scored_choice_takes_dinov2_for_subjects(tmp_path, monkeypatch, capsys, frame, chosen):
    labels, path = np.repeat(range(4), 10), tmp_path / "features.npz"
    write_features(path, np.eye(40), labels, classes=[*"abcd"], notes={"frame": frame})
    monkeypatch.setattr(score_encoders, "accuracy", lambda file, given, seed: 50)
    monkeypatch.setattr("sys.argv", ["tool", str(path), str(path), "--choose", "--seeds", "0"])
    score_encoders.main()
    assert f"({chosen})" in capsys.readouterr().out


def test_a_scenarios_spread_is_the_sample_standard_deviation_over_seeds(monkeypatch):
    data = score_scenarios.Data(None, None, groups=np.arange(2), sites=np.zeros(2))
    trials = [SimpleNamespace(data=data, seed=seed) for seed in (1, 2, 3)]
    monkeypatch.setitem(
        score_scenarios.SCENARIOS, "five", lambda trial, _: score_scenarios.Score(10 * trial.seed)
    )
    assert score_scenarios.report("five", {"birds": trials}) == "20.0 ± 10.0 | birds 20.0 ± 10.0"
