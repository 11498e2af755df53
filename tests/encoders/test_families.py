"""Each family of encoders against its own library, with that library's own preprocessing."""

import json
import sys

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

from owcd.cli.main import main
from owcd.encoders import embed_files, embed_pixels, names
from owcd.errors import OwcdError

TINY = dict(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, patch_size=8, image_size=32)


def pillow_processor(family):
    """In the first releases of transformers 5, Pillow's processor has the plain name."""
    name = f"{family}ImageProcessor"
    return getattr(transformers, f"{name}Pil", None) or getattr(transformers, name)


def save_siglip(folder):
    sizes = dict(intermediate_size=32, **TINY)
    text = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)
    model = transformers.SiglipModel(
        transformers.SiglipConfig(text_config=text, vision_config=sizes)
    )
    processor = pillow_processor("Siglip")(size={"height": 32, "width": 32})
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model.vision_model.eval(), processor


def save_registers(folder):
    config = transformers.Dinov2WithRegistersConfig(**TINY)
    model = transformers.Dinov2WithRegistersModel(config)
    processor = pillow_processor("Bit")(
        size={"shortest_edge": 40}, crop_size={"height": 32, "width": 32}
    )
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model.eval(), processor


@pytest.mark.parametrize(("save", "frame"), [(save_siglip, "whole"), (save_registers, "centre")])
def test_features_are_those_of_transformers(save, frame, real_photos, tmp_path):
    model, processor = save(tmp_path / "model")
    inputs = processor([Image.open(path) for path in real_photos], return_tensors="pt")
    expected = model(inputs["pixel_values"]).pooler_output.detach().numpy()
    result = embed_files(real_photos, tmp_path / "model", frame=frame)
    assert result.image_size == 32
    np.testing.assert_allclose(result.features, expected, atol=5e-3)
    assert embed_files(real_photos, tmp_path / "model", 16).features.shape == expected.shape
    with pytest.raises(OwcdError, match="a multiple of 8"):
        embed_files(real_photos, tmp_path / "model", 20)


@pytest.mark.parametrize(
    ("tower", "family", "steps", "frame"),
    [
        ("ViT", "ViT", dict(size={"height": 32, "width": 32}), "whole"),
        ("SiglipVision", "Siglip", dict(size={"height": 36, "width": 36}), "whole"),  # as so400m
        ("CLIPVision", "CLIP", dict(size={"shortest_edge": 32}, crop_size=32), "centre"),
        ("DINOv3ViT", "ViT", dict(size={"height": 32, "width": 32}), "whole"),
        ("Siglip2Vision", "Siglip2", dict(patch_size=8, max_num_patches=16), "centre"),  # NaFlex
    ],
)
def test_each_model_has_its_own_preparation(tower, family, steps, frame, real_photos, tmp_path):
    sizes = TINY | dict(intermediate_size=32, image_size=steps.get("size", {}).get("height", 32))
    model = getattr(transformers, f"{tower}Model")(getattr(transformers, f"{tower}Config")(**sizes))
    processor = pillow_processor(family)(image_mean=[0.2, 0.4, 0.6], **steps)
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    Image.open(real_photos[0]).resize((90, 90)).save(square := tmp_path / "square.png")
    output = model.eval()(*processor([Image.open(square)], return_tensors="pt").values())
    expected = output.last_hidden_state[:, 0] if tower == "ViT" else output.pooler_output
    found = embed_files([square], tmp_path / "model", None, frame=frame).features
    np.testing.assert_allclose(found, expected.detach().numpy(), atol=5e-3)


