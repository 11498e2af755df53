"""What Windows and macOS do otherwise, acted out on whichever system runs the tests."""

import os

import numpy as np
import pytest
import torch

from owcd.engine import launch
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
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(launch.dist, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(launch, "init_dist", lambda launcher, backend: started.append(backend))
    launch.join_processes("slurm")
    assert started == [backend]
