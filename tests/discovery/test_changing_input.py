"""Photos, sheets and groups.csv change between runs, in the ways that people change them."""

import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from owcd.discovery import Project, check, jobs, settings
from owcd.fileio.tables import write_csv
from owcd.photos import labels
from owcd.photos.images import has_pixels, pixel_digest, read_image


def tag(paths, keyword="seen"):
    for path in list(paths):
        tags = PngInfo()
        tags.add_itxt("XML:com.adobe.xmp", keyword)
        Image.open(path).copy().save(path, pnginfo=tags)


def kinds_of_problem(summary):
    return {problem["kind"]: problem["cases"] for problem in summary["problems"]}


def test_tags_leave_a_photo_the_same_photo(survey):
    survey.edit(badger={"name": "badger"})
    with Project.open(survey.output) as opened:
        opened.label("owl_20.png", "owl")
    survey.discover()
    before = survey.table()
    for keyword in ("seen", "seen again"):
        tag(survey.photos.glob("*.png"), keyword)
        summary = survey.discover()
        assert (summary["embedded"], summary["refitted"]) == (0, False)
        assert survey.table() == before


def test_a_photo_that_was_tagged_and_moved_keeps_its_group_without_the_model(survey):
    survey.edit(badger={"name": "badger"})
    survey.discover()
    tag(survey.photos.glob("badger_*"))
    (survey.photos / "moved").mkdir()
    for path in list(survey.photos.glob("badger_*")):
        path.rename(survey.photos / "moved" / path.name)
    (survey.output / "model.npz").unlink()
    survey.discover()
    assert survey.values("badger") == {"badger"}


def test_a_jpeg_keeps_its_digest_with_new_metadata_but_not_with_a_new_orientation(tmp_path):
    path, exif = tmp_path / "a.jpg", Image.Exif()
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 120, 3), np.uint8))
    image.save(path)
    digest = pixel_digest(read_image(path, 32), 32)
    exif[0x010E] = "a fox"
    image.save(path, exif=exif, comment="tagged")
    assert has_pixels(path, digest)
    exif[0x0112] = 6
    image.save(path, exif=exif)
    assert not has_pixels(path, digest)


def test_an_answer_follows_its_photo_and_not_its_path(survey):
    with Project.open(survey.output) as opened:
        opened.label("hare_0.png", "hare")
    (survey.photos / "hare_0.png").rename(survey.photos / "renamed.png")
    shutil.copy(survey.photos / "owl_20.png", survey.photos / "hare_0.png")
    survey.discover()
    rows = {row["path"]: (row["label"], row["kind"]) for row in survey.table()}
    assert (rows["renamed.png"], rows["hare_0.png"]) == (("hare", "given"), ("owl", "known"))


def test_the_labels_of_a_sheet_that_is_left_out_stay_until_they_are_forgotten(survey):
    more = survey.folder / "more-labels-24.csv"
    write_csv(more, ("path", "label"), [(f"badger_{at}.png", "badger") for at in range(8)])
    survey.discover("--labels", more)
    more.unlink()
    summary = survey.discover()
    assert (summary["labelled"], summary["refitted"]) == (32, False)
    assert kinds_of_problem(summary)["kept_labels"] == ["8 labels from ../more-labels-24.csv"]
    assert survey.discover("--forget-sheets")["labelled"] == 24


def test_a_sheet_that_is_given_takes_back_the_rows_that_left_it(survey):
    survey.label(fox="red fox", deer="deer")
    summary = survey.discover()
    assert summary["labelled"] == 16 and survey.values("fox") == {"red fox"}
    assert "owl" not in summary["classes"] and "kept_labels" not in kinds_of_problem(summary)


def test_a_label_that_is_a_groups_id_puts_the_photo_in_that_group(survey):
    hare, more = survey.group("hare"), survey.folder / "more.csv"
    write_csv(more, ("path", "label"), [("leaf_0.png", hare.upper()), ("hare_0.png", hare)])
    summary = survey.discover("--labels", more)
    assert summary["num_known_classes"] == 3 and summary["classes"][hare] == 31
    assert kinds_of_problem(summary)["group_labels"] == [f"{hare} (2 photos)"]
    with Project.open(survey.output) as opened:
        opened.label("leaf_1.png", hare)
        opened.name(hare, "hare")
    assert survey.summary()["classes"]["hare"] == 32


def test_a_label_that_only_looks_like_an_id_is_a_class_with_a_warning(survey):
    survey.label(fox="new-77", deer="deer", owl="owl")
    assert kinds_of_problem(survey.discover())["group_like_labels"] == ["new-77"]
    assert survey.values("fox") == {"new-77"}


