"""When and where a photo was taken."""

import struct
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags

from owcd.errors import OwcdError
from owcd.photos.capture import capture_time, clock_text, seconds_of
from owcd.photos.labels import read_photo_set
from owcd.photos.occasions import Occasions, Placing
from owcd.photos.origins import Origins
from owcd.photos.written_times import read_times
from tests.photos.test_labels import kinds, make_photos

MOMENTS = st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1))
SPELLINGS = [
    *("%Y-%m-%d %H:%M:%S", "%Y:%m:%d %H:%M:%S", "%Y/%m/%d %H:%M:%S", "%Y%m%d_%H%M%S"),
    *("%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y, %H:%M:%S", "%d-%m-%Y %H.%M.%S"),
    *("%d-%b-%Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S.000+0530"),
]


def occasions(times, sites=None, **placing):
    seconds = {
        file: time and seconds_of(datetime.fromisoformat(time)) for file, time in times.items()
    }
    return Occasions(seconds, Origins({}, sites or {}, {}), Placing(**placing))


def times_of(found):
    return [clock_text(each.time) for each in found.by_file.values()]


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(MOMENTS)
def test_one_day_past_the_twelfth_settles_a_column(spelling, moment):
    moments = [moment.replace(microsecond=0), datetime(2026, 5, 31, 0, 7)]
    assert read_times([f"{each:{spelling}}" for each in moments]) == [*map(str, moments)]


@pytest.mark.parametrize(
    ("dates", "clocks", "times"),
    [
        (["46173.75"], [], ["2026-05-31 18:00:00"]),
        (["46173"] * 2, ["0.25", "0.125"], ["2026-05-31 06:00:00", "2026-05-31 03:00:00"]),
        (
            ["5/31/26", "6/1/26"],
            ["6:00", "9:05 pm"],
            ["2026-05-31 06:00:00", "2026-06-01 21:05:00"],
        ),
        (["04/06/2026 3:00", "05/05/2026 3:00"], [], ["", "2026-05-05 03:00:00"]),
        (["31 May 3:00", "2026-02-30 3:00"], [], ["", ""]),
    ],
)
def test_times_from_a_spreadsheet(dates, clocks, times):
    assert read_times(dates, clocks) == times


def test_a_sheets_time_wins_and_an_ambiguous_one_is_named(tmp_path):
    files = ["20200101_010101.jpg", "20200102_010101.jpg"]
    (tmp_path / "a.csv").write_text(
        f"file,label,Date,Time\n{files[0]},fox,2026-05-31,14:30\n{files[1]},fox,04/06/2026,14:30"
    )
    photos = read_photo_set(make_photos(tmp_path / "photos", files), tmp_path / "a.csv")
    assert times_of(photos.occasions) == ["2026-05-31 14:30:00", "2020-01-02 01:01:01"]
    assert kinds(photos) == ["unread_times"]


@pytest.mark.parametrize(
    ("note", "name"),
    [
        (b"\x01\xf1" + bytes(20) + struct.pack("<6H", 9, 30, 14, 5, 3, 2026), "a.jpg"),
        (b"RECONYXUF\0" + bytes(49) + struct.pack("<5BH", 9, 30, 14, 3, 5, 2026), "a.jpg"),
        (b"\x01\xf1", "trap_2026_05_03__14_30_09_HDR0.jpg"),
        (None, "PXL_20260503_143009123.jpg"),
        (None, "Photo 2026-05-03 at 14.30.09.png"),
    ],
)
def test_a_time_in_the_maker_note_or_the_name(note, name):
    assert clock_text(capture_time({ExifTags.Base.MakerNote: note}, name)) == "2026-05-03 14:30:09"


@pytest.mark.parametrize("name", ["2026050314300912.jpg", "20261345_120000.jpg", "IMG_2026.jpg"])
def test_a_number_is_no_time(name):
    assert capture_time({}, name) is None


@pytest.mark.parametrize(
    ("folder", "site"),
    [
        ("{site}/visit {visit}/DCIM/10{part}RECNX", "{site}"),
        ("{site}/2026-0{visit}-01/10{part}EK113", "{site}"),
        ("{site}/after {visit} moons/DCIM/10{part}_BTCF", "{site}"),
        ("2026/hills/{site}/DCIM/1{visit}{part}MEDIA", "hills/{site}"),
        ("check {visit}/{site}/DCIM/10{part}MEDIA", "{site}"),
        ("{site}/camera {part}", "{site}/camera {part}"),
    ],
)
def test_the_site_is_seen_through_the_cameras_folders(folder, site):
    times, expected = {}, {}
    for name in ("oak", "101NORTH"):
        for visit in (1, 2):
            for part in (0, 1):
                places = dict(site=name, visit=visit, part=part)
                file = f"{folder.format(**places)}/{visit}.jpg"
                times[file], expected[file] = f"2026-0{visit}-1{part} 12:00", site.format(**places)
    assert {file: each.site for file, each in occasions(times).by_file.items()} == expected


