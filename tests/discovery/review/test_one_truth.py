"""After any edits, undos, refits and reopenings, every view says the same about every photo."""

import csv
import json
import re
import shutil
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

from owcd.fileio.tables import write_csv
from tests.discovery.review.test_app import Tab

NAMES = ["fox", "owl", "stoat", "Stoat", "Dächs"]


def rows_in(text, separator=","):
    return list(csv.DictReader(text.removeprefix("\ufeff").splitlines(), delimiter=separator))


def act(tab, paths, random):
    """Do one thing that the page offers. Some of them are refused, which changes nothing."""
    piles = [pile["key"] for pile in tab.get("/api/overview").json["piles"]]
    pile, name = str(random.choice(piles)), str(random.choice([*NAMES, *piles]))
    some = random.choice(paths, random.integers(1, 4), replace=False).tolist()
    match random.choice(["label", "label", "doubt", "rename", "discard", "split", "undo", "audit"]):
        case "label":
            tab.label(some, name if random.random() < 0.8 else None)
        case "doubt":
            for card in tab.get("/api/doubts").json["cards"][:1]:
                tab.label([card["path"]], card["pile"], basis="kept")
        case "rename":
            tab.post("rename", key=pile, name=name)
        case "discard":
            tab.post("discard", key=pile, discard=bool(random.random() < 0.4))
        case "split":
            tab.post("split", paths=some, discard=bool(random.integers(2)))
        case "undo":
            tab.post("undo", entry=tab.get("/api/pulse").json["revision"])
        case "audit":
            tab.post("audit/extend", size=3)
            for card in tab.get("/api/audit").json.get("cards", ()):
                tab.label([card["path"]], card["path"].partition("_")[0], basis="")


def on_the_page(tab):
    """Return each labelled photo's label, and whether it is a person's."""
    return {
        path: (pile["key"], is_given)
        for pile in tab.get("/api/overview").json["piles"]
        for query in ({}, {"given": ""})
        for stack in tab.get("/api/pile", key=pile["key"], **query).json["stacks"]
        for path, _, _, is_given in stack
        if not pile["discarded"]
    }


def in_exports(survey, paths):
    """Yield each format's name, and what it says of each photo."""
    out = survey.folder / "exports"
    shutil.rmtree(out, ignore_errors=True)

    def export(format, *options):
        words = survey.output, "--format", format, "-o", out / format, *options
        assert survey.run("export", *words) == 0
        return out / format

    coco = json.loads(export("coco").read_text())
    files = {each["id"]: each["file_name"] for each in coco["images"]}
    names = {each["id"]: each["name"] for each in coco["categories"]}
    yield (
        "coco",
        {
            files[each["image_id"]]: (names[each["category_id"]], each["labelled_by"] == "person")
            for each in coco["annotations"]
        },
    )
    found = json.loads(export("megadetector").read_text())
    yield (
        "megadetector",
        {
            image["file"]: (found["classification_categories"][number], share == 1)
            for image in found["images"]
            for box in image.get("detections", ())
            for number, share in box.get("classifications", ())
        },
    )
    keywords = {
        path.stem: [each.text for each in ElementTree.parse(path).findall(".//{*}li")]
        for path in export("xmp").glob("*.xmp")
    }
    yield "xmp", {file: (own[0], "a person" in own[1]) for file, own in keywords.items()}
    sheet = survey.folder / "ecotaxa_export.tsv"
    sheet.write_text("img_file_name\tobject_id\tobject_annotation_category\n")
    sheet.write_text(sheet.read_text() + "".join(f"{path}\t{path}\t\n" for path in paths))
    yield (
        "ecotaxa",
        {
            row["img_file_name"]: (category, row["object_annotation_status"] == "validated")
            if (category := row["object_annotation_category"])
            else (row["object_owcd_label"], not row["object_owcd_confidence"])  # it is no taxon
            for row in rows_in(export("ecotaxa", "--labels", sheet).read_text("utf-8"), "\t")[1:]
            if row["object_owcd_label"]
        },
    )
    package = survey.folder / "package"
    write_csv(package / "media.csv", ("mediaID", "filePath"), zip(paths, paths, strict=True))
    write_csv(package / "observations.csv", ("observationID", "mediaID", "observationType"), [])
    resources = [{"name": name, "path": f"{name}.csv"} for name in ("media", "observations")]
    (package / "datapackage.json").write_text(json.dumps({"resources": resources}))
    observations = (export("camtrap-dp", "--labels", package) / "observations.csv").read_text(
        "utf-8"
    )
    yield (
        "camtrap-dp",
        {
            row["mediaID"]: (
                row["scientificName"] or re.findall(r"group:(\S+)", row["observationTags"])[0],
                row["classificationMethod"] == "human",
            )
            for row in rows_in(observations)
        },
    )


