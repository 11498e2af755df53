import shutil
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owcd.discovery.export.folders import safe_name
from owcd.fileio.tables import write_csv


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.png"))


def test_predict_uses_the_names_and_flags_strangers(survey):
    survey.edit(badger={"name": "badger"})
    for kind in ("fox", "badger", "boar"):
        survey.add(kind, 10, "july")
    (survey.photos / "july/cut.jpg").write_bytes(b"\xff\xd8\xff")
    table = survey.output / "july.csv"
    assert survey.run("predict", survey.output, survey.photos / "july", "-o", table) == 0
    assert survey.values("fox", table=table) == {"fox"}
    assert survey.values("badger", table=table) == {"badger"}
    assert survey.values("boar", "note", table) == {"fits no class"}
    assert 10 + 1 <= sum(row["unsure"] == "true" for row in survey.table(table)) <= 13
    assert [row["path"] for row in survey.table(table) if row["kind"] == "unreadable"] == [
        "cut.jpg"
    ]


def test_predict_refuses_another_encoder_and_spares_the_sheet(survey, capsys):
    other, words = survey.folder / "other.bin", ("predict", survey.output, survey.photos)
    other.write_text("other weights")
    assert survey.run(*words, "-o", survey.folder / "new.csv", "--encoder", other) == 1
    assert "is not the one" in capsys.readouterr().err
    assert survey.run(*words, "-o", survey.sheet) == 1
    assert "holds no predictions" in capsys.readouterr().err


@pytest.mark.parametrize("link", [False, True])
def test_export_sorts_the_photos_and_resumes(survey, link):
    survey.edit(leaf={"discard": "yes"})
    target = survey.photos / "sorted"
    words = "export", survey.output, "-o", target, *["--link"] * link
    assert survey.run(*words) == 0  # with the edit, which no run has taken up yet
    survey.discover()
    shutil.rmtree(target / "fox")
    shutil.copy(survey.photos / "owl_0.png", target / "owl/.owl_0.png.1.partial")
    assert survey.run(*words) == 0
    expected = [f"{row['label']}/{row['path']}" for row in survey.table() if row["label"]]
    assert files_in(target) == sorted(expected) and len(expected) == 156
    copy = target / "fox/fox_3.png"
    assert copy.is_symlink() == link
    assert copy.read_bytes() == (survey.photos / "fox_3.png").read_bytes()
    assert survey.discover()["images"] == 180


def test_names_cannot_steer_an_export(survey):
    survey.add("fox", 1, "june")
    shutil.copy(survey.photos / "owl_0.png", survey.folder / "private.png")
    rows = [
        ("fox_0.png", "../up", "false"),
        ("june/fox_0.png", "../up", "false"),
        ("fox_1.png", "a/b", "false"),
        ("fox_2.png", "A_b", "true"),
        ("fox_3.png", "..", "false"),
        ("fox_4.png", "nul", "false"),
        ("../private.png", "owl", "false"),
    ]
    table, target = survey.folder / "edited.csv", survey.folder / "sorted"
    write_csv(table, ("path", "label", "unsure"), rows)
    words = table, "--images", survey.photos, "-o", target, "--unsure", "apart"
    assert survey.run("export", *words) == 0
    assert files_in(target) == [
        "A_b/unsure/fox_2.png",
        "_._up/fox_0.png",
        "_._up/june_fox_0.png",
        "__/fox_3.png",
        "_nul/fox_4.png",
        "a_b (2)/fox_1.png",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names")
def test_odd_file_names_go_through_the_whole_loop(survey):
    names = ["=1+1.png", " lead.png", 'a,"b";c.png', "two\nlines.png", "caf\udce9.png", "a\\b.png"]
    for number, name in enumerate(names):
        (survey.photos / f"hare_{number}.png").rename(survey.photos / name)
    assert survey.discover()["images"] == 180
    assert survey.run("export", survey.output, "-o", survey.folder / "sorted") == 0
    assert len(files_in(survey.folder / "sorted" / survey.group("hare"))) == 30


def test_export_does_not_mix_with_an_earlier_one(survey, capsys):
    words = "export", survey.output, "-o", survey.folder / "sorted"
    assert survey.run(*words) == 0
    survey.edit(hare={"name": "hare"})
    survey.discover()
    assert survey.run(*words) == 1
    assert "does not belong in this export" in capsys.readouterr().err


@settings(max_examples=100, derandomize=True)
@given(st.text() | st.text("./\\ :字", max_size=300))
def test_a_safe_name_is_one_visible_file_name(text):
    name = safe_name(text)
    assert 0 < len(name.encode()) <= 250
    assert not set(name) & set("/\\:\0") and name[0] != "." and name[-1] not in ". "
