import hashlib
import io
import pickle
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from owcd.photos.images import (
    UnreadableImage,
    content_hash,
    probe_image,
    read_image,
    resize_and_crop,
)

# pytest drops the filters that the module sets on import.
pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")

Y, X = np.mgrid[:48, :64]
PIXELS = np.stack([X * 4, Y * 5, X * 2 + Y * 2], -1).astype(np.uint8)
PHOTO = Image.fromarray(PIXELS)
GREY = np.repeat(PIXELS[..., :1], 3, -1)
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF"]


def encode(image, format, **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def error_of(path, expected):
    image = read_image(path)
    assert (image.mode, image.size) == ("RGB", expected.shape[1::-1])
    return np.abs(np.asarray(image, float) - expected).mean()


@pytest.mark.parametrize(
    ("format", "mode"),
    [(format, "RGB") for format in FORMATS]
    + [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "RGBA"), ("TIFF", "LAB"), ("PNG", "P")],
)
def test_every_format_and_mode_gives_the_same_picture_under_any_name(tmp_path, format, mode):
    image = PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)
    (tmp_path / "photo.jpg").write_bytes(encode(image, format))
    assert probe_image(tmp_path / "photo.jpg") is None
    assert error_of(tmp_path / "photo.jpg", PIXELS) < 5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied_once(tmp_path, format, orientation, turns):
    exif = Image.Exif()
    exif[0x112] = orientation
    stored = Image.fromarray(np.rot90(PIXELS, turns))
    (tmp_path / "photo").write_bytes(encode(stored, format, exif=exif.tobytes()))
    assert error_of(tmp_path / "photo", PIXELS) < 5


def test_broken_exif_does_not_lose_the_photo(tmp_path):
    PHOTO.save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xffnonsense")
    assert error_of(tmp_path / "a.jpg", PIXELS) < 5


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_parts_are_white(tmp_path, mode):
    options = {"transparency": 0} if mode == "P" else {}
    Image.new(mode, (64, 48)).save(tmp_path / "a.png", **options)
    assert error_of(tmp_path / "a.png", np.full_like(PIXELS, 255)) == 0


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("colour", [False, True])
def test_deep_images_keep_their_contrast(tmp_path, suffix, bits, colour):
    expected = PIXELS if colour else GREY
    deep = (expected * ((2**bits - 1) / 255)).round().astype(np.uint16)
    write = tifffile.imwrite if suffix == "tif" else imagecodecs.imwrite
    write(tmp_path / f"a.{suffix}", deep if colour else deep[..., 0].copy())
    assert error_of(tmp_path / f"a.{suffix}", expected) < 1


@pytest.mark.parametrize("colour", [False, True])
def test_a_deep_png_is_turned_upright_too(tmp_path, colour):
    expected = PIXELS if colour else GREY
    deep = np.rot90(expected.astype(np.uint16) * 16)
    content = bytes(imagecodecs.png_encode((deep if colour else deep[..., 0]).copy()))
    exif = Image.Exif()
    exif[0x112] = 6
    body = b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    (tmp_path / "a.png").write_bytes(content[:33] + chunk + content[33:])
    assert error_of(tmp_path / "a.png", expected) < 1


@pytest.mark.parametrize(
    "values",
    [X.astype(np.uint16) * 10 + 30_000, X.astype(np.float32) / 63, X.astype(np.int32) - 20],
    ids=["thermal", "float", "signed"],
)
def test_measurements_fill_the_range(tmp_path, values):
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert error_of(tmp_path / "a.tif", np.stack([X * 255 / 63] * 3, -1)) < 1


def test_draft_decoding_keeps_the_least_side(tmp_path):
    PHOTO.resize((1600, 1200)).save(tmp_path / "a.jpg")
    sizes = [read_image(tmp_path / "a.jpg", side).size for side in (100, 224, 601)]
    assert sizes == [(200, 150), (400, 300), (1600, 1200)]


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_cut_short_is_caught_by_the_quick_probe(tmp_path, format):
    noise = np.random.default_rng(0).integers(0, 256, PIXELS.shape, np.uint8)
    content = encode(Image.fromarray(noise), format)
    (tmp_path / "a").write_bytes(content[: len(content) * 2 // 3])
    assert probe_image(tmp_path / "a")
    with pytest.raises(UnreadableImage):
        read_image(tmp_path / "a")


def test_data_after_a_jpeg_is_no_fault(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode(PHOTO, "JPEG") + b"a motion photo's video")
    assert probe_image(tmp_path / "a.jpg") is None


def png_that_claims(side):
    content = encode(PHOTO, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", None, "missing"),
        ("a.jpg", b"<html>Not found</html>", "not an image"),
        ("a.jpg", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 5 5\n", "not an image"),
        ("a.png", png_that_claims(12_500), "limit of 150 megapixels"),
        ("a.png", png_that_claims(60_000), "limit of 150 megapixels"),
        ("a.NEF", encode(PHOTO, "TIFF"), "camera raw"),
    ],
    ids=["empty", "missing", "page", "postscript", "large", "huge", "raw"],
)
def test_the_reason_names_the_cause(tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableImage, match=reason) as caught:
        read_image(tmp_path / name)
    assert pickle.loads(pickle.dumps(caught.value)).reason == probe_image(tmp_path / name)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(FORMATS[:-1]), st.integers(0, 400), st.binary(min_size=1, max_size=1))
def test_damage_gives_an_image_or_a_reason(tmp_path_factory, format, position, junk):
    content = bytearray(encode(PHOTO, format))
    content[position : position + len(junk)] = junk
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    try:
        assert read_image(path).mode == "RGB"
    except UnreadableImage as error:
        assert error.reason


def test_the_crop_is_central_and_the_hash_is_sha256(tmp_path):
    assert np.array_equal(resize_and_crop(PHOTO, 48), PIXELS[:, 8:56])
    assert resize_and_crop(PHOTO.resize((1, 900)), (10, 20)).shape == (10, 20, 3)
    (tmp_path / "a").write_bytes(b"abc")
    assert content_hash(tmp_path / "a") == hashlib.sha256(b"abc").hexdigest()