@pytest.mark.parametrize("source", ["folder", "table"])
def test_export_leaves_out_a_replaced_photo_but_not_a_tagged_one(survey, capsys, source):
    words = [survey.output]
    if source == "table":
        words = [survey.folder / "july.csv", "--images", survey.photos]
        assert survey.run("predict", survey.output, survey.photos, "-o", words[0]) == 0
    shutil.copy(survey.photos / "owl_9.png", survey.photos / "fox_9.png")
    tag([survey.photos / "fox_10.png"])
    assert survey.run("export", *words, "-o", survey.folder / "sorted") == 0
    assert "since they were labelled (1): fox_9.png" in capsys.readouterr().out
    names = {path.name for path in (survey.folder / "sorted/fox").iterdir()}
    assert len(names) == 29 and "fox_10.png" in names and "fox_9.png" not in names


@pytest.mark.parametrize(
    ("module", "step"),
    [(settings, "embed_files"), (jobs.Steps, "fit")],
)
def test_export_refuses_the_tables_of_an_interrupted_run(survey, monkeypatch, capsys, module, step):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    survey.label(fox="red fox", deer="deer", owl="owl")
    with monkeypatch.context() as patch:
        patch.setattr(module, step, interrupt)
        assert survey.run(*survey.command()) == 130
    words = "export", survey.output, "-o", survey.folder / "sorted"
    assert survey.run(*words) == 1 and "was interrupted" in capsys.readouterr().err
    assert survey.run("predict", survey.output, survey.photos, "-o", survey.folder / "a.csv") == 0
    survey.discover()
    assert survey.run(*words) == 0 and (survey.folder / "sorted/red fox").is_dir()


def test_export_needs_no_table_of_a_run_that_was_cut_short_after_its_fit(survey, monkeypatch):
    survey.label(fox="red fox", deer="deer", owl="owl")
    with monkeypatch.context() as patch:
        patch.setattr(jobs.Steps, "check", Mock(side_effect=KeyboardInterrupt))
        assert survey.run(*survey.command()) == 130
    assert survey.values("fox") == {"fox"}
    assert survey.run("export", survey.output, "-o", survey.folder / "sorted") == 0
    assert len(list((survey.folder / "sorted/red fox").iterdir())) == 30


def test_a_refused_run_leaves_the_earlier_results_usable(survey):
    assert survey.run(*survey.command("--encoder", survey.folder / "typo.safetensors")) == 1
    assert survey.run("export", survey.output, "-o", survey.folder / "sorted") == 0


def save_as(survey, name, encoding):
    path = survey.output / "groups.csv"
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    text = path.read_text("utf-8-sig").replace("new-01,,", f"new-01,{name},")
    path.write_bytes(text.encode(encoding))


@pytest.mark.parametrize(("name", "encoding"), [("барсук", "cp1251"), ("狗獾", "gbk")])
def test_the_encoding_applies_to_groups_csv(survey, name, encoding):
    save_as(survey, name, encoding)
    table = survey.folder / "july.csv"
    words = survey.output, survey.photos, "-o", table, "--encoding", encoding
    assert survey.run("predict", *words) == 0
    survey.discover("--encoding", encoding)
    assert survey.values("badger") == survey.values("badger", table=table) == {name}
    survey.discover("--encoding", encoding)
    assert survey.values("badger") == {name}


def test_names_in_a_regional_encoding_are_refused_and_kept(survey, capsys):
    save_as(survey, "барсук", "cp1251")
    saved = (survey.output / "groups.csv").read_bytes()
    assert survey.run(*survey.command()) == 1
    assert "--encoding" in capsys.readouterr().err
    assert (survey.output / "groups.csv").read_bytes() == saved


def test_names_read_in_the_wrong_encoding_can_be_read_again(survey, capsys):
    save_as(survey, "kőrigó", "cp1250")  # which passes for Western text
    survey.discover()
    assert "read as Windows-1252" in capsys.readouterr().out
    [copy] = survey.output.glob("groups-*.csv")
    survey.discover("--groups", copy, "--encoding", "cp1250")
    assert survey.values("badger") == {"kőrigó"}


@pytest.mark.parametrize("command", ["check", "discover"])
def test_too_many_photos_are_refused_before_any_is_opened(survey, monkeypatch, capsys, command):
    monkeypatch.setattr(check, "MAX_PHOTOS", 180)
    monkeypatch.setattr(labels, "survey", lambda *scanned: pytest.fail("too late"))
    output = ("-o", survey.output) if command == "discover" else ()
    assert survey.run(command, survey.photos, *output) == 1
    assert "over 180 photos" in capsys.readouterr().err
