import errno
import os
import signal
import subprocess
import sys

import pytest

from owcd.discovery import Project
from owcd.discovery.store import log
from owcd.discovery.store.folder import Folder
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_text


def table_labels(survey):
    return {row["path"]: row["label"] for row in survey.table()}


def test_a_label_shows_at_once_and_spreads_after_a_refit(survey):
    hare = survey.group("hare")
    with Project.open(survey.output) as project:
        assert project.labels() == table_labels(survey)
        project.label([f"hare_{number}.png" for number in range(8)], "hare")
        assert (project.labels()["hare_7.png"], project.labels()["hare_8.png"]) == ("hare", hare)
    assert survey.summary()["classes"]["hare"] == 8
    with Project.open(survey.output) as project:
        project.refit()
        labels = project.labels()
    assert labels == table_labels(survey) and survey.values("hare") == {"hare"}
    assert survey.values("hare", "kind") == {"given", "known"}
    assert '"hare"' in (survey.output / "report.html").read_text()


def test_an_answer_wins_over_the_sheet_until_it_is_undone(survey):
    with Project.open(survey.output) as project:
        project.label("fox_0.png", "Owl ")
        project.label("fox_1.png", None)
    summary = survey.discover()
    rows = {row["path"]: (row["label"], row["kind"]) for row in survey.table()}
    assert (rows["fox_0.png"], rows["fox_1.png"]) == (("owl", "given"), ("fox", "known"))
    assert summary["problems"][-1]["cases"] == ["fox_0.png (owl, not fox)"]
    with Project.open(survey.output) as project:
        assert [project.undo() for _ in range(3)] == [True, True, False]
    assert survey.values("fox") == {"fox"} and survey.summary()["labelled"] == 24


def test_an_undone_label_leaves_no_trace_in_the_model(survey):
    with Project.open(survey.output) as project:
        before = project.labels()
        project.label([f"hare_{number}.png" for number in range(8)], "haer")
        project.refit()
        project.undo()
        assert project.labels() == before


def test_groups_are_named_merged_and_discarded_and_each_step_is_undone(survey):
    badger, hare, leaf = map(survey.group, ("badger", "hare", "leaf"))
    before = survey.table()
    with Project.open(survey.output) as project:
        project.name(badger, "badger")
        project.merge(hare, badger)
        project.discard(leaf)
        with pytest.raises(OwcdError, match="circle"):
            project.merge(badger, hare)
    assert survey.summary()["classes"] == {"badger": 66, "fox": 30, "deer": 30, "owl": 30}
    assert [row["discard"] for row in survey.table("groups.csv")] == ["", "", "yes"]
    with Project.open(survey.output) as project:
        while project.undo():
            pass
    assert survey.table() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project: project.label(["hare_0.png", "hare.png"], "x"), "no photo 'hare.png'"),
        (lambda project: project.label("empty.jpg", "x"), "the file is empty"),
        (lambda project: project.label("hare_0.png", " "), "some text"),
        (lambda project: project.label("hare_0.png", 3), "some text"),
        (lambda project: project.name("new-09", "x"), "no group 'new-09'"),
        (lambda project: project.merge("new-01", "fxo"), "Did you mean 'fox'"),
        (lambda project: (project.close(), project.label("hare_0.png", "x")), "is closed"),
    ],
)
def test_a_refused_edit_is_not_logged(survey, call, message):
    before = (survey.output / "edits.jsonl").read_bytes()
    with Project.open(survey.output) as project, pytest.raises(OwcdError, match=message):
        call(project)
    assert (survey.output / "edits.jsonl").read_bytes() == before


