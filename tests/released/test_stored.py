"""What an earlier owcd stored still opens, and gives what it gave. See make_stored.py."""

import csv
import importlib
import json
import pickle
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import owcd
from owcd import CategoryDiscovery
from owcd.cli.main import main
from owcd.discovery import Project
from owcd.engine.checkpoint import read_checkpoint
from owcd.engine.inference import load_algorithm
from owcd.errors import OwcdError
from owcd.fileio.features import read_features
from owcd.fileio.formats import Format
from owcd.fileio.runs import Run
from tests.released.conftest import STORED
from tests.released.make_stored import METHOD_OPTIONS, RUN_OPTIONS

ENCODER = "--encoder", "encoder.safetensors"
UNCHECKED = "--no-trust-checks"  # they fit again many times


def run(*words):
    assert main(list(words)) == 0


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def capped(rows):
    """The first releases could give the model's label a confidence of 1, as they did a person's."""
    return [
        {**row, "confidence": "0.999"}
        if row.get("confidence") == "1.0" and row["kind"] in ("known", "new")
        else row
        for row in rows
    ]


def test_every_version_of_every_format_has_a_sample():
    modules = [each.name for each in pkgutil.walk_packages(owcd.__path__, "owcd.")]
    names = [name for name in modules if not name.startswith("owcd.configs")]
    things = [thing for name in names for thing in vars(importlib.import_module(name)).values()]
    formats = {thing for thing in things if isinstance(thing, Format)}
    wanted = {
        f"{each.name.replace(' ', '-')}-{version}"
        for each in formats
        for version in range(1, each.version + 1)
    }
    # A further sample of one version has a remark after a dot.
    assert wanted == {path.name.partition(".")[0] for path in STORED.glob("*.zip")}


def test_a_format_applies_the_upgrades_that_the_content_lacks():
    chain = Format("note", upgrades=(lambda text: text + "2", lambda text: text + "3"))
    assert [chain.upgrade("", version, "it") for version in (1, np.array(2), 3)] == ["23", "3", ""]
    with pytest.raises(OwcdError, match="newer owcd: it has version 4 of the note format"):
        chain.upgrade("", 4, "it")
    for nonsense in (0, "1", None, np.array([1, 2])):
        with pytest.raises(OwcdError, match="it is damaged"):
            chain.upgrade("", nonsense, "it")


@pytest.mark.stored("checkpoint")
@pytest.mark.parametrize("method", ["trailer", "tida"])
def test_a_checkpoint_scores_and_resumes_as_it_did(sample, method):
    folder = Path("runs", method)
    config, last = str(folder / "config.py"), str(folder / "epoch_2.pth")
    run("test", config, last, "--work-dir", "scored")
    run("train", config, "--work-dir", "resumed", "--resume", str(folder / "epoch_1.pth"))
    before = json.loads((folder / "metrics.json").read_text())
    for again in ("scored", "resumed"):
        now = Run(Path(again)).metrics
        assert now["split_fingerprint"] == before["split_fingerprint"]
        # Another processor rounds differently, which moves a few of the 1,345 rows.
        assert now["all"] == pytest.approx(before["all"], abs=1)
    resumed, unbroken = (read_checkpoint(path)["state_dict"] for path in ("resumed", last))
    key = "network.backbone.0.weight"
    torch.testing.assert_close(resumed[key], unbroken[key], atol=1e-3, rtol=0)


@pytest.mark.stored("checkpoint")
@pytest.mark.parametrize("method", ["trailer", "tida"])
def test_a_checkpoint_scores_and_resumes_as_it_did_under_a_shipped_name(sample, method):
    folder, name = Path("runs", method), f"{method}/digits"
    options = "--cfg-options", *RUN_OPTIONS, *METHOD_OPTIONS[method]
    run("test", name, str(folder / "epoch_2.pth"), "--work-dir", "scored", *options)
    run("train", name, "--work-dir", "resumed", "--resume", str(folder / "epoch_1.pth"), *options)
    trained = read_checkpoint(folder)["meta"]["config"]
    for again in (Run(Path("scored")), Run(Path("resumed"))):
        assert again.config["model"] == trained["model"]
        assert again.metrics["all"] == pytest.approx(Run(folder).metrics["all"], abs=1)
    resumed, unbroken = (read_checkpoint(path)["state_dict"] for path in ("resumed", folder))
    key = "network.backbone.0.weight"
    torch.testing.assert_close(resumed[key], unbroken[key], atol=1e-3, rtol=0)


