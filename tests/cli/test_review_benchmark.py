"""The benchmark of the review page stores made-up features in place of embedding its photos."""

import importlib

import pytest

from owcd.cli.main import main
from tests.discovery.conftest import SIDE, use_stand_in_as_default
from tests.tiny import ROOT


def test_discovery_finds_the_stored_features(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    benchmark = importlib.import_module("benchmark_review")
    use_stand_in_as_default(monkeypatch, tmp_path)
    made = benchmark.make_features(300, width=3 * SIDE**2)
    monkeypatch.setattr(benchmark, "make_features", lambda count: made)

    def discover(command, **_):
        monkeypatch.setattr(
            "owcd.encoders.network.load_network", lambda *_: pytest.fail("a photo was embedded")
        )
        assert main(command[command.index("discover") :]) == 0

    monkeypatch.setattr(benchmark.subprocess, "run", discover)
    benchmark.build(tmp_path, 300)
    assert (tmp_path / "start" / "report.html").exists()