def test_the_level_is_said_and_can_be_named():
    times = {f"hills/{site}/DCIM/100MEDIA/a.jpg": "2026-05-01 12:00" for site in ("ash", "oak")}
    assert occasions(times).describe_sites().startswith("2 sites, from the folders of level 2")
    assert occasions(times, site_level=1).describe_sites().startswith("1 site, from the folders of")


def test_a_sheets_site_holds_for_the_photos_beside_those_that_it_lists():
    times = dict.fromkeys(["x/100MEDIA/a.jpg", "x/101MEDIA/b.jpg", "y/c.jpg"])
    found = occasions(times, {"x/100MEDIA/a.jpg": "ford"}).by_file
    assert [each.site for each in found.values()] == ["ford", "ford", "y"]


def test_a_sheets_site_is_one_however_it_is_typed():
    typed = dict(zip("abcdef", ["north", "North", "North.", "North", "07", "7"], strict=True))
    found = occasions(dict.fromkeys(typed), typed).by_file.values()
    assert [each.site for each in found] == [*["North"] * 4, "07", "07"]


def test_a_clock_may_have_run_for_months_since_it_fell_back():
    found = occasions({"ash/1.jpg": "2000-03-09 10:00", "oak/1.jpg": "2026-05-01 10:00"})
    assert times_of(found) == ["", "2026-05-01 10:00:00"]


def test_frames_of_one_video_are_one_sequence():
    files = [
        "a.AVI/1.jpg",
        "a.AVI/2.jpg",
        "b_frame01.jpg",
        "b_frame02.jpg",
        "c_frame01.jpg",
        "d.jpg",
    ]
    found = occasions(dict.fromkeys(files)).by_file.values()
    assert [each.sequence for each in found] == ["a.AVI", "a.AVI", "/b", "/b", "/c", ""]
    assert {each.site for each in found} == {"."}


@pytest.mark.parametrize("year", [1970, 2000, 2017])
def test_a_clock_that_fell_back_gives_no_date_until_it_is_shifted(year):
    times = {
        "oak/1.jpg": "2026-05-01 10:00",
        "oak/2.jpg": f"{year}-01-01 00:10",
        "oak/3.jpg": f"{year}-01-03 01:10",
        "yew/1.jpg": "2026-05-01 10:00",
    }
    right = "2026-05-01 10:00:00"
    assert times_of(occasions(times)) == [right, "", "", right]
    assert [len(each.cases) for each in occasions(times).problems] == [2]
    shifted = occasions(times, shifts={"oak/2.jpg": "2026-05-10 08:00", "yew": "-1h30m"})
    assert times_of(shifted) == [
        right,
        "2026-05-10 08:00:00",
        "2026-05-12 09:00:00",
        "2026-05-01 08:30:00",
    ]
    assert not shifted.problems


@pytest.mark.parametrize("start", [datetime(2025, 12, 30), datetime(2026, 1, 1, 0, 5)])
def test_a_survey_over_new_year_is_no_reset(start):
    times = {f"{at:02}.jpg": str(start + timedelta(hours=7 * at)) for at in range(30)}
    assert times_of(occasions(times)) == [*times.values()]


@pytest.mark.parametrize(
    ("place", "shift", "message"),
    [
        ("oka", "+1h", "mean 'oak'"),
        ("oak", "1 hour", "neither"),
        ("oak", "2026-05-01 3:00", "path"),
    ],
)
def test_a_shift_that_would_do_nothing_is_refused(place, shift, message):
    with pytest.raises(OwcdError, match=message):
        occasions({"oak/1.jpg": "2026-05-01 10:00"}).require_places({place: shift})


@pytest.mark.parametrize(("cells", "count"), [("1:1|2 1:2|2 2:1|1", 2), ("1|2 2|2 1|1", 0)])
def test_timelapses_episodes(tmp_path, cells, count):
    files = ["a.jpg", "b.jpg", "c.jpg"]
    rows = [f"{file},fox,{cell}" for file, cell in zip(files, cells.split(), strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["File,Species,Episode", *rows]))
    photos = read_photo_set(make_photos(tmp_path / "photos", files), tmp_path / "a.csv")
    assert len({each.sequence for each in photos.occasions.by_file.values()} - {""}) == count
