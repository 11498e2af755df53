"""The recipes of the researchers' pages, taken from the pages and run.

Their longer examples run in tests/apis/test_own_methods.py and tests/cli/test_train.py.
"""

import json
import re
import shlex
import sys

import pytest
import torch

from owcd.algorithms.simgcd import SimGCD
from owcd.apis.train import load_config, train
from owcd.cli.run_options import parse_value
from owcd.engine.build import build_algorithm, build_loader, build_split
from owcd.engine.inference import load_algorithm
from owcd.errors import OwcdError
from owcd.registry import EXTRA_LOSSES, MODELS
from owcd.structures import Task
from tests.tiny import ROOT, tiny_config

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def section(name, heading):
    return page(name).split(f"# {heading}\n")[1].split("\n## ")[0]


def python_in(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def first_cells(text):
    """Return the code spans of the first column of each table's row."""
    return [re.findall(r"`([^`]+)`", row) for row in re.findall(r"^\| (`.*?) \|", text, re.M)]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    for name in ("docs/new-method.md", "docs/plugins.md"):
        for file, code in re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", page(name), re.DOTALL):
            (tmp_path / file).write_text(code)
    yield
    MODELS.module_dict.pop("Voting", None)
    EXTRA_LOSSES.module_dict.pop("Sharpness", None)
    for module in ("voting", "my_term"):
        sys.modules.pop(module, None)


def voting_config(folder):
    options = {"custom_imports.imports": ["voting"], "model.type": "Voting"}
    return tiny_config("SimCLR", folder, options)


def test_a_method_without_a_head_is_scored_by_its_own_probabilities(tmp_path):
    cfg = voting_config(tmp_path / "run")
    metrics = train(cfg)
    assert metrics["predicted_by"] == "its own rule" and metrics["known"] > 50
    probabilities = load_algorithm(tmp_path / "run").predict(build_split(cfg).test_inputs)
    torch.testing.assert_close(probabilities[:, :5].sum(1), torch.ones(40))


def test_a_method_with_no_way_to_predict_is_refused_before_it_trains(tmp_path):
    cfg = voting_config(tmp_path / "run")
    del sys.modules["voting"].Voting.probabilities
    with pytest.raises(OwcdError, match="must define `prototypes` or `probabilities`"):
        train(cfg)
    assert not list(tmp_path.rglob("epoch_*.pth"))


def test_every_member_that_a_method_may_write_is_called(tmp_path, monkeypatch):
    table = page("docs/new-method.md").split("| You write |")[1].split("\n\n")[0]
    members, called = {cell[0].partition("(")[0] for cell in first_cells(table)}, set()

    def watched(name, function):
        def member(*arguments):
            called.add(name)
            return function(*arguments)

        return member

    for name in members:
        own = getattr(SimGCD, name)
        spy = property(watched(name, own.fget)) if isinstance(own, property) else watched(name, own)
        monkeypatch.setattr(SimGCD, name, spy)
    train(tiny_config("SimGCD", tmp_path))
    assert called == members and "probabilities" in members


def test_every_helper_that_a_method_may_call_exists():
    cfg = tiny_config("SimGCD", "unused")
    algorithm = build_algorithm(cfg, Task.of(build_split(cfg).data, 10))
    paths = set(re.findall(r"`self\.([\w.]+)", page("docs/new-method.md")))
    assert "network.encode" in paths
    for path in paths:
        owner = algorithm
        for name in path.split("."):
            owner = getattr(owner, name)


def test_the_extra_losses_join_the_objective(tmp_path):
    train(load_config("with_terms.py", {"smoke": True, "work_dir": "run"}))
    first = json.loads((tmp_path / "run/history.json").read_text())["epochs"][0]
    assert first["loss_extra_mine"] < 0 < first["loss_extra_views"]
    terms = sum(value for name, value in first.items() if name.startswith("loss_"))
    assert first["loss"] == pytest.approx(terms, rel=1e-4)


def listed_options():
    """Yield each row of the tables of options, with a method that takes it."""
    hosts = {"model.head.ratios": "TIDA", "model.seed_neighbours": "GCD"}
    for first, *others in first_cells(section("docs/configs.md", "Swapping parts")):
        if "=" in first:
            key, value = first.split("=", 1)
            yield from ((hosts.get(key, "TRAILER"), key, each) for each in (value, *others))
    for [prior] in first_cells(section("docs/configs.md", "Class priors")):
        yield "TRSSL", "model.assigner.prior", shlex.split(prior)[0]
    for [option] in first_cells(page("configs/tida/README.md").split("\n## ")[0])[1:]:
        yield "TIDA", *option.split("=", 1)


@pytest.mark.parametrize("method, key, value", list(listed_options()))
def test_a_listed_option_takes_a_step(method, key, value):
    value = parse_value(value)
    options = {key: value}
    if key == "model.refiner.prior":
        options["model.refiner.type"] = "NNPURefiner"
    if key == "model.assigner.prior" and isinstance(value, list):
        options[key] = value + [1] * (10 - len(value))
    cfg = tiny_config(method, "unused", options)
    data = build_split(cfg).data
    algorithm = build_algorithm(cfg, Task.of(data, 10))
    terms = algorithm(next(iter(build_loader(cfg, data))))
    loss = sum(term for name, term in terms.items() if name.startswith("loss_"))
    assert loss.isfinite() and loss.requires_grad


def test_the_python_of_the_configs_page_runs(tmp_path, monkeypatch):
    from_python, own_config, prelude = python_in(page("docs/configs.md"))
    monkeypatch.setattr(
        "owcd.apis.train.load_config",
        lambda name, options: load_config(name, {**options, "smoke": True}),
    )
    exec(from_python, names := {"images": torch.zeros(3, 1, 8, 8, dtype=torch.uint8)})
    assert names["probabilities"].shape == (3, 10) and names["metrics"]["seed"] == 1

    (tmp_path / "own.py").write_text(own_config)
    assert load_config("own.py")["model"]["refiner"]["type"] == "NNPURefiner"

    exec(prelude.replace("max_epochs=100", "max_epochs=1"), names)
    train(tiny_config("RankStats", tmp_path / "second", {"earlier_stage": names["earlier_stage"]}))
    assert list(tmp_path.glob("second/stage_*/epoch_1.pth"))


def test_the_protocols_give_the_figures_in_their_comments():
    [code], names = python_in(page("docs/protocols.md")), {}
    exec(code, names)
    calls = re.findall(r"^(open_world.*\))  # all (\d+), known (\d+), novel (\d+)", code, re.M)
    assert len(calls) == 2
    for call, *figures in calls:
        assert list(eval(call, names).values()) == pytest.approx(list(map(int, figures)))
