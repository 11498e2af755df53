import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from owcd.discovery import jobs, settings
from owcd.fileio.tables import write_csv


def test_a_first_run_finds_the_classes(survey):
    rows, summary = survey.table(), survey.summary()
    assert [row["path"] for row in rows] == sorted(path.name for path in survey.photos.iterdir())
    assert survey.values("fox") == {"fox"} and survey.values("fox", "kind") == {"given", "known"}
    assert survey.values("badger") == {"new-01"} and survey.values("leaf") == {"new-03"}
    assert survey.values("hare", "kind") == {"new"}
    assert [(row["path"], row["note"]) for row in rows if row["kind"] == "unreadable"] == [
        ("empty.jpg", "the file is empty")
    ]
    assert (summary["images"], summary["labelled"], summary["num_new_classes"]) == (180, 24, 3)
    assert summary["trust"]["held_out"]["accuracy"] == 100
    assert summary["trust"]["hidden_classes"]["accuracy"] > 60


def test_a_rerun_embeds_and_changes_nothing(survey):
    before = survey.table(), survey.table("groups.csv")
    summary = survey.discover()
    assert (summary["embedded"], summary["refitted"]) == (0, False)
    assert (survey.table(), survey.table("groups.csv")) == before


def test_check_needs_no_torch(survey):
    script = (
        "import sys; from owcd.cli.main import main; main(sys.argv[1:]); "
        "assert not {'torch', 'mmpretrain', 'sklearn'} & set(sys.modules)"
    )
    words = "check", survey.photos, "--labels", survey.sheet, "--json"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, check=True)
    found = json.loads(done.stdout)
    assert (found["images"], found["labelled"]) == (180, 24)
    assert found["classes"] == {"deer": 8, "fox": 8, "owl": 8}
    assert [problem["kind"] for problem in found["problems"]] == ["unreadable"]


def test_no_labels_a_given_count_and_output_among_the_photos(survey):
    survey.output = survey.photos / "results"
    words = survey.photos, "-o", survey.output, "--classes", 6, "--encoder", survey.encoder
    assert survey.run("discover", *words) == 0
    assert sorted(survey.summary()["classes"].values()) == [24, 30, 30, 30, 30, 36]
    assert survey.summary()["trust"] is None


@pytest.mark.parametrize("labelled", [0, 1, 2])
def test_two_photos_are_enough(survey, labelled):
    shutil.rmtree(survey.photos)
    shutil.rmtree(survey.output)
    survey.add("fox", 2)
    write_csv(survey.sheet, ("file", "label"), [(f"fox_{at}.png", "fox") for at in range(labelled)])
    sheet = ("--labels", survey.sheet) if labelled else ()
    words = survey.photos, *sheet, "-o", survey.output, "--encoder", survey.encoder
    assert survey.run("discover", *words) == 0
    assert (len(survey.table()), survey.summary()["labelled"]) == (2, labelled)


def test_another_method_can_be_saved_and_predicts(survey):
    assert survey.discover("--method", "kmeans", "--classes", 6)["method"] == "kmeans"
    table = survey.output / "again.csv"
    assert survey.run("predict", survey.output, survey.photos, "-o", table) == 0
    assert survey.values("hare", table=table) == {survey.group("hare")}


def test_a_wrong_label_is_kept_and_flagged(survey):
    survey.sheet.write_text(survey.sheet.read_text().replace("fox_0.png,fox", "fox_0.png,owl"))
    expected = {"path": "fox_0.png", "label": "owl", "note": "looks like fox"}
    assert survey.discover()["suspect_labels"] == [expected]


def test_names_merges_and_discards_apply_and_can_be_undone(survey):
    before = survey.table()
    merge = {"merge_into": survey.group("badger")}
    survey.edit(badger={"name": "=Dachs"}, hare=merge, leaf={"discard": "x"})
    summary = survey.discover()
    assert survey.values("badger") == survey.values("hare") == {"=Dachs"}
    assert survey.values("leaf") == {""}
    assert (summary["num_classes"], summary["discarded"], summary["refitted"]) == (4, 24, False)
    assert ",=Dachs" not in (survey.output / "predictions.csv").read_text()

    survey.edit(badger={"name": ""}, hare={"merge_into": ""}, leaf={"discard": ""})
    survey.discover()
    assert survey.table() == before


