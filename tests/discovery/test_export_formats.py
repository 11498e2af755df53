"""Each export is read by its format's own reader, where one installs, and by owcd."""

import codecs
import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from pycocotools.coco import COCO

from owcd.discovery import Project
from owcd.discovery.export.taxa import Taxa
from owcd.fileio.tables import unescape_cell, write_csv
from owcd.photos.boxes import BoxOptions
from owcd.photos.labels import read_photo_set
from tests.discovery import test_boxes_and_encoders
from tests.photos import test_label_formats as formats

traps = test_boxes_and_encoders.traps
ODD_NAME = '=1+1 <b>&"é|a/b'


def export(survey, format, name, *options, status=0):
    words = ["export", survey.output, "--format", format, "-o", survey.folder / name, *options]
    assert survey.run(*words) == status
    return survey.folder / name


def rows_of(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=separator))


def given_labels(survey):
    return {row["path"]: row["label"] for row in survey.table() if row["kind"] == "given"}


@pytest.fixture
def named(survey):
    with Project.open(survey.output) as project:
        project.label(["badger_0.png"], ODD_NAME)
    return survey


@pytest.fixture
def timed(survey):
    """Photo n of each kind is at site n % 2, and is taken 10 n minutes after 22:00."""
    rows = []
    for path in sorted(survey.photos.glob("*.png")):
        kind, number = path.stem.split("_")
        day, minutes = divmod(22 * 60 + 10 * int(number), 24 * 60)
        time = f"2026-05-0{1 + day} {minutes // 60}:{minutes % 60:02}"
        label = kind if kind in ("fox", "deer", "owl") and int(number) < 8 else ""
        rows.append([path.name, label, "ab"[int(number) % 2], time, "wet" if label else "dry"])
    write_csv(survey.sheet, ["file", "species", "site", "DateTime", "Ground"], rows)
    survey.discover("--classes", 6)
    return survey


def test_counts_of_photos_and_events(timed, capsys):
    def foxes(*options):
        rows = rows_of(export(timed, "counts", "counts.csv", *options))
        return [tuple(row.values()) for row in rows if row["label"] == "fox"]

    assert foxes() == [("fox", "30", "2", "8", "22", "0", "0", "0.47", "425.53")]
    assert foxes("--gap", 19)[0][1:3] == ("30", "30")
    assert [row[:4] for row in foxes("--by", "site")] == [(site, "fox", "15", "1") for site in "ab"]
    # The two events last over midnight.
    by_date = [("2026-05-01", "fox", "12", "2"), ("2026-05-02", "fox", "18", "0")]
    assert [row[:4] for row in foxes("--by", "date")] == by_date
    by_ground = [(".", "dry", "fox", "22", "2"), (".", "wet", "fox", "8", "2")]
    assert [row[:5] for row in foxes("--by", "folder", "--by", "ground")] == by_ground
    export(timed, "counts", "counts.csv", "--by", "grund", status=1)
    assert "Ground" in capsys.readouterr().err


def test_counts_carry_the_audits_intervals(timed):
    def answer(project, paths):  # by which the first ten badgers are foxes
        for path in paths:
            kind, number = path[:-4].split("_")
            project.label([path], "fox" if kind == "badger" and int(number) < 10 else kind)

    def audited(*options):
        rows = rows_of(export(timed, "counts", "counts.csv", *options))
        ends = ("audited_photos", "audited_low", "audited_high")
        return [[int(row[end]) for end in ends] for row in rows if row["label"] == "fox"]

    with Project.open(timed.output) as project:
        answer(project, project.start_audit(60))
        expected = project.quality()["counts"]["fox"]
    assert audited() == [[round(end) for end in expected]]
    assert all(low <= 20 <= high and low < high for _, low, high in audited("--by", "site"))
    with Project.open(timed.output) as project:
        answer(project, project.extend_audit(1000))
    assert audited("--by", "site") == [[20, 20, 20]] * 2


def test_coco_marks_who_labelled_and_reads_back(named):
    path = export(named, "coco", "coco.json")
    coco = COCO(path)
    found = {
        coco.imgs[each["image_id"]]["file_name"]: (
            coco.cats[each["category_id"]]["name"],
            "score" in each,
        )
        for each in coco.loadAnns(coco.getAnnIds(iscrowd=False))
    }
    assert found == {
        row["path"]: (row["label"], row["kind"] != "given") for row in named.table() if row["label"]
    }
    assert read_photo_set(named.photos, path).labels == given_labels(named)


