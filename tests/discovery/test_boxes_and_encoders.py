"""Boxes, the choice of an encoder and guessed names, from the command to the files."""

import io
import json

import numpy as np
import pytest
import torch
from PIL import Image

from owcd.discovery import Project, jobs
from owcd.discovery.fit import guesses
from owcd.encoders import choice, collections, embed_files, network
from owcd.errors import OwcdError
from owcd.fileio.tables import write_csv
from owcd.photos.name_lists import read_names
from tests.discovery.conftest import SIDE, Survey, use_stand_in_as_default

LEFT, RIGHT = "0.0000 0.0000 0.5000 1.0000", "0.5000 0.0000 0.5000 1.0000"


@pytest.fixture
def traps(survey):
    """Each of the survey's pictures is now the left half of a photo."""
    traps, images = Survey(survey.folder / "traps"), []
    traps.photos.mkdir(parents=True)
    traps.label(fox="fox", deer="deer", owl="owl")

    def add(name, left, right=None, categories="1"):
        photo = Image.new("RGB", (2 * SIDE, SIDE), "grey")
        for place, source in enumerate(filter(None, (left, right))):
            photo.paste(Image.open(survey.photos / source), (place * SIDE, 0))
        photo.save(traps.photos / name)
        boxes = [
            dict(category=each, conf=0.8, bbox=[at / 2, 0, 0.5, 1])
            for at, each in enumerate(categories)
        ]
        images.append({"file": name, "detections": boxes})

    for kind in ("fox", "deer", "owl", "badger"):
        for number in range(1, 24):
            add(f"{kind}_{number}.png", f"{kind}_{number}.png")
    add("fox_0.png", "fox_0.png", "deer_0.png", categories="11")
    add("walker.png", "owl_0.png", "leaf_0.png", categories="12")
    add("wind.png", "leaf_1.png", categories="")
    Image.new("RGB", (8, 4)).save(traps.photos / "late.png")
    traps.boxes = traps.folder / "md.json"
    traps.boxes.write_text(json.dumps({"images": images}))
    traps.discover("--boxes", traps.boxes, "--classes", 4)
    return traps


def odd_rows(rows):
    return [
        (row["path"], row["box"], row["label"], row["kind"])
        for row in rows
        if row["path"] in ("fox_0.png", "walker.png", "wind.png", "late.png")
    ]


ODD_ROWS = [
    ("fox_0.png", LEFT, "fox", "known"),
    ("fox_0.png", RIGHT, "deer", "known"),
    ("late.png", "", "", "unlisted"),
    ("walker.png", LEFT, "owl", "known"),
    ("walker.png", RIGHT, "person", "person"),
    ("wind.png", "", "empty", "empty"),
]


def test_boxes_reach_the_table_a_rerun_predict_and_the_export(traps, capsys):
    assert odd_rows(traps.table()) == ODD_ROWS
    counts = dict(photos=96, sorted=95, person=1, vehicle=0, empty=1, unlisted=1)
    again = traps.discover("--classes", 4)
    assert (again["boxes"], again["embedded"], again["refitted"]) == (counts, 0, False)

    predict = "predict", traps.output, traps.photos, "-o", traps.output / "more.csv"
    assert traps.run(*predict) != 0 and "learned from boxes" in capsys.readouterr().err
    assert traps.run(*predict, "--boxes", traps.boxes) == 0
    assert odd_rows(traps.table("more.csv")) == ODD_ROWS

    assert traps.run("export", traps.output, "-o", traps.folder / "sorted") == 0
    for place in ("fox/fox_0", "deer/fox_0", "owl/walker", "person/walker", "empty/wind"):
        original = traps.photos / f"{place.split('/')[1]}.png"
        assert (traps.folder / f"sorted/{place}.png").read_bytes() == original.read_bytes()

    traps.discover("--no-boxes")
    assert "box" not in traps.table()[0] and len(traps.table()) == 96


def test_one_box_of_several_takes_a_label_that_a_sheet_brings_back(traps):
    with Project.open(traps.output) as project:
        with pytest.raises(OwcdError, match="several boxes"):
            project.label("fox_0.png", "lynx")
        project.label([f"fox_0.png#box={RIGHT}", "badger_1.png"], "lynx")
        assert project.labels()["wind.png"] == "empty"
        assert b"untimed,boxes" in project.review.download("counts.csv", batch=None)
        traps.sheet.write_bytes(project.review.download("labels.csv", batch=None))
        _, photo = project.table.catalogue.key_of(f"fox_0.png#box={RIGHT}")
        picture = project.review.picture(photo, "large")
        assert Image.open(io.BytesIO(picture)).size == (2 * SIDE, SIDE)
    traps.output = traps.folder / "second"
    traps.discover("--boxes", traps.boxes)
    lynxes = [
        (row["path"], row["box"])
        for row in traps.table()
        if (row["label"], row["kind"]) == ("lynx", "given")
    ]
    assert lynxes == [("badger_1.png", LEFT), ("fox_0.png", RIGHT)]


