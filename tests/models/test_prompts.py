"""Prompts in the ViT."""

import pytest
import torch

from owcd.apis.train import train
from owcd.errors import OwcdError
from owcd.models.backbones.vit import ViT
from owcd.models.backbones.weights import load_state
from tests.tiny import tiny_config

ARCH = dict(width=16, depth=3, num_heads=2, patch_size=4, layer_scale=True)


def test_each_block_gets_fresh_prompts_without_a_position():
    vit, images = ViT(ARCH, 8, num_prompts=3), torch.randn(2, 3, 8, 8)
    inner = vit.transformer
    inner.prompts.data.normal_()
    tokens = torch.cat([inner.cls_token.expand(2, -1, -1), inner.patch_embed(images)[0]], 1)
    tokens = tokens + inner.pos_embed
    for block, prompts in zip(inner.layers, inner.prompts, strict=True):
        tokens, prompted = block(torch.cat([tokens, prompts.expand(2, -1, -1)], 1)).split([5, 3], 1)
    expected = inner.ln1(torch.cat([tokens[:, :1], prompted[:, :2]], 1))
    torch.testing.assert_close(vit(images, prompts=2), expected, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(vit(images), expected[:, 0], atol=1e-5, rtol=1e-4)

    vit(images)[:, 0].sum().backward()
    assert inner.prompts.grad.abs().amax((1, 2)).min() > 0
    assert all(each.grad is None for each in inner.layers[0].parameters())


def test_weights_without_prompts_load_and_trained_prompts_are_never_dropped():
    plain, prompted, images = ViT(ARCH, 8), ViT(ARCH, 8, num_prompts=2), torch.randn(2, 3, 8, 8)
    load_state(prompted, plain.state_dict(), "plain")
    other = ViT(ARCH, 8, num_prompts=2)
    load_state(other, prompted.state_dict(), "prompted")
    assert torch.equal(other(images), prompted(images))
    with pytest.raises(OwcdError, match="prompts"):
        load_state(plain, prompted.state_dict(), "prompted")
    prompted.drop_prompts()
    assert torch.equal(prompted(images), plain(images))


def test_promptcal_asks_for_its_prompts(tmp_path):
    with pytest.raises(OwcdError, match="model.backbone.num_prompts"):
        train(tiny_config("PromptCAL", tmp_path, {"model.backbone.num_prompts": 0}))
