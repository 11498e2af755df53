"""From memory cards to events, rates, histories and a package."""

import json
import shutil
from collections import Counter
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from selenium.webdriver.common.by import By

from owcd.discovery.events import find_events
from owcd.discovery.table import Row
from owcd.fileio.tables import write_csv
from owcd.photos.labels import read_photo_set
from owcd.photos.occasions import Occasion
from tests.discovery.conftest import Survey, use_stand_in
from tests.discovery.test_export_formats import export, rows_of

# Each visit gives four frames, 30 s apart. The camera begins a new folder after the second.
VISITS = [
    ("ash", "fox", "05-01 09:00"),  # before noon on the day on which it was set up
    ("ash", "fox", "05-01 09:31"),  # 29.5 minutes after the last frame
    ("ash", "fox", "05-03 23:59"),
    ("ash", "deer", "05-03 23:50"),
    ("ash", "empty", "05-08 12:00"),
    ("oak", "fox", "05-01 09:00"),  # at home, the day before it was set up
    ("oak", "deer", "05-02 22:00"),
    ("oak", "deer", "05-04 02:00"),  # on the day on which it failed
    ("oak", "empty", "05-09 09:00"),
]
DEPLOYMENTS = """Station,Setup_date,Retrieval_date,Problem1_from,Problem1_to,lat,lon,timezone
ash,2026-05-01,2026-05-09,,,51.5,-4.25,Europe/London
Oak,2026-05-02,2026-05-09,2026-05-04,2026-05-07,51.6,-4.5,+01:00
yew,2026-05-05,2026-05-07,,,51.7,-4.75,+01:00
"""


@pytest.fixture(scope="module")
def first_cards(tmp_path_factory):
    survey, rows = Survey(tmp_path_factory.mktemp("cards")), []
    for visit, (site, kind, start) in enumerate(VISITS):
        survey.add(kind, 4, place := f"{site}/visit {1 + visit % 2}/{visit}")
        for frame in range(4):
            drawn, exif = survey.photos / place / f"{kind}_{frame}.png", Image.Exif()
            moment = datetime.fromisoformat(f"2026-{start}") + timedelta(seconds=30 * frame)
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = str(moment)
            path = drawn.parents[1] / f"DCIM/10{frame // 2}RECNX/{kind}_{visit}{frame}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.open(drawn).save(path, exif=exif.tobytes())
            drawn.unlink()
            rows += [(path.name, kind, 1 + (visit == 3) * frame)] if frame < 3 else []
    write_csv(survey.sheet, ("file", "species", "count"), rows)
    (survey.folder / "cameras.csv").write_text(DEPLOYMENTS)
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_stand_in(monkeypatch, survey.folder)
        survey.discover("--classes", 3)
    return survey


