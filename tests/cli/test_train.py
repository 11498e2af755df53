import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from owcd.cli.main import main
from tests.tiny import ROOT


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def test_smoke_run_then_test(tmp_path, capsys):
    assert main(["train", "tida/digits", "--smoke", "--seed", "2", "--tensorboard", "--amp"]) == 0
    output = capsys.readouterr().out
    assert "\x1b" not in output and "epoch 3/3" in output
    assert "SMOKE RUN" in output and "Taxonomy" in output
    folder = tmp_path / "work_dirs/tida/digits_smoke/seed_2"
    trained = json.loads((folder / "metrics.json").read_text())
    assert trained["smoke"] and list(folder.rglob("events.out.tfevents.*"))

    assert main(["test", "tida/digits", str(folder / "epoch_3.pth"), "--work-dir", "again"]) == 0
    tested = json.loads((tmp_path / "again/metrics.json").read_text())
    assert (tested["seed"], tested["split_fingerprint"]) == (2, trained["split_fingerprint"])


@pytest.mark.parametrize(
    "option, message",
    [
        ("train_dataloader.batchsize=3", "Did you mean 'batch_size'"),
        ("split.labeled_fraction=0.1", "Did you mean 'labelled_fraction'"),
        ("optim_wrapper.optimizer.lrr=1", "Did you mean 'lr'"),
        ("optim_wrapper.optimizer.lr=-1", "Cannot build the optimiser"),
        ("param_scheduler.eta=1", "Cannot build the scheduler"),
        ("default_hooks.checkpoint.save_best=auto", "no setting 'save_best'"),
        ("val_evaluator.scored_on=test", "no test set"),
        ("model.num_classes=3", "5 classes are known"),
        ("model.head.variant=dict(", "Cannot read the value"),
    ],
)
def test_a_fault_is_one_message(option, message, capsys):
    assert main(["train", "trailer/digits", "--cfg-options", option]) == 1
    error = capsys.readouterr().err
    assert message in error and "Traceback" not in error


def test_a_long_cpu_run_names_a_quicker_config(monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("owcd.training.starting.load_starting_weights", interrupt)
    assert main(["train", "tida/digits", "--cfg-options", "train_cfg.max_epochs=1000000000"]) == 130
    assert re.search(r"days.*tida/digits trains in", capsys.readouterr().out)


def test_the_plugin_pages_code_runs(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    files = re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL)
    assert [name for name, _ in files[:2]] == ["my_pu.py", "my_config.py"]
    for name, code in files:
        (tmp_path / name).write_text(code)
    assert main(shlex.split(re.search(r"```bash\nowcd (.*)", page)[1])) == 0
    (history,) = tmp_path.rglob("history.json")
    assert json.loads(history.read_text())["epochs"][0]["loss_refiner"] > 0.5
    assert (
        json.loads((history.parent / "config.json").read_text())["model"]["refiner"]["type"]
        == "MyPU"
    )


def test_help_imports_no_torch():
    code = "import sys, owcd.cli.main as m; m.build_parser(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_a_wheel_holds_every_file_and_trains_by_name_without_libgl(tmp_path):
    source = tmp_path / "source"
    for name in ("owcd", "configs"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "setup.cfg", "README.md"):
        shutil.copy(ROOT / name, source)
    wanted = {
        path.relative_to(source).as_posix().replace("configs/", "owcd/configs/")
        for name in ("owcd", "configs")
        for path in (source / name).rglob("*.*")
        if path.suffix != ".md"
    }
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted - set(wheel.namelist()) == set()
        wheel.extractall(tmp_path / "site")
    # This backbone brings in mmpretrain and mmcv, as discover's encoder does.
    backbone = "model.backbone=dict(type='mmpretrain.ResNet_CIFAR',depth=18,in_channels=1,"
    command = [sys.executable, "-m", "owcd", "train", "trailer/digits", "--smoke", "--cfg-options"]
    command += [backbone + "stem_channels=4,base_channels=4,_delete_=True)"]
    # As on a server without libGL.
    (tmp_path / "site/cv2.py").write_text("raise ImportError('libGL.so.1: cannot open it')")
    subprocess.run(command, cwd=tmp_path / "site", check=True, capture_output=True)
    assert list((tmp_path / "site").rglob("metrics.json"))
