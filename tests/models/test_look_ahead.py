"""The look-ahead step, against differentiating through a copy of the weights."""

import copy

import pytest
import torch
from torch.func import functional_call

from owcd.apis.train import train
from owcd.errors import OwcdError
from owcd.models import Network
from owcd.models.look_ahead import LookAhead
from owcd.models.side_networks import SimilarityNetwork, WeightNetwork
from tests.tiny import TINY_VIT, tiny_config

CNN = dict(type="SmallCNN", channels=(4,), strides=(2,), width=16)


@pytest.mark.parametrize("backbone, pieces", [(CNN, None), (TINY_VIT, None), (TINY_VIT, 4)])
def test_it_gives_the_side_network_the_outer_gradient_and_leaves_no_trace(backbone, pieces):
    images, aim = torch.randn(10, 1, 8, 8), torch.randn(10, 16)
    network, side = Network(images[:1], 3, backbone), WeightNetwork(16)
    look_ahead = LookAhead(network, side, rate=0.5)
    reference, reference_side = copy.deepcopy(network), copy.deepcopy(side)
    network.micro_batch_size = pieces

    def inner(network, side):
        features = network(images)
        return (side(features) * (features * aim).sum(1)).mean()

    weights = {key: each for key, each in reference.named_parameters() if each.requires_grad}
    gradients = torch.autograd.grad(
        inner(reference, reference_side), [*weights.values()], create_graph=True
    )
    stepped = {key: weights[key] - 0.5 * each for key, each in zip(weights, gradients, strict=True)}
    expected = (functional_call(reference, stepped, images[:6]) * aim[4:]).sum()
    expected.backward()

    loss = inner(network, side)
    before = copy.deepcopy(network.state_dict())
    outer = look_ahead(loss, lambda: (network(images[:6]) * aim[4:]).sum())
    outer.backward()
    torch.testing.assert_close(outer, expected)
    assert side.hidden.weight.grad.abs().max() > 1e-4
    for ours, theirs in zip(side.parameters(), reference_side.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-5, rtol=1e-3)
    assert all(each.grad is None for each in network.parameters())
    torch.testing.assert_close(network.state_dict(), before, atol=0, rtol=0)

    loss.backward()  # the main step still has its graph
    own = [each.grad for each in network.parameters() if each.requires_grad]
    torch.testing.assert_close(own, list(gradients), atol=1e-5, rtol=1e-3)


def test_the_similarity_network_is_an_mlp_on_joined_pairs():
    side, rows = SimilarityNetwork(5, width=7), torch.randn(4, 5)
    pairs = torch.cat([rows[None].expand(4, -1, -1), rows[:, None].expand(-1, 4, -1)], 2)
    torch.testing.assert_close(side(rows), side.output(side.hidden(pairs).relu())[..., 0].sigmoid())


def test_a_compiled_network_is_refused(tmp_path):
    with pytest.raises(OwcdError, match="second derivatives.*compile=False"):
        train(tiny_config("OpenLDN", tmp_path, {"compile": True}))