def test_a_typed_label_overrules_the_detector_and_stays_with_its_picture(traps):
    typed = dict(empty="Fox", person="deer", unlisted="lynx")
    rows = [{**row, "label": typed.get(row["kind"], row["label"])} for row in traps.table()]
    write_csv(traps.output / "predictions.csv", [*rows[0]], [[*row.values()] for row in rows])

    assert traps.run("export", traps.output, "-o", traps.folder / "sorted") == 0
    for place in ("fox/wind", "deer/walker", "lynx/late"):
        assert (traps.folder / f"sorted/{place}.png").exists()
    for format in ("counts", "coco", "megadetector"):
        assert (
            traps.run("export", traps.output, "--format", format, "-o", traps.folder / format) == 0
        )

    (traps.photos / "late.png").rename(traps.photos / "later.png")
    traps.discover("--classes", 4)
    assert odd_rows(traps.table())[-2:] == [
        ("walker.png", RIGHT, "deer", "given"),
        ("wind.png", "", "fox", "given"),
    ]
    assert not list(traps.output.glob("predictions-*"))
    with Project.open(traps.output) as project:
        assert project.labels()["later.png"] == "lynx"
        assert b"wind.png,fox,\r\n" in project.review.download("labels.csv", batch=None)
        project.rename("fox", "vixen")
        assert project.labels()["wind.png"] == "vixen"
        assert project.undo() and project.undo()
        assert project.labels()["wind.png"] == "empty"


def test_the_report_of_boxes_outlines_the_box_in_its_photo(traps, browser):
    browser.get((traps.output / "report.html").as_uri())
    assert browser.find_element("id", "headline").text.startswith("95 boxes")
    browser.find_element("css selector", "button.photo").click()
    browser.implicitly_wait(5)
    assert "width: 50%" in browser.find_element(
        "css selector", "#viewer-box:not([hidden])"
    ).get_attribute("style")


def test_a_new_folder_sees_the_whole_frame_and_an_old_one_keeps_its_settings(survey):
    assert (survey.summary()["frame"], survey.summary()["precision"]) == ("whole", "float32")
    assert survey.discover("--frame", "centre", "--precision", "float16")["embedded"] == 180
    again = survey.discover()
    assert (again["frame"], again["precision"], again["embedded"]) == ("centre", "float16", 0)


@pytest.fixture
def candidates(survey, monkeypatch):
    """The first encoder sees one pixel, and the second all of them."""
    files = [survey.folder / name for name in ("dim.bin", "sharp.bin")]
    for file in files:
        file.write_text(file.name)

    def load(path, image_size, source):
        width = 2 if path.name == "dim.bin" else None
        return network.Network(
            lambda images: images.flatten(1)[:, :width] / 255, (SIDE, SIDE), torch.device("cpu")
        )

    names = [str(file.resolve()) for file in files]
    monkeypatch.setattr(network, "load_network", load)
    monkeypatch.setattr(choice, "CANDIDATES", tuple(names))
    monkeypatch.setattr(choice, "DEFAULT_ENCODER", names[1])
    monkeypatch.setattr(choice, "SIGLIP", names[0])
    monkeypatch.setattr("owcd.encoders.names.has_vnni", lambda: False)
    return names


def test_the_plain_command_chooses_and_looks_again_when_answers_have_come(
    survey, candidates, monkeypatch, capsys
):
    def discover():
        survey.output = survey.folder / "plain"
        assert survey.run("discover", survey.photos, "-o", survey.output) == 0
        return survey.summary(), capsys.readouterr().out

    monkeypatch.setattr(choice, "MOST_LIKENESS", 2)  # so that the photos speak for the dim one
    summary, said = discover()
    assert summary["encoder"] == candidates[0] and "many kinds of thing" in said
    assert "The encoder is" not in discover()[1]
    with Project.open(survey.output) as project:
        group = project.split(["leaf_1.png"])
        project.name(group, "leaf")
        for kind in ("fox", "deer", "owl", "hare"):
            project.label([f"{kind}_{number}.png" for number in range(8)], kind)
    summary, said = discover()
    assert summary["encoder"] == candidates[1] and "Your labels speak clearly" in said
    assert f"It takes the place of {candidates[0]}" in said
    assert summary["encoder_choice"]["scores"][candidates[1]]["accuracy"] == 100
    assert summary["labelled"] == 33 and "leaf" in survey.values("leaf")
    assert discover()[0]["embedded"] == 0


def test_offline_the_encoder_that_is_there_serves(survey, monkeypatch, capsys):
    use_stand_in_as_default(monkeypatch, survey.folder)
    assert survey.run("discover", survey.photos, "-o", survey.folder / "plain") == 0
    said = capsys.readouterr().out
    assert "Downloading the encoder siglip-base, once: 813 MB." in said
    assert "The encoder is dinov2-small, since no other" in said


