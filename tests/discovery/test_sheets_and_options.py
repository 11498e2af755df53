"""A rerun keeps a sheet's labels with their pictures, and keeps the folder's options."""

import shutil

import numpy as np
import pytest

from owcd.discovery.store.folder import Folder
from owcd.fileio.tables import write_csv


def rename(survey, names):
    for old in names:
        (survey.photos / old).rename(survey.photos / f"{old}.spare")
    for old, new in names.items():
        (survey.photos / new).parent.mkdir(exist_ok=True)
        (survey.photos / f"{old}.spare").rename(survey.photos / new)


def shuffled(survey):
    names = sorted(path.name for path in survey.photos.glob("*.png"))
    return dict(zip(names, np.random.default_rng(0).permutation(names).tolist(), strict=True))


def given(survey):
    return {row["path"]: row["label"] for row in survey.table() if row["kind"] == "given"}


def cases(summary, kind):
    return [case for each in summary["problems"] if each["kind"] == kind for case in each["cases"]]


@pytest.mark.parametrize(
    "renaming",
    [
        shuffled,
        lambda survey: {"fox_0.png": "best fox.png"},
        lambda survey: {old: f"may/{at}.png" for at, old in enumerate(shuffled(survey))},
    ],
    ids=["renumbered", "one renamed", "all renamed"],
)
def test_an_unchanged_row_stays_with_its_picture_and_the_run_says_so(survey, renaming, capsys):
    before, names = given(survey), renaming(survey)
    rename(survey, names)
    for _ in range(2):
        summary = survey.discover()
        assert given(survey) == {names.get(path, path): label for path, label in before.items()}
        assert not summary["refitted"] and not cases(summary, "missing_photo")
        assert f"fox_0.png (now {names['fox_0.png']})" in cases(summary, "moved_rows")
        assert "stay with the pictures that they labelled" in capsys.readouterr().out


def test_so_does_a_copy_of_the_sheet_and_a_row_that_leaves_takes_its_label_along(survey):
    before, names = given(survey), shuffled(survey)
    rename(survey, names)
    survey.sheet = shutil.copy(survey.sheet, survey.folder / "copy.csv")
    survey.discover("--forget-sheets")
    survey.sheet.write_text(survey.sheet.read_text().replace("fox_0.png,fox\n", ""))
    survey.discover()
    del before["fox_0.png"]
    assert given(survey) == {names[path]: label for path, label in before.items()}


def test_a_sheet_that_was_renumbered_too_is_read_as_it_stands(survey):
    names = {f"fox_{at}.png": f"fox_{(at + 1) % 30}.png" for at in range(30)}
    wanted = {names.get(path, path): label for path, label in given(survey).items()}
    rename(survey, names)
    write_csv(survey.sheet, ("file", "species"), wanted.items())
    summary = survey.discover()
    assert given(survey) == wanted and not cases(summary, "moved_rows")


def test_a_changed_row_goes_by_todays_name_and_the_run_says_so(survey):
    rename(survey, {"fox_0.png": "hare_0.png", "hare_0.png": "fox_0.png"})
    survey.sheet.write_text(survey.sheet.read_text().replace("fox_0.png,fox", "fox_0.png,hare"))
    assert cases(survey.discover(), "renamed_rows") == ["fox_0.png"]
    assert given(survey)["fox_0.png"] == "hare" and "hare_0.png" not in given(survey)


def test_a_label_does_not_pass_to_the_picture_that_takes_the_place_of_its_own(survey):
    (survey.photos / "hare_0.png").replace(survey.photos / "fox_0.png")
    assert cases(survey.discover(), "moved_rows") == ["fox_0.png (gone)"]
    assert "fox_0.png" not in given(survey)
    survey.discover("--forget-sheets")
    assert given(survey)["fox_0.png"] == "fox"


def test_the_sites_of_unlabelled_rows_stay_with_their_pictures_too(survey):
    labels = given(survey)
    rows = [(path, labels.get(path, ""), f"site of {path}") for path in shuffled(survey)]
    write_csv(survey.sheet, ("file", "species", "site"), rows)
    survey.discover()
    before = Folder(survey.output).table.catalogue.origins.sites
    rename(survey, shuffled(survey))
    survey.discover()
    assert Folder(survey.output).table.catalogue.origins.sites == before and len(before) == 180


def test_counts_by_a_sheets_column_follow_the_pictures(survey):
    labels, target = given(survey), survey.folder / "counts.csv"
    rows = [(path, labels.get(path, ""), path.split("_")[0]) for path in shuffled(survey)]
    write_csv(survey.sheet, ("file", "species", "habitat"), rows)
    tables = []
    for names in ({}, shuffled(survey)):
        rename(survey, names)
        survey.discover()
        command = "export", survey.output, "--format", "counts", "--by", "habitat", "-o", target
        assert survey.run(*command) == 0
        tables.append(sorted(target.read_text().splitlines()))
    assert tables[0] == tables[1]


def test_so_do_the_annotations_of_an_ecotaxa_table(survey):
    labels, target = given(survey), survey.folder / "annotated.tsv"
    survey.sheet = survey.folder / "objects.tsv"
    lines = [f"{path[:-4]}\t{path}\t{labels.get(path, '')}\n" for path in shuffled(survey)]
    header = "object_id\timg_file_name\tobject_annotation_category\n"
    survey.sheet.write_text("".join([header, *lines]))
    tables = []
    for names in ({}, shuffled(survey)):
        rename(survey, names)
        survey.discover()
        assert survey.run("export", survey.output, "--format", "ecotaxa", "-o", target) == 0
        tables.append([line.split("\t")[:3] for line in target.read_text().splitlines()])
    assert tables[0] == tables[1] and ["fox_20", "fox_20.png", "fox"] in tables[1]


def test_a_rerun_keeps_the_options_until_they_are_given_again(survey, capsys):
    survey.discover("--classes", 5, "--method", "kmeans", "--seed", 7, "--no-bursts")
    summary = survey.discover()
    assert [summary[key] for key in ("num_classes", "method", "seed")] == [5, "kmeans", 7]
    assert summary["bursts"] is None and not summary["refitted"]
    assert "last run: --classes 5 --method kmeans --seed 7 --no-bursts" in capsys.readouterr().out
    summary = survey.discover("--classes", "auto", "--method", "auto", "--seed", 0, "--bursts")
    assert [summary[key] for key in ("num_classes", "method", "seed")] == [6, "auto", 0]
    assert summary["bursts"] and not summary["count_given"]


def test_a_sheet_is_read_again_as_it_was_read(survey):
    rows = [
        (path, "animal", "NA" if label == "owl" else label) for path, label in given(survey).items()
    ]
    write_csv(survey.sheet, ("file", "species", "second opinion"), rows)
    survey.discover("--label-column", "second opinion", "--empty-labels")
    assert not survey.discover()["refitted"] and set(given(survey).values()) == {"fox", "deer"}