def test_features_are_those_of_open_clip(real_photos, tmp_path):
    open_clip = pytest.importorskip("open_clip")
    tower = dict(image_size=32, patch_size=8, width=16, head_width=8, layers=1)
    text = dict(context_length=4, vocab_size=9, width=8, heads=1, layers=1)
    config = dict(embed_dim=12, vision_cfg=tower, text_cfg=text, quick_gelu=True)
    model, steps = open_clip.CLIP(**config).eval(), dict(mean=[0.2, 0.4, 0.6], std=[0.3] * 3)
    torch.save(model.state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    (tmp_path / "open_clip_config.json").write_text(
        json.dumps({"model_cfg": config, "preprocess_cfg": steps})
    )
    Image.open(real_photos[0]).resize((90, 90)).save(square := tmp_path / "square.png")
    image = open_clip.image_transform(32, is_train=False, **steps)(Image.open(square))
    found = embed_files([square], tmp_path, None, frame="centre").features
    np.testing.assert_allclose(found, model.encode_image(image[None]).detach().numpy(), atol=5e-3)


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit"])
def test_timm_weights_that_leave_a_layer_random_are_refused(architecture, real_photos, tmp_path):
    model = timm.create_model(architecture, num_classes=7)
    state = model.state_dict()
    del state[[name for name, _ in model.named_parameters()][5]]
    save_file(state, tmp_path / "model.safetensors")
    config = {"architecture": architecture, "pretrained_cfg": model.pretrained_cfg}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(OwcdError, match=f"are not those of {architecture}"):
        embed_files(real_photos, tmp_path)


def test_a_model_of_another_type_is_named(real_photos, tmp_path):
    transformers.SwinConfig(architectures=["SwinModel"]).save_pretrained(tmp_path)
    save_file({"weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(OwcdError, match="of the type 'swin'"):
        embed_files(real_photos, tmp_path)


def test_a_dataset_is_framed_as_the_makers_prescribe(real_photos, tmp_path):
    model, processor = save_registers(tmp_path / "model")
    image = Image.open(real_photos[2])
    expected = model(processor([image], return_tensors="pt")["pixel_values"]).pooler_output
    pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None]
    result = embed_pixels(pixels, tmp_path / "model", None)
    np.testing.assert_allclose(result.features, expected.detach().numpy(), atol=5e-3)


def test_embed_and_a_new_discovery_folder_share_their_features(tmp_path, monkeypatch):
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path / "cache"))
    save_registers(tmp_path / "model")  # its size is not the usual one
    paths = [tmp_path / "photos" / f"{number}.png" for number in range(20)]
    paths[0].parent.mkdir()
    for seed, path in enumerate(paths):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (9, 20, 3), np.uint8)).save(
            path
        )
    words = [str(tmp_path / "photos"), "--encoder", str(tmp_path / "model"), "-o"]
    assert main(["embed", *words, str(tmp_path / "out.npz")]) == 0
    assert main(["discover", *words, str(tmp_path / "results"), "--classes", "2"]) == 0
    assert json.loads((tmp_path / "results/summary.json").read_text())["embedded"] == 0
    assert embed_files(paths, tmp_path / "model").num_embedded == 0


def test_features_are_those_of_timm(real_photos, tmp_path, monkeypatch):
    model = timm.create_model("test_resnet", num_classes=1000).eval()
    steps = {
        **model.pretrained_cfg,
        "input_size": (3, 56, 56),
        "crop_pct": 0.875,
        "mean": (0.2, 0.4, 0.6),
    }
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": "test_resnet", "pretrained_cfg": steps}
    (tmp_path / "config.json").write_text(json.dumps(config))
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=steps))
    images = torch.stack([prepare(Image.open(path)) for path in real_photos])
    expected = model.forward_head(model.forward_features(images), pre_logits=True).detach().numpy()
    found = embed_files(real_photos, tmp_path / "model.safetensors", frame="centre").features
    assert np.abs(found - expected).max() < 2e-3 * np.abs(expected).max()

    monkeypatch.setitem(sys.modules, "timm", None)  # the cached features need no extra
    assert (embed_files(real_photos, tmp_path, frame="centre").features == found).all()
    with pytest.raises(OwcdError, match="extra 'timm'. Run: pip install timm"):
        embed_files(real_photos, tmp_path, frame="whole")


@pytest.mark.parametrize(
    "name", ["resnet18", "timm/resnet18", "timm:resnet18.a1_in1k", "hf-hub:timm/resnet18.a1_in1k"]
)
def test_a_timm_model_is_found_as_timm_names_it(name):
    assert names.full_name(name) == "timm/resnet18.a1_in1k"


def test_a_lost_or_foreign_config_is_named(real_photos, tmp_path):
    save_siglip(tmp_path / "model")
    steps = tmp_path / "model/preprocessor_config.json"
    steps.write_text("{}")
    with pytest.raises(OwcdError, match="do not say how to prepare an image"):
        embed_files(real_photos, tmp_path / "model", None)
    steps.unlink()
    with pytest.raises(OwcdError, match="need preprocessor_config.json"):
        embed_files(real_photos, tmp_path / "model", None)