def test_megadetector_marks_who_labelled_and_reads_back(named):
    path = export(named, "megadetector", "md.json")
    content = json.loads(path.read_text())
    images = {each["file"]: each for each in content["images"]}
    assert images["empty.jpg"] == {"file": "empty.jpg", "failure": "the file is empty"}
    [guess] = [float(row["confidence"]) for row in named.table() if row["path"] == "fox_20.png"]
    assert guess < 1
    for file, expected in {"badger_0.png": (ODD_NAME, 1), "fox_20.png": ("fox", guess)}.items():
        [[number, confidence]] = images[file]["detections"][0]["classifications"]
        assert (content["classification_categories"][number], confidence) == expected
    assert read_photo_set(named.photos, path).labels == given_labels(named)


@pytest.mark.parametrize("format", ["coco", "megadetector"])
def test_boxes_and_their_labels_read_back(traps, format):
    before = read_photo_set(traps.photos, traps.sheet, boxes=BoxOptions(traps.boxes))
    path = export(traps, format, "out.json")
    after = read_photo_set(traps.photos, path, boxes=BoxOptions(path))
    assert (after.paths, after.labels) == (before.paths, before.labels)
    assert {each.kind for each in after.boxes.aside.values()} >= {"person", "empty"}
    rows = {row["label"]: row for row in rows_of(export(traps, "counts", "counts.csv"))}
    assert [rows[label]["boxes"] for label in ("fox", "person", "empty")] == ["24", "1", "0"]


def keywords(path):
    return [each.text for each in ElementTree.parse(path).iterfind(".//{*}li")]


def test_sidecars_hold_the_names_as_text(named):
    folder = export(named, "xmp", "sidecars")
    assert keywords(folder / "fox_20.png.xmp") == [
        "fox",
        "Labelled by a model|fox",
        "Labelled by a model/fox",
    ]
    name, lightroom, digikam = keywords(folder / "badger_0.png.xmp")
    assert name == ODD_NAME and lightroom.count("|") == digikam.count("/") == 1
    if shutil.which("exiftool"):
        words = ["exiftool", "-json", "-validate", "-subject", folder / "badger_0.png.xmp"]
        [read] = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
        assert (read["Validate"], read["Subject"]) == ("OK", ODD_NAME)


def test_no_photo_and_no_one_elses_sidecar_is_changed(survey, capsys):
    (survey.photos / "fox_20.png.xmp").write_text("digiKam's")
    (survey.photos / "fox_21.XMP").write_text("Lightroom's")
    before = {path: path.read_bytes() for path in survey.photos.iterdir()}
    export(survey, "xmp", "photos")
    assert "fox_20.png; fox_21.png" in capsys.readouterr().out
    edited = survey.photos / "fox_22.png.xmp"
    edited.write_bytes(edited.read_bytes().replace(b">fox<", b">vixen<"))
    before[edited] = edited.read_bytes()
    with Project.open(survey.output) as project:
        project.label(["fox_22.png", "fox_23.png"], "owl")
    export(survey, "xmp", "photos")
    assert all(path.read_bytes() == content for path, content in before.items())
    assert keywords(survey.photos / "fox_23.png.xmp")[1] == "Labelled by a person|owl"


@pytest.mark.parametrize("format", ["counts", "coco", "megadetector"])
def test_only_an_earlier_export_is_replaced(survey, format, capsys):
    for name in ("labels.csv", "out/predictions.csv", "photos/fox_0.png", "photos"):
        export(survey, format, name, status=1)
        assert "Choose another name" in capsys.readouterr().err
    for _ in range(2):
        export(survey, format, "own")


def with_source(survey, write):
    """The file has a person's fox, a person's owl that is now overruled, and two predictions."""
    files = ["fox_0.png", "deer_0.png", "deer_20.png", "hare_0.png"]
    source = write(
        survey.folder, [("fox", True), ("owl", True), ("cat", False), ("", False)], files
    )
    with Project.open(survey.output) as project:
        project.label(["deer_0.png"], ODD_NAME)
    return source, {"fox_0.png": "fox", "deer_0.png": ODD_NAME}


