import os

import pytest
from PIL import Image

from owcd.errors import OwcdError
from owcd.photos.scan import OUTPUT_MARKER, find_images


def save(root, *names, format="PNG"):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(root / name, format)


def test_paths_are_relative_and_sorted_whatever_the_extension(tmp_path):
    save(tmp_path, "b/two.JPG", "a/deep/one.png", "wrong.txt", "é.Jpeg")
    (tmp_path / "labels.csv").write_text("BMW,car\n")
    (tmp_path / "empty.jpg").touch()
    expected = ["a/deep/one.png", "b/two.JPG", "empty.jpg", "wrong.txt", "é.Jpeg"]
    assert find_images(tmp_path) == expected


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "HEIF"])
def test_an_image_without_an_extension_is_found(tmp_path, format):
    import owcd.photos.images  # noqa: F401 (registers HEIF)

    save(tmp_path, "photo", format=format)
    assert find_images(tmp_path) == ["photo"]


def test_clutter_and_output_folders_are_skipped(tmp_path):
    save(tmp_path, "kept.png", "._kept.png", "__MACOSX/a.png", ".git/a.png", "x/@eaDir/a.png")
    save(tmp_path, "out/a.png", "old/deep/a.png")
    (tmp_path / "old" / OUTPUT_MARKER).touch()
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
    assert find_images(tmp_path, skip=[tmp_path / "out", tmp_path / "absent"]) == ["kept.png"]
    assert find_images(tmp_path / "old") == ["deep/a.png"]


def test_links_are_followed_once_and_loops_not_at_all(tmp_path):
    root = tmp_path / "root"
    save(tmp_path, "root/z/deep/one.png", "elsewhere/two.png", "neighbour.png")
    (root / "alias").symlink_to(root / "z/deep")
    (root / "z/loop").symlink_to(root)
    (root / "up").symlink_to(tmp_path)
    (root / "self").symlink_to(root / "self")
    (root / "drive").symlink_to(tmp_path / "elsewhere")
    (root / "broken.jpg").symlink_to(tmp_path / "gone")
    assert find_images(root) == ["broken.jpg", "drive/two.png", "z/deep/one.png"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(OwcdError, match="nowhere does not exist"):
        find_images(tmp_path / "nowhere")
