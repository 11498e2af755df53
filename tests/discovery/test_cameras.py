"""Cards of trail cameras, from the command to the pictures."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from owcd.discovery import Project, check
from owcd.discovery.fit import empties
from owcd.errors import OwcdError
from owcd.fileio.tables import write_csv
from tests.cameras import COLOURS, HEIGHT, WIDTH, frame, save_frame, save_video, use_stand_in_finder
from tests.discovery.conftest import Survey, use_stand_in_as_default


def stand_in(monkeypatch, folder):
    use_stand_in_as_default(monkeypatch, folder)
    use_stand_in_finder(monkeypatch)


def visitor(number):
    """Each camera has ten short visits, and then a fox that does not move for twelve frames."""
    if 80 <= number < 92:
        return "fox"
    return [*COLOURS][number // 8 % 3] if number < 80 and number % 8 < 2 else None


@pytest.fixture(scope="module")
def first_cards(tmp_path_factory):
    cards, labels = Survey(tmp_path_factory.mktemp("cards")), []
    for ground, site in enumerate(("north", "south")):
        for number in range(110):
            at = (30 + 37 * min(number, 80) % 170, 30 + 23 * min(number, 80) % 100)
            image = frame(ground, visitor(number), at, seed=number)
            save_frame(image, cards.photos / f"{site}/{number:03}.jpg", seconds=2 * number)
            if site == "north" and number < 50 and visitor(number):
                labels.append((f"{site}/{number:03}.jpg", visitor(number)))
    film = [frame(0, "owl" if 9 <= at < 12 else None, seed=at) for at in range(16)]
    save_video(film, cards.photos / "north/film.mp4", creation_time="2026-06-01T03:00:00Z")
    (cards.photos / "north/broken.avi").write_bytes(b"RIFF")
    write_csv(cards.sheet, ("file", "species"), labels)
    with pytest.MonkeyPatch.context() as monkeypatch:
        stand_in(monkeypatch, cards.folder)
        cards.discover("--classes", 3)
    return cards


@pytest.fixture
def cards(first_cards, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cards")
    shutil.copytree(first_cards.folder, folder, dirs_exist_ok=True)
    shutil.rmtree(folder / "cache/weights")
    stand_in(monkeypatch, folder)
    return Survey(folder)


def rows_of(cards, name="predictions.csv"):
    return {row["path"]: row for row in cards.table(name)}


def test_animals_and_videos_are_sorted_by_their_subject(cards):
    rows = rows_of(cards)
    assert cards.summary()["frame"] == "subject" and "box" not in rows["north/film.mp4"]
    seen = {f"south/{at:03}.jpg": visitor(at) for at in range(110) if visitor(at)}
    assert {path: rows[path]["label"] for path in seen} == seen
    assert rows["north/film.mp4"]["label"] == "owl"
    assert rows["north/broken.avi"]["kind"] == "unreadable"


def test_the_estimate_of_the_time_allows_for_finding_the_subjects(cards, capsys):
    def embedding_seconds(*options):
        capsys.readouterr()
        assert (
            cards.run("check", cards.photos, "--encoder", "dinov2-small", "--json", *options) == 0
        )
        return json.loads(capsys.readouterr().out)["estimated_seconds"] - check._FIXED_SECONDS

    assert embedding_seconds() == embedding_seconds("--frame", "subject")
    # The two passes were measured to take 3.2 to 3.5 times as long as one.
    assert 2.8 < embedding_seconds() / embedding_seconds("--frame", "whole") < 3.6


def test_empty_frames_are_set_aside_and_no_visitor_is(cards):
    rows = rows_of(cards)
    frames = {path: visitor(int(path[-7:-4])) for path in rows if path.endswith(".jpg")}
    aside = {path for path, row in rows.items() if row["kind"] == "empty"}
    assert not any(map(frames.get, aside))
    # Of the 156 empty ones, a few are compared with little else than visits, and so are kept.
    assert cards.summary()["empty_frames"]["set_aside"] == len(aside) >= 150
    assert {(rows[path]["label"], rows[path]["unsure"]) for path in aside} == {("empty", "false")}
    # The camera ran until its last empty frame, and none of those is an event.
    assert rows["south/109.jpg"]["time"] == "2026-05-31 22:03:38"
    assert not any(rows[path]["event"] for path in aside)

    assert cards.run("predict", cards.output, cards.photos, "-o", cards.output / "again.csv") == 0
    again = rows_of(cards, "again.csv")
    assert {path for path, row in again.items() if row["kind"] == "empty"} == aside
    assert cards.discover("--no-empties")["images"] == 221


def test_a_label_brings_a_frame_back_and_a_rerun_decodes_none(cards, monkeypatch):
    rows = rows_of(cards)
    before = cards.summary()["empty_frames"]["set_aside"]
    rows["south/003.jpg"]["label"] = "mouse"
    table = [[*row.values()] for row in rows.values()]
    write_csv(cards.output / "predictions.csv", [*rows["south/003.jpg"]], table)
    with cards.sheet.open("a") as sheet:
        sheet.write("south/004.jpg,shrew\n")
    with Project.open(cards.output) as project, pytest.raises(OwcdError, match="set aside"):
        project.label(["south/005.jpg"], "vole")
    assert (
        cards.run("export", cards.output, "--format", "events", "-o", cards.output / "e.csv") == 0
    )
    assert "mouse" in {row["label"] for row in cards.table("e.csv")}
    monkeypatch.setattr(empties, "read_scene", lambda path: pytest.fail(f"decoded {path}"))
    assert cards.discover("--classes", "auto")["empty_frames"]["set_aside"] == before - 2
    rows = rows_of(cards)
    assert [rows[f"south/00{at}.jpg"]["label"] for at in (3, 4, 5)] == ["mouse", "shrew", "empty"]


def test_a_frame_that_changed_is_never_called_empty_without_doubt(cards):
    with Project.open(cards.output) as project:
        project.label([f"north/{at:03}.jpg" for at in range(50) if visitor(at) == "hare"], "blank")
        project.refit()
    called = [row for row in cards.table() if (row["label"], row["kind"]) == ("blank", "known")]
    assert called and all(row["unsure"] == "true" and "may hold" in row["note"] for row in called)


def test_what_a_detector_missed_is_flagged(cards):
    missed = {"south/008.jpg", "south/085.jpg"}
    found = {"category": "1", "conf": 0.9, "bbox": [0.1, 0.1, 0.8, 0.8]}
    images = [
        {
            "file": path,
            "detections": [found] if visitor(int(path[-7:-4])) and path not in missed else [],
        }
        for path in rows_of(cards)
        if path.endswith(".jpg")
    ]
    boxes = cards.folder / "boxes.json"
    boxes.write_text(json.dumps({"images": images, "detection_categories": {"1": "animal"}}))
    doubted = cards.discover("--boxes", boxes)["empty_frames"]["doubted"]
    assert 2 <= doubted <= 8
    boxless = [row for row in cards.table() if row["kind"] == "empty"]
    boxless.sort(key=lambda row: float(row["confidence"]))
    assert {row["path"] for row in boxless[:doubted]} >= missed
    assert [row["unsure"] for row in boxless] == ["true"] * doubted + ["false"] * (158 - doubted)
    assert rows_of(cards)["north/film.mp4"]["kind"] == "unlisted"

    # A label that is typed for such a frame outlasts tags, and does not pass to another picture.
    rows = [{**row, "label": "fox"} if row["path"] in missed else row for row in cards.table()]
    write_csv(cards.output / "predictions.csv", [*rows[0]], [[*row.values()] for row in rows])
    tagged = cards.photos / "south/008.jpg"
    tagged.write_bytes(tagged.read_bytes()[:2] + b"\xff\xfe\0\4hi" + tagged.read_bytes()[2:])
    save_frame(frame(1, seed=200), cards.photos / "south/085.jpg", seconds=171)
    cards.discover()
    assert [rows_of(cards)[path]["label"] for path in sorted(missed)] == ["fox", "empty"]


def test_the_pictures_show_the_crop_the_whole_frame_and_the_film(cards):
    with Project.open(cards.output) as project:
        ids = dict(zip(project.table.catalogue.paths, project.table.catalogue.ids, strict=True))
        small, whole, film = (
            Image.open(io.BytesIO(project.review.picture(ids[path], size)))
            for path, size in (
                ("south/000.jpg", "small"),
                ("south/000.jpg", "whole"),
                ("north/film.mp4", "whole"),
            )
        )
    red, green, _ = np.asarray(small, int).transpose(2, 0, 1)
    assert (red - green > 100).mean() > 0.25
    assert whole.size == film.size == (WIDTH, HEIGHT) and film.n_frames == 16


def test_a_folder_keeps_its_frame_and_says_when_it_is_given_another(cards, capsys):
    with Project.open(cards.output) as project:
        project.label(["south/000.jpg"], "vixen")
    # Tags change the file, and neither its features nor its subject.
    tagged = cards.photos / "south/001.jpg"
    tagged.write_bytes(tagged.read_bytes()[:2] + b"\xff\xfe\0\4hi" + tagged.read_bytes()[2:])
    summary = cards.discover("--classes", "auto")
    assert (summary["frame"], summary["embedded"]) == ("subject", 0)
    assert "--frame" not in capsys.readouterr().out
    assert cards.discover("--frame", "whole")["frame"] == "whole"
    assert "--frame whole replaces subject" in capsys.readouterr().out
    assert rows_of(cards)["south/000.jpg"]["label"] == "vixen"
    assert json.loads((cards.output / "catalogue.json").read_text())["catalogue"]["subjects"] == {}
