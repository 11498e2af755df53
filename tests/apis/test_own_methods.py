"""A researcher's own method or refiner, in training, the estimator, `discover` and `embed`."""

import json
import pickle
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from owcd import CategoryDiscovery
from owcd.cli.main import main
from owcd.discovery import Project
from owcd.engine.inference import load_algorithm
from owcd.errors import OwcdError
from owcd.estimator import methods
from owcd.evaluation import open_world_accuracy
from owcd.registry import MODELS, REFINERS
from tests.apis.test_adapter import blobs
from tests.discovery.conftest import Survey
from tests.tiny import ROOT

PAGE = (ROOT / "docs/new-method.md").read_text("utf-8")
OWN_REFINER = """
_base_ = "owcd::_base_/adapters/trailer.py"
custom_imports = dict(imports=["own_refiner"])
model = dict(refiner=dict(type="OwnPU"))
train_cfg = dict(max_epochs=6)
"""
REFINER = """
from owcd.models import PURefiner
from owcd.registry import REFINERS

@REFINERS.register_module()
class OwnPU(PURefiner):
    calls = 0

    def risk(self, positive_logits, unlabeled_logits):
        OwnPU.calls += 1
        return unlabeled_logits.sigmoid().mean() - positive_logits.sigmoid().mean()
"""


def forget_plugins():
    """Leave this process as a new one would be."""
    methods._named_configs.clear()
    MODELS.module_dict.pop("TwoHeads", None)
    REFINERS.module_dict.pop("OwnPU", None)
    for name in ("my_method", "own_refiner"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path / "cache"))
    files = re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL)
    for name, code in [*files, ("own_refiner.py", REFINER), ("refined.py", OWN_REFINER)]:
        (tmp_path / name).write_text(code)
    yield
    forget_plugins()


def test_the_pages_method_learns_and_its_run_serves_discover_and_embed(tmp_path, capsys):
    assert main(shlex.split(re.search(r"```bash\nowcd (.*)", PAGE)[1])) == 0
    assert json.loads((tmp_path / "two_heads/metrics.json").read_text())["all"] > 75
    survey = Survey(tmp_path / "survey")
    for kind in ("fox", "deer", "hare"):
        survey.add(kind, 12)
    survey.label(fox="fox", deer="deer")
    embed = ["embed", str(survey.photos), "--encoder", "two_heads", "-o"]
    assert main([*embed, "with.npz", "--cache-dir", "first"]) == 0
    forget_plugins()
    with pytest.raises(OwcdError, match="needs the plug-in 'TwoHeads'"):
        load_algorithm("two_heads")
    assert main([*embed, "without.npz", "--cache-dir", "second"]) == 0
    np.testing.assert_array_equal(
        *(np.load(name)["features"] for name in ("with.npz", "without.npz"))
    )

    survey.encoder = "two_heads"
    summary = survey.discover("--method", "on_features.py", "--classes", "3")
    assert summary["method"].startswith("config on_features.py (")
    forget_plugins()
    assert main(["predict", str(survey.output), str(survey.photos), "-o", "again.csv"]) == 0
    refused = pytest.raises(OwcdError, match="runs no config on the word of a stored file")
    with refused, Project.open(survey.output) as project:
        project.label(["hare_0.png"], "hare")
        project.refit()
    assert "my_method" not in sys.modules
    with Project.open(survey.output, method="on_features.py") as project:
        project.refit()
        assert project.labels()["hare_0.png"] == "hare"


@pytest.mark.parametrize("config", ["on_features.py", "refined.py"])
def test_the_estimator_takes_a_config_and_is_stored_without_it(config, tmp_path):
    features, truth, labels = blobs()
    model = CategoryDiscovery(method=tmp_path / config, n_classes=4).fit(features, labels)
    assert open_world_accuracy(truth, model.labels_, 2)["all"] > 70
    if config == "refined.py":
        assert sys.modules["own_refiner"].OwnPU.calls == 60
    expected, pickled, arrays = (
        model.predict_proba(features),
        pickle.dumps(model),
        model.to_arrays(),
    )
    forget_plugins()
    for stored in (pickle.loads(pickled), CategoryDiscovery.from_arrays(arrays)):
        np.testing.assert_array_equal(stored.predict_proba(features), expected)
    planted = CategoryDiscovery.from_arrays({**arrays, "method": np.array(config)})
    with pytest.raises(OwcdError, match="runs no config"):
        planted.fit(features, labels)


@pytest.mark.parametrize(
    "method, message",
    [
        ("on_digits.py", "no config for stored features"),
        ("none.py", "no config none.py"),
        ("misspelt.py", "Did you mean 'OwnPU'"),
    ],
)
def test_configs_that_cannot_serve(method, message):
    Path("misspelt.py").write_text(OWN_REFINER.replace("OwnPU", "OwnPUU"))
    with pytest.raises(OwcdError, match=message):
        methods.admit_method(method)