def test_a_folder_that_is_no_project_is_refused_and_not_made(tmp_path):
    with pytest.raises(OwcdError, match="not a finished"):
        Project.open(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("lost", [["model.npz"], ["model.npz", "catalogue.json", "groups.csv"]])
def test_what_was_computed_is_rebuilt_from_the_log(survey, lost):
    leaf = survey.group("leaf")
    survey.edit(badger={"name": "badger"})
    with Project.open(survey.output) as project:
        project.merge(survey.group("hare"), "deer")
        project.discard(leaf)
        project.label("owl_20.png", "owl")
    survey.discover()
    before = [(row["path"], row["label"], row["kind"]) for row in survey.table()]
    for name in (*lost, "predictions.csv", "summary.json", "report.html"):
        (survey.output / name).unlink()
    assert survey.discover()["refitted"]
    assert [(row["path"], row["label"], row["kind"]) for row in survey.table()] == before
    assert survey.group("leaf") == leaf


def test_a_waiting_edit_and_every_id_outlast_the_model(survey, capsys):
    before = [row["group"] for row in survey.table()]
    survey.edit(hare={"name": "hare"})
    (survey.output / "model.npz").unlink()
    assert survey.run("predict", survey.output, survey.photos, "-o", survey.folder / "x.csv") == 1
    assert "loses no decision" in capsys.readouterr().err
    with Project.open(survey.output):
        pass
    assert survey.values("hare") == {"hare"} and [row["group"] for row in survey.table()] == before


def test_the_computed_files_hold_no_decision_and_the_log_only_grows(survey):
    before = (survey.output / "edits.jsonl").read_bytes()
    with Project.open(survey.output) as project:
        project.name("new-01", "Meles")
        project.undo()
        project.name("new-01", "Lepus")
    assert (survey.output / "edits.jsonl").read_bytes().startswith(before)
    assert "Lepus" not in (survey.output / "catalogue.json").read_text()
    (survey.output / "edits.jsonl").write_bytes(before)
    assert Folder(survey.output).table.ledger.decisions == {}


def test_a_damaged_or_missing_log_is_named(survey, capsys):
    path = survey.output / "edits.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"owl"', b'"owk"'))
    assert survey.run(*survey.command()) == 1
    assert "edits.jsonl is damaged in line 1" in capsys.readouterr().err
    path.unlink()
    assert survey.run(*survey.command()) == 1
    assert "edits.jsonl is missing" in capsys.readouterr().err


def test_a_log_that_an_editor_saved_reads_the_same(survey):
    with Project.open(survey.output) as project:
        project.label("hare_0.png", "hare")
    path = survey.output / "edits.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    with Project.open(survey.output) as project:
        project.label("leaf_0.png", "leaf")
    assert survey.discover()["labelled"] == 26


def test_a_full_disk_refuses_the_edit_and_keeps_the_earlier_ones(survey, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Project.open(survey.output) as project:
        project.label("hare_0.png", "hare")
        with monkeypatch.context() as patch, pytest.raises(OwcdError, match="the disk is full"):
            patch.setattr(log.os, "fsync", full)
            project.label("hare_1.png", "lost")
        project.label("hare_2.png", "hare")
    assert "lost" not in survey.discover()["classes"] and survey.summary()["labelled"] == 26


HOLDER = """
import sys
from owcd.discovery import Project
from owcd.fileio.atomic import atomic_write

project = Project.open(sys.argv[1])
project.label("hare_0.png", "hare")
with atomic_write(project.folder / "model.npz"), atomic_write(sys.argv[2]):
    print("writing", flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")
def test_one_writer_at_a_time_and_a_kill_leaves_nothing_in_the_way(survey, capsys):
    elsewhere = survey.folder / "features[1].npz"
    command = [sys.executable, "-c", HOLDER, survey.output, elsewhere]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"writing\n"
        assert survey.run(*survey.command()) == 1
        assert "is in use" in capsys.readouterr().err
        write_text(elsewhere, "")
        assert len(list(survey.folder.rglob("*.partial"))) == 2
        holder.send_signal(signal.SIGKILL)
    assert survey.discover()["labelled"] == 25
    write_text(elsewhere, "")
    assert list(survey.folder.rglob("*.partial")) == []
