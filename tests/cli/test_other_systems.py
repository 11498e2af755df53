"""What Windows and macOS do otherwise, acted out on whichever system runs the tests."""

import logging
import os
import sys
from contextlib import closing
from functools import partialmethod
from unittest.mock import Mock
from urllib.parse import urljoin

import numpy as np
import pytest
import torch

from owcd.cli import main as cli
from owcd.discovery.store.state import Place
from owcd.engine import launch
from owcd.engine.config import load_config
from owcd.engine.workarounds import MendedRunner
from owcd.errors import OwcdError
from owcd.fileio import atomic
from owcd.ops import inverted_index


def test_a_file_that_is_open_is_waited_for_and_then_named(tmp_path, monkeypatch):
    path, replace, refusals = tmp_path / "a.csv", os.replace, [1, 1]

    def replace_unless_open(*paths):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(atomic, "_PAUSES", (0, 0))
    monkeypatch.setattr(os, "replace", replace_unless_open)
    atomic.write_text(path, "first")
    refusals += [1, 1, 1]
    with pytest.raises(OwcdError, match="such as Excel"):
        atomic.write_text(path, "second")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["first"]


def test_faiss_finds_the_same_in_a_process_of_its_own(monkeypatch):
    points, found = np.random.default_rng(0).normal(size=(500, 8)).astype(np.float32), []
    for is_apart in (False, True):
        monkeypatch.setattr(inverted_index, "NEEDS_OWN_PROCESS", is_apart)
        found.append(inverted_index.search(points, 5, 4))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_gpus_without_nccl_use_gloo(monkeypatch, has_nccl, backend):
    started = []
    monkeypatch.setattr(launch, "pick_device", lambda: torch.device("cuda", 0))
    monkeypatch.setattr(launch.dist, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(launch, "init_dist", lambda launcher, backend: started.append(backend))
    launch.join_processes("slurm")
    assert started == [backend]


@pytest.mark.parametrize("encoding", ["utf-8", None], ids=["Windows", "a Latin locale"])
def test_output_survives_a_regional_code_page(encoding, tmp_path, monkeypatch):
    name = "Bóbr żółty 狐" if encoding else "狐"
    monkeypatch.setattr(cli, "OUTPUT_ENCODING", encoding)
    with (tmp_path / "own.py").open("w", encoding="cp1252") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        assert cli.main(["config", "tida/digits", "--cfg-options", f"work_dir={name}"]) == 0
    assert load_config(tmp_path / "own.py")["work_dir"] == name


def test_a_runs_log_is_utf_8_in_a_regional_code_page(tmp_path, monkeypatch):
    regional = partialmethod(logging.FileHandler.__init__, encoding="cp1252")
    monkeypatch.setattr(logging.FileHandler, "__init__", regional)
    with closing(MendedRunner(torch.nn.Identity(), str(tmp_path), env_cfg={})) as runner:
        runner.logger.info("żubr")
    [log] = tmp_path.rglob("*.log")
    assert "żubr" in log.read_text("utf-8")


@pytest.mark.parametrize("is_another_drive", [False, True])
def test_a_report_finds_the_photos_on_any_drive(is_another_drive, tmp_path, monkeypatch):
    photos, folder = tmp_path.resolve() / "card #1", tmp_path.resolve() / "results"
    if is_another_drive:
        monkeypatch.setattr(os.path, "relpath", Mock(side_effect=ValueError))
    address = Place.of(photos, folder).address
    assert urljoin((folder / "report.html").as_uri(), address) == photos.as_uri()
    assert address.startswith("file:") == is_another_drive
