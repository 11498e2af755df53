from argparse import Namespace
from fractions import Fraction

import pytest
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from owcd.compat import import_mmpretrain_models
from owcd.errors import OwcdError
from owcd.models.backbones.vit import ViT
from owcd.models.backbones.weights import load_weights

WIDTH, HEADS, DEPTH, PATCH = 16, 2, 3, 4
LAYERS = dict(norm1=(16,), norm2=(16,))
LAYERS |= {"attn.qkv": (48, 16), "attn.proj": (16, 16), "mlp.fc1": (64, 16), "mlp.fc2": (16, 64)}


def tiny_vit(layer_scale=False, image_size=12, trainable_blocks=1):
    arch = dict(width=WIDTH, depth=DEPTH, num_heads=HEADS, patch_size=PATCH)
    return ViT(arch | dict(layer_scale=layer_scale), image_size, trainable_blocks)


def dino_state(layer_scale=False):
    """Random weights for 12-pixel images, named as facebookresearch's DINO and DINOv2 do."""
    layers = {"patch_embed.proj": (WIDTH, 3, PATCH, PATCH), "norm": (WIDTH,)}
    layers |= {f"blocks.{i}.{name}": shape for i in range(DEPTH) for name, shape in LAYERS.items()}
    shapes = {"cls_token": (1, 1, WIDTH), "pos_embed": (1, 10, WIDTH)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    if layer_scale:
        shapes |= {f"blocks.{i}.ls{j}.gamma": (WIDTH,) for i in range(DEPTH) for j in (1, 2)}
        shapes["mask_token"] = (1, WIDTH)
    generator = torch.Generator().manual_seed(0)
    return {key: torch.randn(shape, generator=generator) / 2 for key, shape in shapes.items()}


def hugging_face_state(state, layer_scale):
    names = {
        "cls_token": "embeddings.cls_token",
        "mask_token": "embeddings.mask_token",
        "pos_embed": "embeddings.position_embeddings",
        "patch_embed.proj": "embeddings.patch_embeddings.projection",
        "norm.": "layernorm.",
        "blocks": "encoder.layer",
        "attn.proj": "attention.output.dense",
    }
    if layer_scale:
        names |= {f"ls{i}.gamma": f"layer_scale{i}.lambda1" for i in (1, 2)}
    else:
        names |= {"norm1": "layernorm_before", "norm2": "layernorm_after"}
        names |= {"mlp.fc1": "intermediate.dense", "mlp.fc2": "output.dense"}
    renamed = {"pooler.dense.bias": torch.zeros(WIDTH)}
    for key, value in state.items():
        for old, new in names.items():
            key = key.replace(old, new)
        if "attn.qkv" not in key:
            renamed[key] = value
            continue
        for name, part in zip(("query", "key", "value"), value.chunk(3), strict=True):
            renamed[key.replace("attn.qkv", f"attention.attention.{name}")] = part.clone()
    return renamed


def reference_features(state, images):
    """The ViT of Dosovitskiy et al., straight from DINO's names."""

    def weights(name):
        return state[f"{name}.weight"], state[f"{name}.bias"]

    def norm(tokens, name):
        return functional.layer_norm(tokens, (WIDTH,), *weights(name), eps=1e-6)

    patches = functional.conv2d(images, *weights("patch_embed.proj"), stride=PATCH)
    grid = state["pos_embed"][0, 1:].T.reshape(1, WIDTH, 3, 3)
    patches = patches + functional.interpolate(grid, patches.shape[2:], mode="bicubic")
    first = (state["cls_token"] + state["pos_embed"][:, :1]).expand(len(images), 1, WIDTH)
    tokens = torch.cat([first, patches.flatten(2).mT], 1)
    for block in (f"blocks.{i}" for i in range(DEPTH)):
        mixed = functional.linear(norm(tokens, f"{block}.norm1"), *weights(f"{block}.attn.qkv"))
        q, k, v = (each.unflatten(2, (HEADS, -1)).transpose(1, 2) for each in mixed.chunk(3, -1))
        mixed = ((q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v).transpose(1, 2).flatten(2)
        mixed = functional.linear(mixed, *weights(f"{block}.attn.proj"))
        tokens = tokens + mixed * state.get(f"{block}.ls1.gamma", 1)
        hidden = functional.linear(norm(tokens, f"{block}.norm2"), *weights(f"{block}.mlp.fc1"))
        hidden = functional.linear(functional.gelu(hidden), *weights(f"{block}.mlp.fc2"))
        tokens = tokens + hidden * state.get(f"{block}.ls2.gamma", 1)
    return norm(tokens, "norm")[:, 0]


def load(backbone, content, tmp_path):
    torch.save(content, tmp_path / "weights.pth.tar")
    load_weights(backbone, str(tmp_path / "weights.pth.tar"))
    return backbone


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


@pytest.mark.parametrize("layer_scale", [False, True], ids=["dino", "dinov2"])
@pytest.mark.parametrize("layout", ["release", "full checkpoint", "hugging face"])
@pytest.mark.parametrize(("built_for", "side"), [(12, 12), (20, 20), (12, 8)])
def test_loaded_vit_matches_the_formula(tmp_path, layer_scale, layout, built_for, side):
    state, vit = dino_state(layer_scale), tiny_vit(layer_scale, built_for)
    if layout == "hugging face":
        save_file(hugging_face_state(state, layer_scale), tmp_path / "model.safetensors")
        load_weights(vit, str(tmp_path))
    elif layout == "release":
        load(vit, state, tmp_path)
    else:
        teacher = prefixed("backbone.", state) | {"head.mlp.0.bias": torch.zeros(2)}
        load(vit, {"teacher": teacher, "args": Namespace(lr=1)}, tmp_path)
    images = torch.randn(2, 3, side, side, generator=torch.Generator().manual_seed(1))
    torch.testing.assert_close(vit(images), reference_features(state, images), atol=1e-4, rtol=0)


@pytest.mark.parametrize("blocks", [0, 1, 2])
def test_only_the_last_blocks_train_and_keep_a_graph(blocks):
    vit = tiny_vit(True, trainable_blocks=blocks)
    recorded = []
    vit.transformer.layers[0].register_forward_hook(lambda *io: recorded.append(io[2].grad_fn))
    features = vit(torch.randn(2, 3, 12, 12))
    assert recorded == [None] and features.requires_grad == bool(blocks)
    if blocks:
        features[:, 0].sum().backward()
    expected = tuple(f"transformer.layers.{i}." for i in range(DEPTH - blocks, DEPTH))
    for name, parameter in vit.named_parameters():
        assert parameter.requires_grad == (parameter.grad is not None) == name.startswith(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(arch="dinov2-smal"), "Did you mean 'dinov2-small'"),
        (dict(image_size=100), "multiple of 14"),
        (dict(trainable_blocks=13), "from 0 to 12"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(OwcdError, match=message):
        ViT(**settings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"norm.bias": None}, "1 missing: ln1.bias"),
        ({"norm.bias": torch.zeros(3)}, r"ln1.bias is \[3\], not \[16\]"),
        ({"pos_embed": torch.zeros(1, 12, 16)}, r"pos_embed is \[1, 12, 16\]"),
        ({"norm.bias": torch.full((16,), torch.nan)}, "not finite: ln1.bias"),
        ({"blocks.3.norm1.bias": torch.zeros(16)}, "left over .*layers.3.ln1.bias"),
        ({"register_tokens": torch.zeros(1, 4, 16)}, "left over .*register_tokens"),
        ({"note": Fraction(1, 2)}, "could run code"),
    ],
)
def test_unfit_weights_are_refused_and_change_nothing(tmp_path, change, message):
    vit = tiny_vit()
    with pytest.raises(OwcdError, match=message):
        load(vit, dino_state() | change, tmp_path)
    assert not vit.transformer.cls_token.any()


