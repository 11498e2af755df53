"""`--smoke` with narrowed networks, on made-up copies of the datasets that have all their classes.

By default a sample of the configs runs on four classes. `--every-config` runs all on their splits.
"""

import json
import struct
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from owcd.apis.train import train
from owcd.engine.config import load_config
from owcd.engine.reporter import SilentReporter
from owcd.fileio.config_names import composed_names, shipped_names
from tests.configs.narrowing import is_large, narrow_wide_parts, narrowed, width_of
from tests.datasets import miniatures

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")

SAMPLE = [
    "cms/vitb16_cifar100",
    "ds3l/r18_cifar100_10percent",
    "dtc/r18_cifar100",
    "gcd/vitb16_aircraft",
    "gpc/vitb16_imagenet100_gcd",
    "hypsimgcd/dinov2breg_cub",
    "kmeans/vitb16_imagenet100_gcd",
    "opencon/r18_cifar100",
    "openldn/r18_cifar100",
    "openncd/r18_cifar100_10percent",
    "orca/r18_cifar100",
    "rankstats/r18_cifar100",
    "selex/vitb16_cars",
    "simgcd/vitb16_herbarium19",
    "tida/dinov2s_photos",
    "tida/r18_tiny_imagenet",
    "tida/vitb16_cars",
    "trailer/dinov2b_photos",
    "trailer/r50_imagenet100",
    "trailer/vitb16_cub",
    "trssl/r18_pets",
    "uno/r18_cifar100",
]


def pytest_generate_tests(metafunc):
    # Once narrowed, the backbones of a composed name differ in little but their patches.
    composed = [name for name in composed_names() if "/vitb16_" in name]
    every = sorted({*SAMPLE, *shipped_names(), *composed})
    metafunc.parametrize("name", every if metafunc.config.getoption("every_config") else SAMPLE)


def write_cifar(root, num_classes):
    for label in range(num_classes):
        for number, subset in enumerate(["test", *["train"] * (300 // num_classes)]):
            (root / f"{subset}/{label:03}").mkdir(parents=True, exist_ok=True)
            noise = Image.effect_noise((32, 32), 20 + label).convert("RGB")
            noise.save(root / f"{subset}/{label:03}/{number}.png")


def write_fashion(root):
    root.mkdir()
    for part in ("train", "t10k"):
        images = struct.pack(">4i", 0x803, 200, 28, 28) + np.random.default_rng(0).bytes(200 * 784)
        (root / f"{part}-images-idx3-ubyte").write_bytes(images)
        labels = struct.pack(">2i", 0x801, 200) + bytes(range(10)) * 20
        (root / f"{part}-labels-idx1-ubyte").write_bytes(labels)


def write_miniature(kind, root):
    if kind in miniatures.LAYOUTS:
        miniatures.LAYOUTS[kind][0](root)
    elif kind == "PhotoFolder":
        miniatures.class_folders(root)
        (root / "class3").rename(root / "unlabelled")
    elif kind == "ClassFolders":
        miniatures.class_folders(root, num_classes=10)
    elif kind == "FashionMNIST":
        write_fashion(root)
    elif kind == "Features":
        root, labels = root.with_suffix(".npz"), np.arange(300) % 100
        np.savez(root, features=np.random.default_rng(0).normal(size=(300, 128)), labels=labels)
    elif kind.startswith("CIFAR"):
        write_cifar(root, num_classes=int(kind.removeprefix("CIFAR")))
    return str(root)


@pytest.fixture(scope="module")
def miniature_of(tmp_path_factory):
    return cache(lambda kind: write_miniature(kind, tmp_path_factory.mktemp(kind) / "data"))


FOUR_CLASSES = {"model.num_classes": 4, "split": dict(known_classes=2, novel_classes=[2, 3])}


def smoke_run(name, miniature_of, folder, changes):
    shipped = load_config(name)
    if (shipped["model"].get("grouper") or {}).get("type") == "InfoMapGrouper":
        pytest.importorskip("infomap")
    options = {"smoke": True, "work_dir": str(folder), "train_dataloader.num_workers": 0}
    if shipped["first_stage"] or name.endswith("/second_stage"):
        first = "/".join(Path(shipped["first_stage"] or "_/trailer/digits").parts[1:3])
        smoke_run(first, miniature_of, folder.with_name("first"), changes)
        options["first_stage"] = str(folder.with_name("first"))
    else:
        kind = shipped["train_dataloader"]["dataset"]["type"]
        options["train_dataloader.dataset.data_root"] = miniature_of(kind)
        if is_large(backbone := shipped["model"]["backbone"]):
            options["model.backbone"] = narrowed(backbone)
            if (shipped["model"].get("head") or {}).get("type") == "ETFHead":
                # A frame needs a dimension for each class, which the narrowed backbone lacks.
                options["model.neck"] = dict(type="BatchNormNeck", width=width_of(backbone))
        if shipped["pretrained"] and not shipped["pretrained"].get("stage"):
            options["pretrained.weights"] = "random"
    cfg = load_config(name, options | changes)
    for model in (cfg["model"], (cfg["earlier_stage"] or {}).get("model", {})):
        narrow_wide_parts(model)
    return cfg, train(cfg, SilentReporter())


def test_a_narrowed_network_trains_on_a_miniature(
    name, miniature_of, tmp_path, pytestconfig, monkeypatch
):
    folder, changes = tmp_path / "run", {}
    if not pytestconfig.getoption("every_config"):
        changes = FOUR_CLASSES
        monkeypatch.setattr("owcd.engine.smoke.BATCH_SIZE", 4)
    cfg, metrics = smoke_run(name, miniature_of, folder, changes)
    assert metrics["epoch"] == 3 and metrics["smoke"]
    assert cfg["first_stage"] or metrics["protocol"] == cfg["val_evaluator"]["protocol"]
    epochs = json.loads((folder / "history.json").read_text())["epochs"]
    if cfg["optim_wrapper"] is not None and cfg["model"]["type"] != "PIM":  # its prelude's alone
        assert len({each["loss"] for each in epochs}) == 3
    assert len((folder / "predictions.csv").read_text().splitlines()) > 1
