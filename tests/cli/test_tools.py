"""The small tools that OpenMMLab's users expect."""

import os
import subprocess

import numpy as np
from PIL import Image

from owcd.apis.browse import sample_views
from owcd.cli.main import main
from owcd.engine.build import build_split
from owcd.engine.config import as_json, load_config
from tests.tiny import ROOT
from tools import estimate_memory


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
