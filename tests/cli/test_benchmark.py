import itertools
import json

import pytest

from owcd.cli.main import main
from owcd.engine import Reporter
from owcd.models import Network
from owcd.training import benchmark
from owcd.training.bare_network import record_passes
from tests.algorithms.child_runs import variant_config
from tests.algorithms.test_devices import algorithm_and_batch, take_step


def test_json_says_when_the_batch_was_cut(monkeypatch, capsys):
    ticks = iter(range(10**6))
    monkeypatch.setattr(benchmark, "_now", lambda device: next(ticks))
    monkeypatch.setattr(benchmark, "seconds_per_row", lambda algorithm: 0.25)
    assert main(["benchmark", "trailer/digits", "--json", "--pool-factor", "2"]) == 0
    output = capsys.readouterr()
    found = json.loads(output.out)
    assert "cut from 128 to 16" in output.err
    assert (found["batch_size"], found["configured_batch_size"]) == (16, 128)
    assert found["step_seconds"] == found["bare_network_seconds"] == 1
    assert found["unlabelled_rows"] == 2 * 1345
    assert sum(found["shares_percent"].values()) == pytest.approx(100)
    assert {"data", "augmentation", "assigner", "refiner", "neighbour loss"} < set(
        found["shares_percent"]
    )


def test_the_bare_network_repeats_the_steps_own_passes():
    algorithm, batch = algorithm_and_batch("TRAILER")
    passes = record_passes(lambda: take_step(algorithm, batch, 2, "cpu"))
    # Both views of 50 rows, and VPU's mix of the 35 unlabelled ones.
    assert [(len(each.inputs), each.with_gradient) for each in passes] == [(100, True), (35, False)]


def test_a_teachers_pass_counts_as_the_backbones(monkeypatch, tmp_path):
    """On a clock that hardly moves outside a backbone, nothing is left for the heads."""
    ticks, passes, run_backbone = itertools.count(), [], Network._run_backbone

    def counted(network, *arguments, **options):
        passes.append(network)
        return run_backbone(network, *arguments, **options)

    monkeypatch.setattr(Network, "_run_backbone", counted)
    monkeypatch.setattr(benchmark, "_now", lambda device: next(ticks) + 1e9 * len(passes))
    cfg = variant_config("PromptCAL", tmp_path)
    found = benchmark.benchmark(cfg, Reporter(), repeats=1, full_batch=True)
    assert len(set(passes[-2:])) == 2
    assert found["shares_percent"]["backbone forward"] == pytest.approx(100)
