"""Write a tiny sample of each stored format, with whichever owcd is first on the path.

    PYTHONPATH=CHECKOUT_OF_A_RELEASE python tests/released/make_stored.py

Each sample becomes ``stored/<format>-<version>.zip``. One that exists is never written again, so
after a format's version goes up, this adds that version's sample alone.

Two further samples differ in kind from the first of their version. Commit e7bf770 wrote both:
``checkpoint-1.global-batch.zip`` with `make_runs`, and ``estimator-2.saved-again.zip`` by opening
the pickles of ``estimator-1.zip`` and saving them again.
"""

import json
import os
import pickle
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import tifffile
import torch
from PIL import Image
from safetensors.torch import save_file

from owcd import CategoryDiscovery
from owcd.cli.main import main
from owcd.discovery import Project
from owcd.models.backbones.vit import ViT

STORED = Path(__file__).resolve().parent / "stored"
ENCODER = "--encoder", "encoder.safetensors", "--image-size", "8"
COLOURS = dict(
    fox=(220, 60, 40),
    deer=(40, 200, 60),
    badger=(40, 60, 220),
    hare=(220, 220, 40),
    leveret=(40, 220, 220),
    leaf=(220, 40, 220),
)
RUN_OPTIONS = (
    "model.backbone.channels=[2]",
    "model.backbone.strides=[2]",
    "model.backbone.width=12",
    "train_dataloader.steps_per_epoch=8",
    "train_cfg.max_epochs=2",
    "train_cfg.val_interval=1",
)
METHOD_OPTIONS = dict(
    trailer=(
        "model.refiner.hidden_widths=[4]",
        "model.projector.widths=[8]",
        "model.warmup_epochs=1",
    ),
    tida=("model.head.projector_widths=[4]",),
)


def run(*words):
    assert main(list(words)) == 0


def pack(name, version, *paths):
    target = STORED / f"{name}-{int(version)}.zip"
    if target.exists():
        return
    files = [file for path in map(Path, paths) for file in (path, *sorted(path.rglob("*")))]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in filter(Path.is_file, files):
            archive.write(file)


def make_photos():
    torch.manual_seed(0)
    vit = ViT(dict(width=16, depth=1, num_heads=1, patch_size=8, layer_scale=False), 8, 0)
    state = {key: 0.3 * torch.randn_like(value) for key, value in vit.state_dict().items()}
    save_file(state, ENCODER[1])
    random = np.random.default_rng(0)
    Path("photos").mkdir()
    for kind, colour in COLOURS.items():
        for number in range(14):
            pixels = colour + random.normal(0, 6, (2, 2, 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
                f"photos/{kind}_{number}.png"
            )
    Path("photos/empty.jpg").touch()
    rows = [f"{kind}_{number}.png,{kind}\n" for kind in ("fox", "deer") for number in range(5)]
    Path("labels.csv").write_text("file,species\n" + "".join(rows))


def make_discovery():
    """Two rounds of decisions, so that the folder has a history."""

    def decide(kind, cells):
        rows = Path("results/groups.csv").read_text("utf-8-sig").splitlines()
        [at] = [at for at, row in enumerate(rows) if f",{kind}_" in row]
        group, _, _, _, *rest = rows[at].split(",")
        rows[at] = ",".join([group, cells, *rest])
        Path("results/groups.csv").write_text("\n".join(rows) + "\n", "utf-8-sig")
        return group

    command = "discover", "photos", "--labels", "labels.csv", "-o", "results", "--classes", "6"
    run(*command, *ENCODER)
    decide("badger", "Dachs,,")
    run(*command)
    shutil.copy("results/groups.csv", "older-groups.csv")
    decide("badger", "Dächs,,")
    decide("leveret", f",{decide('hare', 'hare,,')},")
    decide("leaf", ",,yes")
    run(*command)
    run("predict", "results", "photos", "-o", "predicted.csv")
    version = json.loads(np.load("results/model.npz")["record"].tobytes())["version"]
    files = "results", "photos", "labels.csv", "older-groups.csv", "predicted.csv", ENCODER[1]
    pack("discovery-folder", version, *files)


def make_reviewed_discovery():
    """Boxes, a sheet with sites and times, a second batch, every kind of answer, and an audit."""
    shutil.copytree("photos", "cards", ignore=shutil.ignore_patterns("fox_13.png"))
    files = sorted(path.name for path in Path("photos").glob("*.png"))
    boxes = [dict(category="1", conf=0.8, bbox=[0, 0, 1, 1])]
    images = [{"file": file, "detections": [] if file == "leaf_0.png" else boxes} for file in files]
    Path("boxes.json").write_text(json.dumps({"images": images}))
    rows = ["file,species,site,datetime"]
    for hour, file in enumerate(files):
        kind, number = file.removesuffix(".png").split("_")
        label = kind if kind in ("fox", "deer") and int(number) < 5 else ""
        rows.append(f"{file},{label},{'ab'[hour % 2]},2026-05-0{1 + hour // 24} {hour % 24}:00")
    Path("cards.csv").write_text("\n".join(rows))
    words = "cards", "--labels", "cards.csv", "--boxes", "boxes.json", "--classes", "6"
    run("discover", *words, "-o", "reviewed", "--seed", "3", *ENCODER)
    shutil.copy("photos/fox_13.png", "cards")
    with Project.open("reviewed") as project:
        project.add_photos()
        group_of = {path.partition("_")[0]: label for path, label in project.labels().items()}
        project.rename(group_of["badger"], "badger")
        project.discard(group_of["leaf"])
        project.label(["badger_1.png", "badger_2.png"], "badger", "confirmed")
        project.label("deer_9.png", "fox", "chosen")
        project.label("hare_1.png", None)
        project.split(["leveret_1.png", "leveret_2.png"])
        project.label("hare_2.png", "typo")
        project.undo()
        project.refit()
        for path in project.start_audit(20):
            project.label(path, path.partition("_")[0])
    run("export", "reviewed", "--format", "counts", "--by", "site", "-o", "counts.csv")
    version = json.loads(Path("reviewed/catalogue.json").read_text())["version"]
    files = "reviewed", "cards", "cards.csv", "boxes.json", "counts.csv", ENCODER[1]
    pack("reviewed/discovery-folder", version, *files)


def make_features_and_cache():
    Path("sorted").mkdir()
    for kind, folder in dict(fox="fox", deer="deer", hare="unlabelled").items():
        Path("sorted", folder).mkdir()
        for number in range(2):
            shutil.copy(f"photos/{kind}_{number}.png", Path("sorted", folder))
    run("embed", "sorted", "-o", "features.npz", "--views", "1", "--cache-dir", "cache", *ENCODER)
    files = "sorted", "features.npz", ENCODER[1]
    pack("feature-file", np.load("features.npz")["format_version"], *files)
    with closing(sqlite3.connect("cache/embeddings.sqlite")) as database:
        [(version,)] = database.execute("PRAGMA user_version")
    pack("embedding-cache", version, "cache", *files)


def make_cache_of_tiffs():
    """Releases wrote version 1 of the cache with two sets of tables, and read TIFFs in two ways."""
    Path("tiffs").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (8, 12), np.uint8)
    Image.fromarray(pixels).save("tiffs/photo.png")
    tifffile.imwrite("tiffs/ordinary.tif", pixels[::-1])
    heights = np.where(pixels < 20, -9999, 500.0 + pixels).astype(np.float32)
    tifffile.imwrite("tiffs/heights.tif", heights)
    run("embed", "tiffs", "-o", "tiffs.npz", "--views", "1", "--cache-dir", "tiff-cache", *ENCODER)
    with closing(sqlite3.connect("tiff-cache/embeddings.sqlite")) as database:
        [(version,)] = database.execute("PRAGMA user_version")
        has_checksums = ("checksums",) in database.execute("SELECT name FROM sqlite_master")
    if version == 1:
        name = "caches/with-checksums" if has_checksums else "caches/without-checksums"
        pack(name, version, "tiff-cache", "tiffs", "tiffs.npz", ENCODER[1])