@pytest.mark.stored("checkpoint")
def test_a_checkpoint_needs_no_counter_though_its_config_names_a_removed_one(sample):
    folder = Path("runs/trailer")
    counted = dict(num_classes="auto", class_counter=dict(type="MergeTreeCounter"))
    for path in folder.glob("*.pth"):
        checkpoint = torch.load(path, weights_only=True)
        checkpoint["meta"]["config"]["model"] |= counted
        torch.save(checkpoint, path)
    config = folder / "config.py"
    config.write_text(f"{config.read_text()}model = dict(model, **{counted})\n")
    run("test", str(config), str(folder), "--work-dir", "scored")
    run("train", str(config), "--work-dir", "resumed", "--resume", str(folder / "epoch_1.pth"))
    for again in (Run(Path("scored")), Run(Path("resumed"))):
        assert again.config["model"]["class_counter"] == counted["class_counter"]
        assert again.metrics["all"] == pytest.approx(Run(folder).metrics["all"], abs=1)
    assert load_algorithm(folder).task.num_classes == 10


@pytest.mark.stored("run-folder")
def test_a_run_folder_is_compared_and_plotted(sample, capsys):
    before = json.loads(Path("runs/tida/metrics.json").read_text())
    run("compare", "runs/tida", "--json")
    assert str(before["all"]) in capsys.readouterr().out
    stored = Run(Path("runs/tida"))
    rows = {int(row["index"]): int(row["predicted"]) for row in table("runs/tida/predictions.csv")}
    outputs = stored.outputs()
    assert rows == dict(zip(outputs["indices"], outputs["predicted"], strict=True))
    assert len(stored.history) == 2 and stored.taxonomy["levels"]["target"] == 10
    run("plot", "runs/trailer", "-o", "figures", "--max-points", "100")
    assert list(Path("figures").glob("*.png"))


@pytest.mark.stored("run-folder")
def test_a_new_run_writes_the_columns_and_keys_of_the_stored_one(sample):
    run("train", "runs/tida/config.py", "--work-dir", "again")
    for name in ("predictions.csv", "taxonomy.csv"):
        assert list(table(f"again/{name}")[0]) == list(table(f"runs/tida/{name}")[0])
    before, now = Run(Path("runs/tida")), Run(Path("again"))
    assert before.metrics.keys() <= now.metrics.keys() and before.split.keys() <= now.split.keys()
    assert now.metrics["all"] == pytest.approx(before.metrics["all"], abs=1)


def embed_again(cache):
    frame = str(np.load("features.npz").get("frame", "centre"))  # the first release had no other
    options = "--image-size", "8", "--frame", frame, "--views", "1", "--cache-dir", cache
    run("embed", "sorted", "-o", "again.npz", *options, *ENCODER)
    return np.load("features.npz"), np.load("again.npz")


@pytest.mark.stored("feature-file")
def test_a_feature_file_opens_and_is_made_again(sample):
    stored = read_features("features.npz")
    assert (stored.classes, stored.labels.tolist()) == (["deer", "fox"], [0, 0, 1, 1, -1, -1])
    before, now = embed_again("empty-cache")
    for name in before:
        if name in ("features", "views"):
            np.testing.assert_allclose(now[name], before[name], atol=1e-4)
        elif name != "format_version":
            np.testing.assert_array_equal(now[name], before[name])


@pytest.mark.stored("embedding-cache")
def test_a_cache_still_spares_the_embedding(sample, capsys):
    for _ in range(2):
        before, now = embed_again("cache")
        assert "Newly embedded: 0." in capsys.readouterr().out
        np.testing.assert_array_equal(now["features"], before["features"])
        np.testing.assert_array_equal(now["views"], before["views"])


