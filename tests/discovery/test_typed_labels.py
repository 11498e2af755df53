"""Labels that are typed into predictions.csv, in the forms in which spreadsheets save it."""

import csv

import pytest

from owcd.discovery import Project


def save(survey, rows, encoding="utf-8", delimiter=","):
    path = survey.output / "predictions.csv"
    with path.open("w", encoding=encoding, errors="replace", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def typed(rows, **labels):
    return [{**row, "label": labels.get(row["path"][:-4], row["label"])} for row in rows]


def given(survey):
    """The person's labels, other than those of the survey's sheet."""
    return {
        row["path"][:-4]: row["label"]
        for row in survey.table()
        if row["kind"] == "given" and int(row["path"][:-4].rpartition("_")[2]) >= 8
    }


def as_german_excel(rows):
    return [
        {
            **row,
            "confidence": f"{float(row['confidence']):.2f}".replace(".", ","),
            "unsure": "FALSCH",
        }
        for row in rows
    ]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (list, {}),
        (lambda rows: sorted(rows, key=lambda row: row["confidence"]), {"encoding": "utf-16"}),
        (lambda rows: [row for row in rows if row["kind"] == "new"], {"delimiter": "\t"}),
        (lambda rows: [{"Label": row["label"], "Path": row["path"]} for row in rows], {}),
        (as_german_excel, {"encoding": "cp1252", "delimiter": ";"}),
    ],
    ids=["as it was", "sorted", "filtered", "two columns", "German Excel"],
)
def test_a_typed_label_is_the_persons_from_then_on(survey, change, options):
    save(survey, change(typed(survey.table(), hare_20="Möwe", leaf_9="fox")), **options)
    for _ in range(2):
        survey.discover()
        assert given(survey) == {"hare_20": "Möwe", "leaf_9": "fox"}
        assert survey.summary()["labelled"] == 26


def test_it_can_be_changed_back_cleared_and_undone(survey):
    for label in ("deer", "owl", "deer", ""):
        save(survey, typed(survey.table(), fox_20=label))
        Project.open(survey.output).close()
        assert given(survey) == ({"fox_20": label} if label else {})
    with Project.open(survey.output) as project:
        project.undo()
    assert given(survey) == {"fox_20": "deer"}


def test_it_is_taken_once_and_overrules_no_later_answer(survey):
    save(survey, typed(survey.table(), fox_20="deer"))
    project = Project.open(survey.output)
    project.label("fox_20.png", "owl")
    project.close(publish=False)
    survey.discover()
    assert given(survey) == {"fox_20": "owl"}


def test_a_table_that_was_open_during_a_run_brings_only_its_own_changes(survey):
    in_excel = survey.table()
    with Project.open(survey.output) as project:
        project.name(survey.group("hare"), "hare")
        project.label("badger_20.png", "badger")
    survey.discover()
    save(survey, typed(in_excel, leaf_9="leaf"))
    survey.discover()
    assert given(survey) == {"badger_20": "badger", "leaf_9": "leaf"}
    assert survey.values("hare") == {"hare"}


def test_what_saving_does_to_names_is_no_edit(survey):
    names = dict(badger="007", hare="1-2", leaf="лист")
    (survey.photos / "fox_20.png").rename(survey.photos / "лиса_20.png")
    survey.edit(**{kind: {"name": name} for kind, name in names.items()})
    survey.discover()
    saved = {"007": "7", "1-2": "02-Jan"}
    rows = [{**row, "label": saved.get(row["label"], row["label"])} for row in survey.table()]
    save(survey, typed(rows, лиса_20="owl"), encoding="cp1252")
    survey.discover()
    assert given(survey) == {"лиса_20": "owl"}
    assert {kind: survey.values(kind) for kind in names} == {k: {v} for k, v in names.items()}


@pytest.mark.parametrize(
    "change",
    [
        lambda row: {**row, "remarks": "ask the museum"},
        lambda row: {**row, "note": "ask the museum"},
        lambda row: {**row, "label": "ask the museum"} if row["kind"] == "unreadable" else row,
    ],
)
def test_what_cannot_be_taken_is_kept_in_a_copy(survey, change):
    save(survey, list(map(change, survey.table())))
    survey.discover()
    [copy] = survey.output.glob("predictions-*.csv")
    assert "ask the museum" in copy.read_text() and given(survey) == {}


def test_another_runs_guesses_do_not_pass_for_labels(survey, capsys):
    rows = [{**row, "confidence": "0.123"} for row in typed(survey.table(), hare_20="fox")]
    save(survey, rows)
    assert survey.run(*survey.command()) == 1
    assert "not a table that this folder has lately written" in capsys.readouterr().err
    assert survey.table() == rows


def test_a_folder_without_the_record_is_compared_with_its_model(survey):
    [record] = survey.output.glob(".owcd-table-*")
    record.unlink()
    save(survey, typed(survey.table(), hare_20="hare"))
    survey.discover()
    assert given(survey) == {"hare_20": "hare"} and not list(survey.output.glob("predictions-*"))