def make_estimators():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(4), 15)
    features = 4 * random.normal(size=(4, 16))[truth] + random.normal(size=(60, 16))
    labels = np.array(["fox", "deer", None, None])[np.where(np.arange(60) % 3, 2, truth)]
    later = features + random.normal(size=features.shape)
    for method in ("auto", "kmeans", "simgcd"):
        model = CategoryDiscovery(method, n_classes=4).fit(features, labels)
        folder = Path("estimators", method)
        folder.mkdir(parents=True)
        np.savez(folder / "arrays.npz", **model.to_arrays())
        (folder / "model.pickle").write_bytes(pickle.dumps(model))
        np.savez(
            folder / "results.npz",
            features=features,
            later=later,
            labels=model.labels_.astype(str),
            probabilities=model.predict_proba(later),
            scores=model.score_samples(later),
        )
    pack("estimator", model.to_arrays()["version"], "estimators")


def make_runs():
    for method, options in METHOD_OPTIONS.items():
        folder = Path("runs", method)
        words = "--work-dir", str(folder), "--cfg-options", *RUN_OPTIONS, *options
        run("train", f"{method}/digits", *words)
        for logs in [path for path in folder.iterdir() if path.is_dir()]:
            shutil.rmtree(logs)  # they describe the machine
    checkpoint = torch.load("runs/tida/epoch_2.pth", weights_only=True)
    # A checkpoint is tried against the results of its run, so the two samples are packed apart.
    resumable = [*Path("runs").glob("*/epoch_*.pth"), *Path("runs").glob("*/config.py")]
    pack("checkpoint", checkpoint["format_version"], *resumable, *Path("runs").glob("*/metrics.*"))
    for path in Path("runs").glob("*/epoch_*.pth"):
        path.unlink()
    metrics = json.loads(Path("runs/tida/metrics.json").read_text())
    pack("run-folder", metrics["format_version"], "runs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["OWCD_CACHE"] = str(Path(folder, "own-cache"))
        make_photos()
        make_discovery()
        make_reviewed_discovery()
        make_features_and_cache()
        make_cache_of_tiffs()
        make_estimators()
        make_runs()