@pytest.mark.stored("estimator")
@pytest.mark.parametrize("method", ["auto", "kmeans", "simgcd"])
def test_an_estimator_predicts_as_it_did(sample, method):
    folder = Path("estimators", method)
    results = np.load(folder / "results.npz")
    from_arrays = CategoryDiscovery.from_arrays(np.load(folder / "arrays.npz"))
    unpickled = pickle.loads((folder / "model.pickle").read_bytes())
    saved_again = [
        CategoryDiscovery.from_arrays(unpickled.to_arrays()),
        pickle.loads(pickle.dumps(from_arrays)),
    ]
    for model in (from_arrays, unpickled, *saved_again):
        assert model.get_params() == CategoryDiscovery(method, n_classes=4).get_params()
        np.testing.assert_array_equal(model.labels_, results["labels"])
        later = results["later"]
        np.testing.assert_allclose(model.predict_proba(later), results["probabilities"], atol=1e-5)
        np.testing.assert_allclose(model.score_samples(later), results["scores"], atol=1e-5)
    assert unpickled.fit(results["features"]).n_classes_ == 4


def rerun(*options):
    words = "photos", "--labels", "labels.csv", "-o", "results", "--classes", "6"
    run("discover", *words, *ENCODER, *options)
    return json.loads(Path("results/summary.json").read_text())


@pytest.mark.stored("discovery-folder")
def test_a_discovery_folder_predicts_and_exports_as_it_did(sample):
    before = {path: path.read_bytes() for path in Path("results").iterdir()}
    run("predict", "results", "photos", "-o", "again.csv", *ENCODER)
    assert table("again.csv") == capped(table("predicted.csv"))
    run("export", "results", "-o", "sorted")
    sizes = {path.name: len(list(path.iterdir())) for path in Path("sorted").glob("[!.]*")}
    assert sizes == {"fox": 14, "deer": 14, "Dächs": 14, "hare": 28}
    run("export", "results", "--format", "counts", "-o", "counts.csv")
    assert {row["label"]: int(row["photos"]) for row in table("counts.csv")} == sizes
    assert {path: path.read_bytes() for path in Path("results").iterdir()} == before


@pytest.mark.stored("discovery-folder")
def test_a_discovery_folder_reruns_to_the_same_tables(sample):
    shutil.copytree("results", "before")
    for options in ((), ("--groups", "older-groups.csv")):
        summary = rerun(*options)
        assert not summary["refitted"]
        for name in ("predictions.csv", "groups.csv"):
            assert table(f"results/{name}") == capped(table(f"before/{name}"))
    assert json.loads(Path("before/summary.json").read_text()).keys() <= summary.keys()


@pytest.mark.stored("discovery-folder")
@pytest.mark.parametrize("report", ["kept", "sent away"])
def test_a_discovery_folder_goes_on_with_its_labels_and_names(sample, report):
    if report == "sent away":
        Path("results/report.html").unlink()
    before = {row["path"]: row["label"] for row in table("results/predictions.csv")}
    with Project.open("results", encoder=ENCODER[1]) as project:
        assert project.labels() == before
        project.label("deer_9.png", "deer")
    Path("results/model.npz").unlink()
    run("discover", "photos", "-o", "results", "--classes", "4", *ENCODER, UNCHECKED)
    rows = table("results/predictions.csv")
    assert {row["path"]: row["label"] for row in rows} == before
    assert sum(row["kind"] == "given" for row in rows) == 11


@pytest.mark.stored("discovery-folder")
def test_a_discovery_folder_can_be_reviewed_and_audited(sample):
    before = {row["path"]: row["label"] for row in table("results/predictions.csv")}
    with Project.open("results", encoder=ENCODER[1]) as project:
        project.review.prepare()
        screens = project.screens()
        piles = {pile["key"]: pile["photos"] for pile in screens.overview()["piles"]}
        assert (piles["fox"], piles["Dächs"], piles["hare"]) == (14, 14, 28)
        assert sum(map(len, screens.pile("hare", given=False)["stacks"])) == 28
        assert len(screens.questions()["cards"]) == 12
        for path in project.start_audit(5):
            project.label(path, before[path])
        assert project.quality()["accuracy"].estimate == 100
        project.rename("hare", "rabbit")
        project.label("deer_9.png", "deer", "confirmed")
        project.review.work_apart("refit", lambda job: job({}, print))
    assert json.loads(Path("results/summary.json").read_text())["classes"]["rabbit"] == 28


