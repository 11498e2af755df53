"""A survey of noisy patterns, and an encoder that returns their pixels."""

import copy
import csv
import json
import os
import shutil
import zlib
from unittest.mock import Mock

import huggingface_hub
import joblib
import numpy as np
import pytest
import torch
from PIL import Image
from selenium import webdriver

from owcd.cli.main import main
from owcd.clustering.geometry import Geometry
from owcd.discovery.fit import layout, trust
from owcd.encoders import names, network
from owcd.fileio.tables import unescape_cell, write_csv

SIDE = 4
BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900 "
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup"  # two hidden pages, slow to load
)


class Survey:
    """Foxes, deer and owls have labels; badgers, hares and leaves have none."""

    def __init__(self, folder):
        self.folder, self.photos, self.output = folder, folder / "photos", folder / "out"
        self.sheet, self.encoder = folder / "labels.csv", folder.parent / "encoder.bin"
        self.encoder.write_text("stand-in")

    def add(self, kind, count, place="", grain=12):
        pattern = np.random.default_rng(zlib.crc32(kind.encode())).uniform(40, 215, (SIDE, SIDE, 3))
        noise = np.random.default_rng(zlib.crc32((place + kind + "noise").encode()))
        (self.photos / place).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            pixels = (pattern + noise.normal(0, grain, pattern.shape)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(self.photos / place / f"{kind}_{number}.png")

    def label(self, **classes):
        rows = [(f"{kind}_{at}.png", name) for kind, name in classes.items() for at in range(8)]
        write_csv(self.sheet, ("file", "species"), rows)

    def run(self, *words):
        return main([str(word) for word in words])

    def command(self, *options):
        encoder = "--encoder", self.encoder
        return (
            "discover",
            self.photos,
            "--labels",
            self.sheet,
            "-o",
            self.output,
            *encoder,
            *options,
        )

    def discover(self, *options):
        assert self.run(*self.command("--no-trust-checks", *options)) == 0
        return self.summary()

    def summary(self):
        return json.loads((self.output / "summary.json").read_text())

    def table(self, name="predictions.csv"):
        with (self.output / name).open(encoding="utf-8-sig", newline="") as stream:
            rows = csv.DictReader(stream)
            return [{key: unescape_cell(cell) for key, cell in row.items()} for row in rows]

    def values(self, kind, column="label", table="predictions.csv"):
        rows = self.table(table)
        return {row[column] for row in rows if row["path"].split("/")[-1].startswith(kind + "_")}

    def group(self, kind):
        [group] = self.values(kind, "group")
        return group

    def edit(self, **changes):
        """Change the groups.csv row of each kind of photo."""
        by_group = {self.group(kind): cells for kind, cells in changes.items()}
        rows = [{**row, **by_group.get(row["group"], {})} for row in self.table("groups.csv")]
        header = list(dict.fromkeys(key for row in rows for key in row))
        cells = [[row.get(key, "") for key in header] for row in rows]
        write_csv(self.output / "groups.csv", header, cells)


def use_stand_in(monkeypatch, folder):
    def load(path, image_size, source):
        device = torch.device("cpu")
        return network.Network(lambda images: images.flatten(1) / 255 - 0.5, (SIDE, SIDE), device)

    monkeypatch.setattr(network, "load_network", load)
    monkeypatch.setenv("OWCD_CACHE", str(folder / "cache"))
    monkeypatch.setattr(layout, "LANDMARKS", 40)


def use_stand_in_as_default(monkeypatch, folder):
    """Also serve commands that name no encoder, as on a computer that has one and no network."""
    use_stand_in(monkeypatch, folder)
    weights = folder / "cache/weights/facebook/dinov2-small/model.safetensors"
    weights.parent.mkdir(parents=True)
    weights.write_text("stand-in")
    monkeypatch.setattr(names, "has_vnni", lambda: False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *words: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", Mock(side_effect=ConnectionError))


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    survey = Survey(tmp_path_factory.mktemp("first"))
    for kind, count in dict(fox=30, deer=30, owl=30, badger=36, hare=30, leaf=24).items():
        survey.add(kind, count)
    (survey.photos / "empty.jpg").touch()
    survey.label(fox="fox", deer="deer", owl="owl")
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_stand_in(monkeypatch, survey.folder)
        assert survey.run(*survey.command()) == 0
    return survey


@pytest.fixture(scope="session")
def computed():
    return {}


@pytest.fixture(autouse=True)
def shared_steps(computed, monkeypatch):
    """Most tests have the same photos, so the long steps run once for each input."""

    def share(owner, name):
        step = getattr(owner, name)

        def once(*inputs, **named):
            plain = {key: np.asarray(value) for key, value in named.items() if key != "say"}
            if (key := joblib.hash((name, inputs, plain))) not in computed:
                computed[key] = step(*inputs, **named)
            return copy.deepcopy(computed[key])

        monkeypatch.setattr(owner, name, once)

    share(Geometry, "build")
    share(layout, "map_positions")
    share(trust, "check_trust")


@pytest.fixture
def survey(first_run, tmp_path_factory, monkeypatch):
    """A copy, in another place, of a survey that has been through discovery once."""
    folder = tmp_path_factory.mktemp("survey")
    shutil.copytree(first_run.folder, folder, dirs_exist_ok=True)
    use_stand_in(monkeypatch, folder)
    return Survey(folder)


@pytest.fixture(scope="module")
def page_load_strategy():
    return "normal"


@pytest.fixture(scope="module")
def browser(page_load_strategy):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        give_up = pytest.fail if os.environ.get("OWCD_REQUIRE_BROWSER") else pytest.skip
        give_up("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location, options.page_load_strategy = chromium, page_load_strategy
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in BROWSER_FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started