@pytest.mark.parametrize("content", [b"", b"<html>Sign in</html>", b"\xff\0\0\0\0\0\0\0{"])
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(OwcdError, match="model.safetensors: it is damaged"):
        load_weights(tiny_vit(), str(tmp_path))


@pytest.mark.parametrize("build", [tiny_vit, lambda: nn.Sequential(nn.Linear(2, 2))])
@pytest.mark.parametrize("prefix", ["", "network.backbone."])
def test_a_backbone_reads_its_own_state_and_owcd_checkpoints(tmp_path, build, prefix):
    state = build().state_dict()
    content = state
    if prefix:
        others = prefixed("average.backbone.", build().state_dict())
        content = {"meta": {"epoch": 1}, "state_dict": others | prefixed(prefix, state)}
    torch.testing.assert_close(load(build(), content, tmp_path).state_dict(), state)


def test_torchvision_resnet_gives_torchvisions_features(tmp_path):
    theirs = torchvision.models.resnet18().eval()
    ours = load(import_mmpretrain_models().ResNet(depth=18), theirs.state_dict(), tmp_path)
    ours.eval()
    theirs.fc = nn.Identity()
    images = torch.randn(1, 3, 32, 32)
    torch.testing.assert_close(ours(images)[0].mean((2, 3)), theirs(images))


@pytest.mark.parametrize("prefix", ["", "module.encoder."])
def test_orca_simclr_names_load_and_a_deeper_resnet_does_not(tmp_path, prefix):
    def resnet(depth):
        return import_mmpretrain_models().ResNet_CIFAR(depth, base_channels=4, stem_channels=4)

    state = resnet(18).state_dict()
    released = {key.replace("downsample", "shortcut"): value for key, value in state.items()}
    released = {key: value for key, value in released.items() if "num_batches" not in key}
    content = prefixed(prefix, released | {"linear.weight": torch.zeros(3)})
    loaded = load(resnet(18), {"state_dict": content} if prefix else content, tmp_path)
    torch.testing.assert_close(loaded.state_dict(), state)
    with pytest.raises(OwcdError, match="left over inside the backbone: layer1.2"):
        load(resnet(18), resnet(34).state_dict(), tmp_path)


def test_a_vit_with_registers_equals_that_of_transformers(tmp_path):
    from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

    sizes = dict(hidden_size=WIDTH, num_hidden_layers=DEPTH, num_attention_heads=HEADS)
    theirs = Dinov2WithRegistersModel(
        Dinov2WithRegistersConfig(**sizes, patch_size=PATCH, image_size=28)
    ).eval()
    for weight in theirs.parameters():
        nn.init.normal_(weight, std=0.5)
    theirs.save_pretrained(tmp_path)
    arch = dict(width=WIDTH, depth=DEPTH, num_heads=HEADS, patch_size=PATCH, layer_scale=True)
    ours, images = ViT(dict(arch, registers=4), image_size=12), torch.randn(2, 3, 12, 12)
    load_weights(ours, str(tmp_path))
    torch.testing.assert_close(ours(images), theirs(images).pooler_output, atol=1e-4, rtol=1e-4)