@pytest.fixture
def cards(first_cards, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(first_cards.folder, folder, dirs_exist_ok=True)
    use_stand_in(monkeypatch, folder)
    monkeypatch.chdir(folder)
    return Survey(folder)


def lines(cards, format, *options, columns=None):
    rows = rows_of(export(cards, format, f"{format}.csv", *options))
    return [" ".join(row[name] or "-" for name in columns or row) for row in rows]


def test_a_row_for_each_event_and_the_same_events_in_the_predictions(cards):
    assert lines(
        cards, "events", columns=["site", "label", "start", "end", "photos", "individuals"]
    ) == [
        "ash fox 2026-05-01 09:00:00 2026-05-01 09:32:30 8 1",
        "ash deer 2026-05-03 23:50:00 2026-05-03 23:51:30 4 3",
        "ash fox 2026-05-03 23:59:00 2026-05-04 00:00:30 4 1",
        "oak fox 2026-05-01 09:00:00 2026-05-01 09:01:30 4 1",
        "oak deer 2026-05-02 22:00:00 2026-05-02 22:01:30 4 1",
        "oak deer 2026-05-04 02:00:00 2026-05-04 02:01:30 4 1",
    ]
    listed = {
        (row["site"], row["event"]): int(row["photos"])
        for row in rows_of(cards.folder / "events.csv")
    }
    assert Counter((row["site"], row["event"]) for row in cards.table() if row["event"]) == listed
    assert cards.values("deer", "time") >= {"2026-05-02 22:00:30"}
    assert len(lines(cards, "events", "--gap", 29.5)) == 7
    assert cards.run("predict", cards.output, cards.photos, "-o", "later.csv") == 0
    assert [row["event"] for row in cards.table("../later.csv")] == [
        row["event"] for row in cards.table()
    ]


def test_photos_without_times_or_sites_get_no_such_columns(survey, capsys):
    assert [*survey.table()[0]][-1] == "note"
    assert "trap_nights" not in rows_of(export(survey, "counts", "counts.csv"))[0]
    export(survey, "history", "history.csv", status=1)
    assert "No photo has a time" in capsys.readouterr().err


def test_a_history_is_empty_where_no_camera_ran(cards, capsys):
    assert lines(cards, "history", "--deployments", "cameras.csv") == [
        "deer Oak - 1 0 - - - - 0 0",
        "deer ash 0 0 1 0 0 0 0 0 0",
        "deer yew - - - - 0 0 0 - -",
        "fox Oak - 0 0 - - - - 0 0",
        "fox ash 1 0 1 0 0 0 0 0 0",
        "fox yew - - - - 0 0 0 - -",
    ]
    assert "no camera ran at their site then (is its clock right?) (4)" in capsys.readouterr().out
    options = "--deployments", "cameras.csv", "--occasion", 4
    assert lines(cards, "history", *options)[:3] == [
        "deer Oak 1 0 0",
        "deer ash 1 0 0",
        "deer yew - 0 -",
    ]
    assert lines(cards, "effort", *options) == ["Oak 1.5 1.0 0.5", "ash 3.5 4.0 0.5", "yew - 2.0 -"]
    assert [*rows_of(cards.folder / "effort.csv")[0]] == [
        "site",
        "2026-05-01",
        "2026-05-05",
        "2026-05-09",
    ]


def test_without_deployments_the_first_and_last_photo_serve(cards, capsys):
    assert lines(cards, "history", "--occasion", 2)[2:] == [
        "fox ash 1 1 0 0 -",
        "fox oak 1 0 0 0 0",
    ]
    assert "15.1 trap-nights at 2 sites, from each site's first photo" in capsys.readouterr().out


def test_rates_have_rows_for_zero(cards):
    def foxes(by, *columns):
        columns = ("label", by, "events", *columns)
        rows = lines(cards, "counts", "--deployments", "cameras.csv", "--by", by, columns=columns)
        return [row.removeprefix("fox ") for row in rows if row.startswith("fox")]

    rates = foxes("site", "trap_nights", "events_per_100_nights")
    assert rates == ["Oak 0 3.0 0.0", "ash 2 8.0 25.0", "yew 0 2.0 0.0"]
    assert foxes("month", "trap_nights") == ["2026-05 2 13.0"]
    assert foxes("hour") == [f"{hour:02} {int(hour in (9, 23))}" for hour in range(24)]


def test_empty_frames_are_counted_as_photos_and_have_no_events(cards, capsys):
    options = "--deployments", "cameras.csv", "--by", "site"
    columns = "label", "site", "photos", "events", "individuals", "events_per_100_nights"
    rows = lines(cards, "counts", *options, columns=columns)
    assert [row for row in rows if "empty" in row] == ["empty Oak 4 - - -", "empty ash 4 - - -"]
    assert "24 photos in 5 events" in capsys.readouterr().out


def test_two_cameras_at_one_site_add_no_nights(cards):
    with open("cameras.csv", "a") as stream:
        stream.write("ash,2026-05-07,2026-05-10\n")
    assert lines(cards, "effort", "--deployments", "cameras.csv", "--occasion", 30)[1] == "ash 9.0"


def test_a_site_that_the_deployments_lack_is_refused(cards, capsys):
    (cards.folder / "cameras.csv").write_text(DEPLOYMENTS.replace("Oak", "Oaks"))
    export(cards, "history", "a.csv", "--deployments", "cameras.csv", status=1)
    assert "no row for the site 'oak'" in capsys.readouterr().err
    export(cards, "history", "cameras.csv", "--deployments", "cameras.csv", status=1)
    assert "that the results rest on" in capsys.readouterr().err


def test_a_sheet_of_sites_gives_the_same_events_through_either_command(cards):
    write_csv("sites.csv", ("file", "site"), [(row["path"], "wood") for row in cards.table()])
    exported = lines(cards, "events", "--labels", "sites.csv")
    cards.discover("--labels", "sites.csv")
    assert lines(cards, "events") == exported and len(exported) == 5
    assert cards.values("fox", "site") == {"wood"}
    assert not list(cards.output.glob("predictions?*.csv"))


def test_a_shift_and_a_level_are_remembered(cards):
    cards.discover("--shift-clock", "oak=+1d", "--site-level", 0)
    assert lines(cards, "events", columns=["site", "start"])[1] == ". 2026-05-02 09:00:00"
    again = "--site-level", "auto", "--shift-clock", "oak="
    assert lines(cards, "events", *again, columns=["site", "start"])[3] == "oak 2026-05-01 09:00:00"


def test_a_new_package(cards, capsys):
    folder = export(cards, "camtrap-dp", "package", "--deployments", "cameras.csv")
    deployments, media, seen = (
        rows_of(folder / f"{at}.csv") for at in ("deployments", "media", "observations")
    )
    spans = {
        row["deploymentID"]: (row["deploymentStart"], row["deploymentEnd"]) for row in deployments
    }
    assert [f"{start[5:]} {end[5:16]}" for start, end in spans.values()] == [
        "05-02T12:00:00+01:00 05-04T02:01",
        "05-08T00:00:00+01:00 05-09T12:00",
        "05-01T09:00:00+01:00 05-09T12:00",
        "05-05T12:00:00+01:00 05-07T12:00",
    ]
    assert len(media) == 32 and len({row["observationID"] for row in seen}) == len(seen)
    assert all(
        spans[row["deploymentID"]][0] <= row["timestamp"] <= spans[row["deploymentID"]][1]
        for row in media
    )
    assert Counter((row["observationLevel"], row["observationType"]) for row in seen) == {
        ("media", "animal"): 24,
        ("media", "blank"): 8,
        ("event", "animal"): 5,
    }
    assert sorted(row["count"] for row in seen if not row["mediaID"]) == [*"11113"]
    given = {
        row["path"]: row["label"].replace("empty", "blank")
        for row in cards.table()
        if row["kind"] == "given" and "fox_5" not in row["path"]
    }
    assert read_photo_set(cards.photos, folder).labels == given

    description = json.loads((folder / "datapackage.json").read_text())
    assert description["temporal"] == {"start": "2026-05-01", "end": "2026-05-09"}
    assert [-4.25, 51.5] in description["spatial"]["coordinates"]
    (folder / "datapackage.json").write_text(
        json.dumps(description | {"contributors": [{"title": "A"}]})
    )
    export(cards, "camtrap-dp", "package", "--deployments", "cameras.csv")
    assert json.loads((folder / "datapackage.json").read_text())["contributors"] == [{"title": "A"}]

    (cards.folder / "cameras.csv").write_text(DEPLOYMENTS.replace("51.5", "604000"))
    export(cards, "camtrap-dp", "other", "--deployments", "cameras.csv", status=1)
    assert "row 2: Camtrap DP needs the columns latitude" in capsys.readouterr().err


def test_the_report_plots_the_hours_of_events(first_cards, browser):
    browser.get((first_cards.output / "report.html").as_uri())
    foxes = browser.find_elements(By.CSS_SELECTOR, "#activity .card")[1]
    assert foxes.text.startswith("fox 3 events")
    bars = [bar.get_attribute("title") for bar in foxes.find_elements(By.TAG_NAME, "i")]
    assert [bar for bar in bars if "0 events" not in bar] == [
        "9:00 to 9:59: 2 events",
        "23:00 to 23:59: 1 event",
    ]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 200))))
def test_an_event_begins_where_no_like_photo_came_shortly_before(photos):
    rows = [Row(str(at), label, "given", 1, False) for at, (_, label, _) in enumerate(photos)]
    occasions = {
        str(at): Occasion(60 * minute, site, "", 60 * minute)
        for at, (site, _, minute) in enumerate(photos)
    }
    begun = {
        (site, label, minute)
        for site, label, minute in photos
        if not any((site, label, minute - before) in photos for before in range(1, 30))
    }
    events = find_events(rows, occasions, None, 30)
    assert sorted((each.site, each.label, each.start / 60) for each in events) == sorted(begun)