def test_a_group_named_as_a_known_class_joins_it(survey):
    survey.edit(hare={"name": "Deer "})
    assert survey.discover()["classes"]["deer"] == 60
    assert survey.values("hare", "kind") == {"known"}


def test_ids_and_names_outlast_new_moved_and_removed_photos(survey):
    hare, leaf = survey.group("hare"), survey.group("leaf")
    survey.edit(badger={"name": "badger"})
    (survey.photos / "moved").mkdir()
    for path in survey.photos.glob("hare_*"):
        path.rename(survey.photos / "moved" / path.name)
    for path in survey.photos.glob("badger_1*"):
        path.unlink()
    for kind, count in dict(badger=10, leaf=20, boar=50).items():
        survey.add(kind, count, "june")
    assert survey.discover()["embedded"] == 80
    assert survey.values("badger") == {"badger"}
    assert [survey.group(kind) for kind in ("hare", "leaf", "boar")] == [hare, leaf, "new-04"]


def test_a_name_waits_for_photos_that_are_away(survey):
    survey.edit(leaf={"name": "leaf"})
    for path in survey.photos.glob("leaf_*"):
        path.unlink()
    survey.discover()
    assert survey.table("groups.csv")[-1].items() >= {"name": "leaf", "photos": "0"}.items()
    survey.add("leaf", 24)
    survey.discover()
    assert survey.values("leaf") == {"leaf"}


def test_more_labels_turn_a_group_into_a_known_class(survey):
    leaf, more = survey.group("leaf"), survey.folder / "more.csv"
    write_csv(more, ("path", "label"), [(f"badger_{at}.png", "badger") for at in range(8)])
    assert survey.discover("--labels", more, "--label-column", "species")["embedded"] == 0
    assert survey.values("badger") == {"badger"} and survey.group("leaf") == leaf


def test_an_older_groups_file_brings_its_edits_and_undoes_nothing(survey):
    path, older = survey.output / "groups.csv", survey.folder / "older.csv"
    survey.edit(badger={"name": "bagder"})
    shutil.copy(path, older)
    survey.discover()
    survey.edit(badger={"name": "badger"}, leaf={"name": "leaf"})
    survey.discover()
    older.write_text(older.read_text().replace("new-02,", "new-02,hare"))
    summary = survey.discover("--groups", older)
    assert set(summary["classes"]) == {"fox", "deer", "owl", "badger", "hare", "leaf"}
    assert summary["problems"][-1]["kind"] == "older_groups_file"


def test_the_users_own_columns_are_not_lost(survey):
    survey.edit(hare={"remarks": "ask the museum"})
    survey.discover()
    [copy] = survey.output.glob("groups-*.csv")
    assert "ask the museum" in copy.read_text()


def test_edits_made_during_a_run_are_not_overwritten(survey, monkeypatch):
    check = jobs.Steps.check

    def edit_meanwhile(*arguments):
        survey.edit(hare={"name": "hare"})
        return check(*arguments)

    monkeypatch.setattr(jobs.Steps, "check", edit_meanwhile)
    assert "hare" in survey.discover()["classes"]
    assert survey.values("hare") == {"hare"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--classes", 2), "from 3 to"),
        (("--method", "kmaens"), "Did you mean 'kmeans'"),
        (("--seed", -1), "--seed"),
        (("--groups", "nowhere.csv"), "does not exist"),
        (("-o", "photos"), "holds the photos themselves"),
        (("-o", "photos/june"), "already holds fox_0.png"),
        (("-o", "labels.csv"), "is a file"),
        (("--labels", "out/predictions.csv"), "would overwrite"),
    ],
)
def test_bad_input_stops_before_embedding(survey, monkeypatch, capsys, options, message):
    survey.add("fox", 1, "june")
    monkeypatch.chdir(survey.folder)
    monkeypatch.setattr(settings, "embed_files", lambda *_, **__: pytest.fail("too late"))
    assert survey.run(*survey.command(*options)) == 1
    assert message in capsys.readouterr().err


def test_a_newer_or_damaged_folder_is_refused(survey, capsys):
    np.savez(survey.output / "model.npz", record=np.frombuffer(b'{"version": 99}', np.uint8))
    assert survey.run(*survey.command()) == 1
    assert "newer owcd" in capsys.readouterr().err
    np.savez(survey.output / "model.npz", record=np.array([print], dtype=object))
    assert survey.run(*survey.command()) == 1
    assert "damaged" in capsys.readouterr().err