@pytest.mark.stored("discovery-folder")
def test_a_row_that_left_the_sheet_since_the_stored_run_loses_its_label(sample):
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("fox_0.png,fox\n", ""))
    assert rerun(UNCHECKED)["labelled"] == 9


@pytest.mark.stored("discovery-folder")
def test_photos_that_were_tagged_or_replaced_since_the_stored_run_are_told_apart(sample):
    frame = json.loads(Path("results/summary.json").read_text()).get("frame", "centre")
    run("embed", "photos", "-o", "cached.npz", "--image-size", "8", "--frame", frame, *ENCODER)
    for path in Path("photos").glob("badger_*"):
        path.write_bytes(path.read_bytes() + b"tag")
    shutil.copy("photos/deer_9.png", "photos/fox_9.png")
    stored = dict(np.load("results/model.npz"))
    if "encoder" in (record := json.loads(stored["record"].tobytes())):
        record["encoder"] = ENCODER[1]  # it names the folder in which the sample was made
        stored["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
        np.savez("results/model.npz", **stored)
    run("export", "results", "-o", "sorted")
    assert [len(list(Path("sorted", name).iterdir())) for name in ("Dächs", "fox")] == [14, 13]
    assert rerun(UNCHECKED)["classes"]["Dächs"] == 14


@pytest.mark.stored("discovery-folder")
def test_a_label_typed_into_the_stored_table_is_taken(sample):
    path = Path("results/predictions.csv")
    path.write_text(path.read_text("utf-8").replace("fox_9.png,fox", "fox_9.png,deer"), "utf-8")
    assert rerun(UNCHECKED)["labelled"] == 11
    assert [row["label"] for row in table(path) if row["path"] == "fox_9.png"] == ["deer"]


@pytest.mark.stored("discovery-folder")
def test_the_stored_labels_stay_with_pictures_that_were_renumbered_since(sample):
    Path("photos/fox_0.png").rename("spare.png")
    Path("photos/deer_9.png").rename("photos/fox_0.png")
    Path("spare.png").rename("photos/deer_9.png")
    rerun(UNCHECKED)
    rows = {row["path"]: (row["label"], row["kind"]) for row in table("results/predictions.csv")}
    assert (rows["deer_9.png"], rows["fox_0.png"]) == (("fox", "given"), ("deer", "known"))


def in_columns_of(stored, path):
    """Today's tables have further columns, and rows for zero."""
    return [{name: row[name] for name in stored[0]} for row in table(path)]


@pytest.mark.stored("reviewed/discovery-folder")
@pytest.mark.parametrize("predictions", ["kept", "deleted"])
def test_a_reviewed_folder_opens_with_its_edits_and_its_audit(sample, predictions):
    rows, groups = capped(table("reviewed/predictions.csv")), table("reviewed/groups.csv")
    before = json.loads(Path("reviewed/summary.json").read_text())
    if predictions == "deleted":
        Path("reviewed/predictions.csv").unlink()
    with Project.open("reviewed", encoder=ENCODER[1]) as project:
        summary = json.loads(json.dumps(project.publish()))
    assert in_columns_of(rows, "reviewed/predictions.csv") == rows
    assert table("reviewed/groups.csv") == groups
    assert before["audit"].items() <= summary["audit"].items() and not summary["refitted"]
    assert before["audit"]["answered"] == 20 and len(before["suspect_labels"]) == 1
    for key in ("suspect_labels", "bursts", "boxes", "problems", "seed", "count_given"):
        assert summary[key] == before[key]
    # Those releases also hid classes that only answers had labelled.
    assert summary["trust"]["held_out"] == before["trust"]["held_out"]
    assert summary["trust"]["hidden_classes"]["photos"] == 10
    run("export", "reviewed", "--format", "counts", "--by", "site", "-o", "again.csv")
    # They also counted events for empty frames.
    stored = [
        row | {"events": ""} if row["label"] == "empty" else row for row in table("counts.csv")
    ]
    again = [
        row for row in in_columns_of(stored, "again.csv") if row in stored or row["photos"] != "0"
    ]
    assert again == stored and "audited_low" in stored[0]
    with Project.open("reviewed", encoder=ENCODER[1]) as project:
        assert project.start_audit(5, batch=0)[0].startswith("fox_13.png")
        assert sum(iter(project.undo, False)) == 26
