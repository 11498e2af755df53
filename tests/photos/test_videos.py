import struct

import numpy as np
import pytest

from owcd.photos import videos
from owcd.photos.capture import clock_text
from owcd.photos.images import UnreadableImage, inspect_image, read_film, read_image, read_stills
from owcd.photos.labels import read_photo_set
from owcd.photos.scan import find_images
from tests.cameras import HEIGHT, WIDTH, frame, save_video


@pytest.fixture(scope="module")
def visit():
    """Four seconds, which begin black. A fox is there for 0.6 of them."""
    frames = [frame(animal="fox" if 24 <= at < 30 else None, seed=at) for at in range(40)]
    return [frames[0].point(lambda level: 0), *frames[1:]]


def shows_fox(image):
    red, green, _ = np.asarray(image, int)[96, 112]
    return red - green > 100


@pytest.mark.parametrize(
    ("name", "codec", "group"),
    [("a.AVI", "mjpeg", 1), ("a.avi", "mpeg4", 12), ("a.MP4", "h264", 250), ("a.mov", "h264", 7)],
)
def test_a_video_is_read_as_the_frames_in_which_something_happens(
    tmp_path, visit, name, codec, group
):
    path = save_video(visit, tmp_path / name, codec, group=group)
    stills = read_stills(path)
    assert 1 <= len(stills) <= 3 and all(map(shows_fox, stills))
    assert read_image(path).tobytes() == stills[0].tobytes()
    film = [shows_fox(each) for each in read_film(path, WIDTH)]
    assert 14 <= len(film) <= 16 and not any(film[:8] + film[-3:]) and any(film)
    assert {each.size for each in read_film(path, WIDTH // 2)} == {(WIDTH // 2, HEIGHT // 2)}


def test_a_video_comes_out_upright(tmp_path, visit):
    path = save_video(visit[24:26], tmp_path / "a.mp4", rotation=90)
    error = np.asarray(read_image(path), float) - np.rot90(np.asarray(visit[24]))
    assert np.abs(error).mean() < 10


def test_a_video_has_the_time_of_its_camera_or_its_name(tmp_path, visit):
    save_video(visit[:2], tmp_path / "a.mp4", creation_time="2026-05-31T22:10:05Z")
    save_video(visit[:2], tmp_path / "20260601_030405.mp4")
    save_video(visit[:2], tmp_path / "none.mp4")
    # Cameras put an IDIT chunk in an AVI's header. Here it takes the place of some padding.
    content = bytearray(save_video(visit[:2], tmp_path / "b.avi", "mjpeg").read_bytes())
    at, date = content.index(b"JUNK"), b"TUE JUN 02 04:05:06 2026\n\0"
    rest = int.from_bytes(content[at + 4 : at + 8], "little") - 34
    content[at : at + 42] = struct.pack("<4sI26s4sI", b"IDIT", 26, date, b"JUNK", rest)
    (tmp_path / "b.avi").write_bytes(content)
    assert {file: clock_text(time) for file, time in read_photo_set(tmp_path).times.items()} == {
        "20260601_030405.mp4": "2026-06-01 03:04:05",
        "a.mp4": "2026-05-31 22:10:05",
        "b.avi": "2026-06-02 04:05:06",
        "none.mp4": "",
    }


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_a_damaged_video_is_unreadable(tmp_path, visit, name):
    path = save_video(visit, tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert inspect_image(path).fault == "the file is cut short"
    with pytest.raises(UnreadableImage, match="cut short"):
        read_image(path)
    path.write_bytes(b"no film" * 99)
    assert inspect_image(path).fault == "not a video, or it is damaged"


def test_a_list_of_other_files_is_no_video(tmp_path, visit, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_video(visit[:2], tmp_path / "other.avi")
    (tmp_path / "a.avi").write_text("ffconcat version 1.0\nfile other.avi\n")
    assert inspect_image(tmp_path / "a.avi").fault == "not a video, or it is damaged"


def test_a_long_video_is_refused_by_its_header_and_a_shorter_one_is_sampled(tmp_path, visit):
    small = [visit[1].resize((32, 24))]
    longest = save_video(small * 60 * videos.MAX_MINUTES, tmp_path / "a.avi", rate=1)
    assert len(read_film(longest, 32)) == videos.MOST_SAMPLED
    beyond = save_video(small * (60 * videos.MAX_MINUTES + 2), tmp_path / "b.avi", rate=1)
    assert inspect_image(beyond).fault == "longer than the limit of 10 minutes"


def test_a_live_photo_is_one_shot(tmp_path):
    for name in ("a.HEIC", "a.MOV", "b.jpg", "b.avi", "._b.avi"):
        (tmp_path / name).touch()
    assert find_images(tmp_path) == ["a.HEIC", "b.avi", "b.jpg"]
