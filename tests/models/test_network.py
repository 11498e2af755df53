"""The network around a backbone: how it pools, and how it runs a large batch in pieces."""

import copy

import pytest
import timm
import torch
from torch.testing import assert_close

from owcd.errors import OwcdError
from owcd.models import Network

SMALL_VIT = dict(img_size=32, embed_dim=24, depth=1, num_heads=2)


@pytest.mark.parametrize(
    "name, settings",
    [
        ("vit_tiny_patch16_224", SMALL_VIT),
        ("vit_tiny_patch16_224", dict(SMALL_VIT, global_pool="avg", reg_tokens=2)),
        ("vit_base_patch16_siglip_224", dict(SMALL_VIT)),
        ("deit_tiny_distilled_patch16_224", SMALL_VIT),
        (
            "swin_tiny_patch4_window7_224",
            dict(img_size=32, embed_dim=12, depths=(1, 1), num_heads=(2, 2)),
        ),
        ("convnext_atto", dict(depths=(1, 1, 1, 1))),
        ("resnet10t", {}),
    ],
)
def test_a_timm_backbone_gives_timms_own_feature(name, settings):
    images = torch.randn(3, 3, 32, 32)
    backbone = dict(type="mmpretrain.TIMMBackbone", model_name=name, **settings)
    network = Network(images[:1], 2, backbone).eval()
    reference = timm.create_model(name, num_classes=0, **settings).eval()
    reference.load_state_dict(network.backbone.timm_model.state_dict())
    assert_close(network.pool(images), reference(images), atol=1e-4, rtol=1e-4)


def test_timms_bare_maps_are_pooled_over_their_places():
    images = torch.randn(2, 3, 32, 32)
    settings = dict(img_size=32, embed_dim=12, depths=(1, 1), num_heads=(2, 2), out_indices=(1,))
    backbone = dict(model_name="swin_tiny_patch4_window7_224", features_only=True, **settings)
    network = Network(images[:1], 2, dict(type="mmpretrain.TIMMBackbone", **backbone)).eval()
    assert_close(network.pool(images), network.backbone(images)[-1].mean((1, 2)))
    assert network.width == 24


def test_bare_tokens_are_refused():
    with pytest.raises(OwcdError, match="returns 3 axes"):
        Network(torch.zeros(1, 3, 4, 4), 2, dict(type=lambda: torch.nn.Flatten(2)))


def test_micro_batches_equal_separate_passes_and_keep_no_activations():
    images, weights = torch.randn(11, 1, 8, 8), torch.randn(11, 128)
    whole = Network(images[:1], 2, dict(type="SmallCNN"))
    pieced, saved = copy.deepcopy(whole), []
    pieced.micro_batch_size = 4
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: saved.append(x.numel()) or x, lambda x: x
    ):
        features = pieced.pool(images)
    (features * weights).sum().backward()
    assert sum(saved) < 2 * images.numel()
    for first in range(3):
        expected = whole.pool(images[first::3])
        assert_close(features[first::3], expected)
        (expected * weights[first::3]).sum().backward()
    assert_close(pieced.state_dict(), whole.state_dict())
    gradients = ([each.grad for each in network.parameters()] for network in (pieced, whole))
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("channels, is_channels_last", [(4, False), (8, False), (16, True)])
def test_a_narrow_resnet_avoids_the_layout_whose_backward_pass_corrupts_memory(
    channels, is_channels_last
):
    backbone = dict(
        type="mmpretrain.ResNet_CIFAR", depth=18, base_channels=channels, stem_channels=channels
    )
    network = Network(torch.zeros(1, 3, 8, 8), 2, backbone)
    seen = []
    shortcut = network.backbone.layer2[0].downsample[0]
    shortcut.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].stride(1) == 1))
    network(torch.rand(4, 3, 8, 8))
    assert seen == [is_channels_last]