@pytest.mark.parametrize(("shared", "encoder"), [(1, "siglip-base"), (3, "dinov2-small")])
def test_without_clear_labels_the_likeness_of_the_photos_decides(shared, encoder):
    random = np.random.default_rng(0)
    features = shared + random.normal(size=(60, 400))  # their cosines are shared² / (shared² + 1)
    both = dict.fromkeys(choice.CANDIDATES, features)
    selection = choice.choose_by_features(both, list("ab" * 30), anywhere=features)
    assert selection.encoder == encoder
    assert f"likeness {shared**2 / (shared**2 + 1):.2f}" in selection.reason


def test_the_sample_is_even_and_has_one_photo_of_a_burst():
    labels = ["a"] * 900 + ["b"] * 300 + ["c"] * 12 + ["rare"] * 2 + [""] * 500
    groups = [str(row // 3 if labels[row] == "c" else -row - 1) for row in range(len(labels))]
    drawn = [labels[row] for row in choice.draw_sample(labels, groups)]
    assert [drawn.count(name) for name in ("a", "b", "c", "rare", "")] == [198, 198, 4, 0, 0]


@pytest.fixture
def describable(survey, monkeypatch):
    """A text tower that knows each kind of picture, and takes any other word for a hare."""
    monkeypatch.setattr(guesses, "SIGLIP", str(survey.encoder))
    monkeypatch.setattr(jobs, "text_encoder_file", lambda: None)

    def embed_texts(texts):
        files = [survey.photos / f"{text}_0.png" for text in texts]
        files = [file if file.exists() else survey.photos / "hare_1.png" for file in files]
        return embed_files(files, survey.encoder).features

    monkeypatch.setattr("owcd.encoders.text.embed_texts", embed_texts)
    (survey.folder / "names.txt").write_text("fox\ndeer\nowl\nbadger\nleaf\n")
    return survey.folder / "names.txt"


def test_guesses_are_checked_and_shown_but_not_applied(survey, describable, browser, capsys):
    found, badgers = survey.discover("--names", describable)["name_guesses"], survey.group("badger")
    assert found["groups"][badgers] == [["badger", 1]] and found["right"] == 3
    assert f"{badgers} may be: badger" in capsys.readouterr().out
    assert survey.values("badger") == {badgers}
    assert survey.discover()["name_guesses"] == found

    browser.get((survey.output / "report.html").as_uri())
    card = browser.find_element("css selector", f"[data-group='{badgers}']")
    field = card.find_element("css selector", "input[type=text]")
    assert field.get_attribute("value") == ""
    card.find_element("css selector", ".guesses button").click()
    assert field.get_attribute("value") == "badger"


def test_guesses_that_fail_on_the_known_classes_are_withheld(survey, describable):
    survey.label(fox="deer", deer="owl", owl="fox")
    found = survey.discover("--names", describable)["name_guesses"]
    assert found["groups"] == {} and "0 of 3 rightly, so none is offered" in found["verdict"]


def test_a_guess_has_its_softmax_share():
    ranking = guesses.rank_names(np.ones(1), np.array([[0.10], [0.11], [0.0]]), "abc")
    assert ranking == [("b", round(1 / (1 + np.exp(-1.17)), 2)), ("a", 0.24)]


@pytest.mark.parametrize(
    "content",
    [
        b"red fox\nroe deer\n",
        b"\xef\xbb\xbfSpecies\r\n red  fox\r\n\r\nroe deer\r\nRed Fox",
        b"red fox, roe deer",
        b'"red fox";;\n"roe deer";;\n',
        "red fox\nroe deer".encode("utf-16"),
    ],
)
def test_a_list_of_names_reads_alike_however_it_was_saved(content, tmp_path):
    (tmp_path / "names.txt").write_bytes(content)
    assert read_names(tmp_path / "names.txt") == ["red fox", "roe deer"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not 0"),
        ("1,fox\n2,owl", "several columns"),
        ("\n".join(map(str, range(1001))), "not 1,001"),
    ],
    ids=["empty", "table", "long"],
)
def test_an_unusable_list_of_names_is_refused(text, message, tmp_path):
    (tmp_path / "names.txt").write_text(text)
    with pytest.raises(OwcdError, match=message):
        read_names(tmp_path / "names.txt")


def test_embed_chooses_by_the_names_of_the_class_folders(tmp_path, monkeypatch):
    for name in ("fox", "owl", "unlabelled"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (SIDE, SIDE)).save(tmp_path / name / "a.png")
    monkeypatch.setattr(collections, "choose_encoder", lambda files, labels, groups: labels)
    found = collections.open_collection(str(tmp_path), None, None, unlabelled="unlabelled")
    assert found.choose_encoder() == ["fox", "owl", ""]