def test_a_camtrap_dp_gains_observations(survey):
    source, expected = with_source(survey, formats.camtrap_dp)
    export(survey, "camtrap-dp", "package", status=1)
    folder = export(survey, "camtrap-dp", "package", "--labels", source)
    assert read_photo_set(survey.photos, folder).labels == expected
    assert (folder / "media.csv").read_bytes() == (survey.folder / "media.csv").read_bytes()
    fields = (
        "mediaID",
        "observationType",
        "scientificName",
        "classificationMethod",
        "observationTags",
    )
    rows = rows_of(folder / "observations.csv")
    assert [tuple(row[field].removesuffix("unsure") for field in fields) for row in rows] == [
        ("m0", "animal", "fox", "human", ""),
        ("m2", "animal", "cat", "machine", ""),
        ("m3", "unclassified", "NA", "", ""),
        ("m1", "animal", f"'{ODD_NAME}", "human", ""),
        ("m2", "animal", "deer", "machine", ""),
        ("m3", "unknown", "", "machine", f"group:{survey.group('hare')}"),
    ]


def test_an_ecotaxa_table_is_filled_in(survey):
    source, expected = with_source(survey, formats.ecotaxa)
    survey.discover("--labels", source)
    path = export(survey, "ecotaxa", "ecotaxa_new.tsv")
    assert read_photo_set(survey.photos, path).labels == expected
    types, *rows = rows_of(path, "\t")
    assert types["object_depth_min"] == "[f]" and "object_annotation_category_id" not in types
    assert {row["object_depth_min"] for row in rows} == {"-2.5"}
    assert [
        (unescape_cell(row["object_annotation_category"]), row["object_annotation_status"])
        for row in rows
    ] == [
        ("fox", "validated"),
        (ODD_NAME, "validated"),
        ("deer", "predicted"),
        ("", "dubious"),
    ]
    assert rows[-1]["object_owcd_label"] == survey.group("hare")


def test_the_users_own_cells_go_back_to_ecotaxa_as_they_came(survey):
    rows = [
        [
            "objid",
            "img_file_name",
            "object_id",
            "sample_note",
            "object_annotation_category",
            "object_annotation_status",
        ],
        ["1", "fox_0.png", "same", "+1.5", "fox", "validated"],
        ["2", "deer_20.png", "same", "Étoile", "elk", "dubious"],
        ["3", "owl_20.png", "same", "'=NA", "", ""],
    ]
    source = formats.table(survey.folder / "ecotaxa_a.tsv", rows, "\t")
    path = export(survey, "ecotaxa", "ecotaxa_new.tsv", "--labels", source)
    rows[3][4:] = "owl", "predicted"
    assert [[*row.values()][:6] for row in rows_of(path, "\t")[1:]] == rows[1:]
    assert path.read_bytes().startswith(codecs.BOM_UTF8)


@pytest.mark.parametrize(
    ("label", "taxon"),
    [
        ("Nothing", ("blank", "")),
        ("new-03", ("unknown", "")),
        ("unidentified", ("unknown", "")),
        ("people", ("human", "")),
        ("badger", ("animal", "Meles meles")),
    ],
)
def test_only_a_taxon_gets_a_scientific_name(label, taxon):
    listed = [{"scientificName": "Meles meles", "vernacularNames": {"eng": "Badger"}}]
    assert Taxa(listed).of(label) == taxon


def test_a_photo_with_two_species_counts_for_both(survey):
    with survey.sheet.open("a") as stream:
        stream.write("hare_0.png,fox\nhare_0.png,owl\n")
    survey.discover()
    counts = {row["label"]: row["photos"] for row in rows_of(export(survey, "counts", "a.csv"))}
    assert [counts[name] for name in ("fox", "owl", survey.group("hare"))] == ["31", "31", "29"]


def test_a_table_of_predictions_is_exported_too(survey):
    table = survey.folder / "new.csv"
    assert survey.run("predict", survey.output, survey.photos, "-o", table) == 0
    words = [
        "export",
        table,
        "--images",
        survey.photos,
        "--format",
        "counts",
        "-o",
        survey.folder / "n.csv",
    ]
    assert survey.run(*words) == 0
    [foxes] = [row for row in rows_of(survey.folder / "n.csv") if row["label"] == "fox"]
    assert (foxes["photos"], foxes["events"], foxes["untimed"]) == ("30", "30", "30")
