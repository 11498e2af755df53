import numpy as np
import pytest
from PIL import ExifTags, Image

from owcd.discovery import Project
from owcd.discovery.fit import trust
from owcd.discovery.fit.coverage import describe_coverage, measure_coverage
from owcd.discovery.fit.rows import Rows
from owcd.errors import OwcdError
from owcd.fileio.tables import write_csv


def stamp(path, second):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "a trail camera"
    moment = f"2026:05:01 {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = moment
    with Image.open(path) as image:
        image.copy().save(path, exif=exif)


def test_bursts_follow_time_folder_and_looks(survey, capsys):
    survey.add("fox", 4, "north")
    survey.add("owl", 1, "north")
    survey.add("fox", 2, "south")
    seconds = {"north/fox_0": 0, "north/fox_1": 1, "north/fox_2": 2, "north/owl_0": 3}
    seconds |= {"north/fox_3": 900, "south/fox_0": 901, "south/fox_1": 5000}
    for name, second in seconds.items():
        stamp(survey.photos / f"{name}.png", second)
    found = survey.discover()["bursts"]
    assert (found["bursts"], found["photos"], found["observations"]) == (1, 3, 185)
    assert "3 photos form 1 burst (3 by capture time and folder)" in capsys.readouterr().out
    summary = survey.discover("--no-bursts")
    assert summary["bursts"] is None and summary["refitted"]


def test_a_sheets_sequences_count_once_in_the_checks_and_outlast_the_sheet(survey):
    rows = [
        (f"{kind}_{at}.png", kind if at < 12 and kind != "hare" else "", f"{kind}-{at // 3}")
        for kind in ("fox", "deer", "owl", "hare")
        for at in range(30)
    ]
    write_csv(survey.sheet, ("file", "species", "seq_id"), rows)
    assert survey.run(*survey.command()) == 0
    summary = survey.summary()
    assert summary["bursts"]["photos_by_source"] == {"sheet": 120, "time": 0, "looks": 0}
    assert summary["labelled"] == 36 and summary["trust"]["held_out"]["photos"] == 12
    assert survey.values("fox") == {"fox"} and len(survey.values("hare")) == 1
    words = "discover", survey.photos, "-o", survey.output, "--encoder", survey.encoder
    assert survey.run(*words) == 0 and not survey.summary()["refitted"]


def test_labels_from_one_site_are_said_to_cover_a_part(survey, capsys):
    for site in ("north", "south", "west"):
        for kind in ("fox", "deer", "owl"):
            survey.add(kind, 20, site)
    for path in list(survey.photos.glob("*/*.png")):  # or the sheet's names would fit them too
        path.rename(path.with_stem(f"{path.stem}-{path.parent.name}"))
    assert survey.run(*survey.command()) == 0
    summary = survey.summary()
    assert (summary["coverage"]["sites"], summary["coverage"]["sites_with_labels"]) == (4, 1)
    assert summary["coverage"]["covered"] == pytest.approx(100 * 156 / 336, abs=0.1)
    assert summary["trust"]["held_out"]["range"][0] < 47
    assert summary["trust"]["held_out_sites"] is None
    assert (
        "labels cover only part of the collection, as they come from 1 of 4"
        in capsys.readouterr().out
    )


def test_whole_sites_are_held_out():
    given, sites = np.array([0, 1, 0, 1, 0, 2, -1]), np.array([0, 0, 1, 1, 2, 2, 3])
    hidden = []

    def fit(labels):
        hidden.append(set(sites[labels != given]))
        assert (labels[np.isin(sites, list(hidden[-1]))] == -1).all()
        return np.where(labels >= 0, labels, 0)

    found = trust.held_out_sites(fit, given, list("abc"), sites, np.ones(7, dtype=bool))
    # Class c has labels at one site only, so it cannot be asked for.
    assert hidden == [{0}, {1}, {2}] and (found["photos"], found["accuracy"]) == (5, 60)


@pytest.mark.parametrize(
    ("labelled", "is_partial"), [(np.arange(40), True), (np.arange(0, 400, 10), False)]
)
def test_labels_on_one_look_are_noticed_without_sites(labelled, is_partial):
    random = np.random.default_rng(0)
    features = random.normal(size=(4, 16)).repeat(100, axis=0) + random.normal(0, 0.3, (400, 16))
    given = np.where(np.isin(np.arange(400), labelled), 0, -1)
    rows = Rows(features, ["fox"], given, bursts=np.arange(400))
    coverage = measure_coverage(rows, np.ones(400, bool), None)
    assert bool(describe_coverage(coverage)) == is_partial


def test_answers_to_questions_teach_the_model_but_stay_out_of_the_accuracy(survey):
    with Project.open(survey.output, encoder=str(survey.encoder)) as project:
        asked = project.suggest(9)
        assert {path.split("_")[0] for path in asked[:3]} == {"badger", "hare", "leaf"}
        for path in asked:
            project.label(path, path.split("_")[0])
        assert not set(asked) & set(project.suggest(1000)) and len(project.suggest(1000)) == 147
        project.refit()
        with pytest.raises(OwcdError, match="whole number"):
            project.suggest(-1)
    assert survey.values("badger") == {"badger"} and survey.summary()["labelled"] == 33
    assert survey.summary()["trust"]["held_out"]["photos"] == 24


def test_the_count_can_be_bounded_and_too_high_a_one_is_reported(survey, capsys):
    summary = survey.discover("--max-classes", 4)
    assert summary["num_classes"] == 4
    assert "too_many_classes" not in [problem["kind"] for problem in summary["problems"]]
    assert summary["mixed_groups"] == [survey.group("hare")]
    assert survey.run(*survey.command("--max-classes", 2)) == 1
    assert "must be 3 or more" in capsys.readouterr().err
    survey.discover("--classes", 20, "--max-classes", "auto")
    assert "Warning: The data does not bear 20 classes" in capsys.readouterr().out