def require_agreement(survey, tab, table, exported=()):
    """``table`` is a predictions.csv. Return its labels, which need not be ``exported`` again."""
    rows = [row for row in rows_in(table) if row["label"]]
    truth = {row["path"]: (row["label"], row["kind"] == "given") for row in rows}
    assert on_the_page(tab) == truth
    paths = sorted(row["path"] for row in rows_in(table))
    for format, found in in_exports(survey, paths) if truth != exported else ():
        assert found == truth, format

    unsure = [row for row in rows if row["unsure"] == "true"]
    doubts = tab.get("/api/doubts").json
    flagged = {row["path"] for row in rows_in(table) if "looks like" in row["note"]}
    assert doubts["left"] == len(flagged) and {card["path"] for card in doubts["cards"]} <= flagged
    assert {row["path"] for row in unsure if row["kind"] == "given"} <= flagged
    confidence = {row["path"]: float(row["confidence"]) for row in rows}
    for card in tab.get("/api/questions").json["cards"]:
        assert dict(card["options"]).get(card["pile"]) in (None, confidence[card["path"]])

    sure = survey.folder / "exports" / "sure"
    shutil.rmtree(sure, ignore_errors=True)
    assert survey.run("export", survey.output, "-o", sure, "--link", "--unsure", "skip") == 0
    places = {(path.parent.name, path.name) for path in sure.glob("*/*")}
    assert places == {(row["label"], row["path"]) for row in rows if row not in unsure}

    file = survey.folder / "exports" / "counts.csv"
    assert survey.run("export", survey.output, "--format", "counts", "-o", file) == 0
    assert tab.get("/files/counts.csv").data == file.read_bytes()
    counts = rows_in(file.read_text("utf-8"))
    persons = [row for row in rows if row["kind"] == "given"]
    for column, own in (("photos", rows), ("labelled_by_you", persons), ("unsure", unsure)):
        found = Counter({row["label"]: int(row[column]) for row in counts})
        assert found == Counter(row["label"] for row in own)
    ends = "audited_photos", "audited_low", "audited_high"
    audited = {row["label"]: [int(row[end]) for end in ends] for row in counts if row[ends[0]]}
    assert audited == tab.get("/api/audit").json["figures"]["whole_counts"]
    return truth


@pytest.mark.parametrize("seed", range(3))
def test_the_page_the_table_the_counts_and_each_export_agree(survey, start_review, seed):
    random, paths = np.random.default_rng(seed), sorted(p.name for p in survey.photos.glob("*.png"))
    review = start_review()
    for path in review.project.start_audit(9, seed):
        review.project.label(path, path.partition("_")[0])
    for _ in range(3):
        tab = Tab(review)
        for _ in range(8):
            act(tab, paths, random)
            if random.random() < 0.3:
                review.settle()
        exported = require_agreement(survey, tab, tab.get("/files/predictions.csv").text)

        review.session.chores.stop()
        review.project.close(publish=bool(random.integers(2)))
        review = start_review()
        review.project.publish()
        published = (survey.output / "predictions.csv").read_text("utf-8")
        require_agreement(survey, Tab(review), published, exported)
