"""Scientific TIFFs, and what is passed over in a folder."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from owcd.errors import OwcdError
from owcd.photos import images
from owcd.photos.images import UnreadableImage, probe_image, read_geometry, read_image
from owcd.photos.labels import read_photo_set
from tests.photos.test_images import GREY, PHOTO, PIXELS, X, error_of


def save(path, pixels, no_data=None, orientation=1, **options):
    tags = [(274, "H", 1, orientation)] + ([(42113, "s", 0, no_data)] if no_data else [])
    tifffile.imwrite(path, pixels, extratags=tags, **{"photometric": "minisblack", **options})
    return path


@given(
    kind=st.sampled_from(["uint8", "uint16", "int16", "uint32", "float16", "float32", "float64"]),
    bands=st.sampled_from([3, 4, 9]),
    is_planar=st.booleans(),
    compression=st.sampled_from([None, "lzw", "zlib", "zstd"]),
    tile=st.sampled_from([None, (16, 16)]),
    turn=st.sampled_from([(1, 0), (3, 2), (6, 1), (8, 3)]),
)
@settings(max_examples=60)
def test_every_layout_gives_the_same_picture(
    tmp_path_factory, kind, bands, is_planar, compression, tile, turn
):
    values = np.dstack([PIXELS, *[255 - GREY[..., 0]] * (bands - 3)]).astype(kind)
    values = np.rot90(values / 255 if "float" in kind else values, turn[1])
    path = save(
        tmp_path_factory.getbasetemp() / "a.tif",
        np.moveaxis(values, 2, 0) if is_planar else values,
        orientation=turn[0],
        planarconfig="separate" if is_planar else "contig",
        compression=compression,
        tile=tile,
    )
    assert probe_image(path) is None and error_of(path, PIXELS) < 1
    assert read_geometry(path) == (values.shape[1::-1], turn[0])


@pytest.mark.parametrize(
    ("kind", "value", "tag"),
    [
        ("float32", -9999, "-9999"),
        ("float32", -9999, None),
        ("float32", -3.4e38, "-3.39999999999999996e+38"),
        ("float64", np.nan, "nan"),
        ("uint16", 65535, "65535"),
        ("uint16", 0, "0"),
        ("int16", -32768, None),
    ],
)
def test_no_data_takes_no_part_in_the_scale(tmp_path, kind, value, tag):
    values, expected = (1000 + 30 * X).astype(kind), np.dstack([X * 255 / 63] * 3)
    values[:9], expected[:9] = value, 0
    assert error_of(save(tmp_path / "a.tif", values, tag), expected) < 1


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_infrared_is_told_from_alpha(tmp_path, scale):
    options = dict(photometric="rgb", extrasamples=["unassalpha"])
    infrared = np.where(X < 40, 0, 192 + X).astype(np.uint8)  # mostly beyond the flight's edge
    assert (
        error_of(save(tmp_path / "a.tif", np.dstack([PIXELS, infrared]) * scale, **options), PIXELS)
        < 1
    )
    alpha = np.where(X < 40, 0, 255).astype(np.uint8)
    path = save(tmp_path / "b.tif", np.dstack([PIXELS, alpha]) * scale, **options)
    assert error_of(path, np.where(alpha[..., None], PIXELS, 255)) < 1


def test_limits_and_damage(tmp_path, monkeypatch):
    path = save(tmp_path / "a.tif", X.astype(float))
    (tmp_path / "b.tif").write_bytes(path.read_bytes()[:-99])
    assert probe_image(tmp_path / "b.tif") == "the file is cut short"
    monkeypatch.setattr(images, "MAX_TIFF_BYTES", 1000)
    assert "over the limit" in probe_image(path)


@settings(max_examples=100)
@given(st.integers(0, 260), st.binary(min_size=1, max_size=1))
def test_a_damaged_header_gives_a_picture_or_a_reason(tmp_path_factory, position, junk):
    path = save(tmp_path_factory.getbasetemp() / "a.tif", X.astype(np.float32), "-1")
    content = path.read_bytes()
    path.write_bytes(content[:position] + junk + content[position + 1 :])
    try:
        assert read_image(path).mode == "RGB"
    except UnreadableImage as error:
        assert error.reason


def test_what_is_passed_over_is_named(tmp_path):
    with pytest.raises(OwcdError, match="no photos"):
        read_photo_set(tmp_path)
    save(tmp_path / "stack.tif", np.stack([X] * 2).astype(np.uint8))
    save(tmp_path / "bands.tif", np.dstack([X] * 5).astype(np.uint8), planarconfig="contig")
    with tifffile.TiffWriter(tmp_path / "pyramid.tif") as writer:
        writer.write(PIXELS[::4, ::4], subfiletype=1)
        writer.write(PIXELS)
    for name in ("moving.gif", "camera.mpo"):
        PHOTO.save(tmp_path / name, save_all=True, append_images=[Image.fromarray(GREY)])
    (tmp_path / "._moving.gif").write_bytes(b"\0\5\x16\7")
    assert {each.kind: each.cases for each in read_photo_set(tmp_path).problems} == {
        "companions": ("._moving.gif",),
        "further_pages": ("moving.gif", "stack.tif"),
        "further_bands": ("bands.tif",),
    }
    assert error_of(tmp_path / "pyramid.tif", PIXELS) == 0
