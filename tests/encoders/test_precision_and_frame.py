import hashlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from safetensors.torch import save_file

from owcd.cli.main import main
from owcd.encoders import embed_files, embed_pixels, names, network, onnx_export, runtimes
from owcd.encoders.quantisation import round_weights
from owcd.encoders.views import Framing
from owcd.errors import OwcdError
from owcd.models.backbones.vit import ViT

SIZE = 32


@pytest.fixture
def weights(tmp_path):
    vit = ViT(dict(width=64, depth=1, num_heads=1, patch_size=8, layer_scale=False), SIZE, 0)
    for tensor in vit.parameters():
        if tensor.ndim > 1:
            torch.nn.init.normal_(tensor, std=0.08)
    save_file(vit.state_dict(), tmp_path / "vit.safetensors")
    return tmp_path / "vit.safetensors"


def cosines(one, other):
    return (one * other).sum(axis=1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)


def test_the_whole_frame_keeps_what_is_at_the_edge():
    pixels = np.zeros((20, 80, 3), np.uint8)
    pixels[:, :10] = 255
    image = Image.fromarray(pixels)
    assert not Framing("centre").apply(image, (8, 8)).any()
    assert Framing("whole").apply(image, (8, 8))[:, 0].min() > 200
    padded = Framing("whole", pads=True)
    expected = ImageOps.pad(image, (32, 32), color=(124, 116, 104))
    np.testing.assert_array_equal(padded.apply(image, (32, 32)), expected)
    assert padded.apply(Image.new("RGB", (5000, 1)), (8, 8)).shape == (8, 8, 3)


def test_the_centre_has_the_first_releases_id_and_each_option_another(
    weights, real_photos, tmp_path
):
    def run(*options):
        words = ["embed", real_photos[0].parent, "--encoder", weights, "--image-size", SIZE]
        assert main([*map(str, words), "-o", str(tmp_path / "out.npz"), *options]) == 0
        with np.load(tmp_path / "out.npz") as file:
            return str(file["encoder_id"]), file["features"]

    words = f"{hashlib.sha256(weights.read_bytes()).hexdigest()} {SIZE} 1"
    centre, whole = run("--frame", "center"), run()
    assert centre[0] == hashlib.sha256(words.encode()).hexdigest()[:16]
    assert whole[0] == run("--frame", "whole")[0]
    assert len({centre[0], whole[0], run("--precision", "float16")[0]}) == 3
    is_same = np.isclose(centre[1], whole[1], atol=1e-5).all(axis=1)
    assert is_same.tolist() == [True, False, False]  # square, tall, wide


def test_on_a_gpu_photos_take_half_precision_and_datasets_do_not(weights, real_photos, monkeypatch):
    on_cpu = network.load_network(weights, SIZE, str(weights))
    monkeypatch.setattr(network, "load_network", lambda *_: on_cpu)
    monkeypatch.setattr(runtimes, "may_have_gpu", lambda: True)
    assert embed_files(real_photos, weights, SIZE).precision == "float32"  # only its driver
    monkeypatch.setattr(network, "best_device", lambda: torch.device("cuda"))
    assert embed_files(real_photos, weights, SIZE).precision == "float16"
    pixels = torch.zeros(1, 3, SIZE, SIZE, dtype=torch.uint8)
    assert embed_pixels(pixels, weights, SIZE).precision == "float32"


def test_int8_is_close_is_exported_once_and_is_exported_again_if_damaged(
    weights, real_photos, tmp_path, monkeypatch
):
    exact = embed_files(real_photos, weights, SIZE)
    quick = embed_files(real_photos, weights, SIZE, precision="int8")
    assert quick.encoder_id != exact.encoder_id and quick.num_embedded == 3
    assert 0.99 < cosines(quick.features, exact.features).min() < 1 - 1e-7
    [export] = (tmp_path / "cache").glob("onnx-*/*.onnx")
    content, calls = export.read_bytes(), []
    assert b"DynamicQuantizeMatMul" in content
    monkeypatch.setattr(onnx_export, "export_int8", lambda *call: calls.append(call) or content)

    # A photo's features do not depend on the others in its batch.
    alone = embed_files(real_photos[2:], weights, SIZE, precision="int8", frame="centre")
    assert np.array_equal(alone.features[0], quick.features[2]) and not calls
    export.write_bytes(content[:-50] + bytes(50))
    embed_files(real_photos, weights, SIZE, precision="int8", frame="centre")
    assert len(calls) == 1 and export.read_bytes() == content


def test_a_failed_export_stops_int8_and_not_float32(weights, real_photos, monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError("no such operator\nand a long trace")

    monkeypatch.setattr(torch.onnx, "export", fail)
    with pytest.raises(OwcdError, match=r"in int8: no such operator\. Use --precision float32"):
        embed_files(real_photos, weights, SIZE, precision="int8")
    assert embed_files(real_photos, weights, SIZE).num_embedded == 3


@given(st.integers(1, 9), st.integers(0, 10**6))
def test_rounded_weights_are_near_and_cannot_overflow_sixteen_bits(rows, seed):
    matrix = np.random.default_rng(seed).standard_t(2, (rows, 5)).astype(np.float32)
    integers, steps = round_weights(matrix)
    assert (np.abs(integers * steps - matrix) <= 0.501 * steps).all()
    pairs = np.add.reduceat(integers.astype(int), range(0, rows, 2))
    assert 255 * np.abs(pairs).max() < 2**15


def test_half_precision_falls_back_where_it_overflows():
    def embed(images):
        return (images.flatten(1).float() * 200) @ torch.ones(12, 1)

    half = network.Network(embed, (2, 2), torch.device("cpu"), half=True)
    assert half(np.full((1, 2, 2, 3), 255, np.uint8)).item() == 255 * 200 * 12


@pytest.mark.cuda
def test_half_precision_on_a_gpu_is_close(weights, real_photos):
    exact, half = (
        embed_files(real_photos, weights, SIZE, precision=each) for each in ("float32", "float16")
    )
    assert cosines(exact.features, half.features).min() > 0.999


def test_the_estimate_follows_the_size_the_precision_and_the_processor(monkeypatch):
    monkeypatch.setattr(names, "has_vnni", lambda: False)
    plain, without = names.images_per_second(), names.images_per_second(precision="int8")
    monkeypatch.setattr(names, "has_vnni", lambda: True)
    assert plain < without < names.images_per_second(precision="int8")
    assert names.images_per_second(image_size=112) == pytest.approx(4 * plain)
    assert names.images_per_second(megabytes=5) < plain
