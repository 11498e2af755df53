"""The methods of 2024 and 2025, and the terms that they lend to others, against their formulas."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score
from torch.nn.functional import cross_entropy, normalize, one_hot
from torch.testing import assert_close

from owcd.algorithms.selex import assign_with_room, level_sizes
from owcd.apis.train import train
from owcd.engine.checkpoint import read_checkpoint
from owcd.engine.optimisers import SGDAndAdam
from owcd.errors import OwcdError
from owcd.ops.hyperbolic import distances, mobius_add, to_ball
from owcd.ops.ward import ward_clusters
from owcd.structures import Batch, Clock
from tests.algorithms.test_steps import LABELS, build
from tests.tiny import tiny_config

BATCH = Batch(
    torch.randn(16, 6, generator=torch.Generator().manual_seed(0)), torch.arange(16), LABELS
)
IS_LABELLED = (torch.arange(16) < 4).repeat(2)


def contrast(similarity, labels, without_positive=False):
    """The mean over views of minus the mean log-probability of their positives, by loops."""
    labels, losses = labels.repeat(2), []
    for row, line in enumerate(similarity):
        others = torch.arange(len(line)) != row
        positives = others & (labels == labels[row])
        counted = others & ~positives if without_positive else others
        losses.append(line[counted].logsumexp(0) - line[positives].mean())
    return torch.stack(losses).mean()


def test_legogcd_sharpens_sure_known_guesses_and_ties_the_views():
    lego = build("LegoGCD", extra_losses=dict(known=dict(threshold=0.6)))
    shares = lego.extra_losses["known"].shares.copy_(torch.rand(5).softmax(0)).clone()
    terms, logits = lego.loss(BATCH), torch.cat(lego.views) @ lego.prototypes.T
    p = (logits / 0.1).softmax(1)
    sure = ~IS_LABELLED & (p.amax(1) >= 0.6) & (p.argmax(1) < 2)
    shifted = (logits / 0.05 + 0.4 * shares.log()).log_softmax(1)
    entropies = -((logits / 0.05).softmax(1) * shifted).sum(1)
    assert 0 < sure.sum() < 24
    assert_close(terms["loss_extra_known"], 2 * (sure * entropies).mean())
    moved = 0.999 * shares + 0.001 * logits.softmax(1).mean(0)
    assert_close(lego.extra_losses["known"].shares, moved)
    ratio = p[:16].softmax(1) / p[16:].softmax(1)
    assert_close(terms["loss_extra_views"], 0.65 * (p[:16] * ratio.log()).sum(1).mean())


def test_protogcd_hardens_the_surest_targets_and_parts_the_prototypes():
    proto = build("ProtoGCD", teacher_ramp_epochs=10)
    proto.clock = Clock(3, 20)
    terms, logits = proto.loss(BATCH), [view @ proto.prototypes.T for view in proto.views]
    expected = 0
    for student, teacher in (logits, logits[::-1]):
        targets = (teacher / 0.05).softmax(1).detach()
        top = targets.topk(2).values
        surest = (top[:, 0] / (top[:, 1] + 1e-6)).topk(math.floor(0.3 * 16)).indices
        targets[surest] = one_hot(targets[surest].argmax(1), 5).float()
        expected += 0.65 * cross_entropy(student / 0.1, targets) / 2
    assert_close(terms["loss_distillation"], expected)
    cosines = (proto.prototypes @ proto.prototypes.T)[~torch.eye(5, dtype=torch.bool)].view(5, 4)
    assert_close(
        terms["loss_extra_separation"], 0.0325 * (cosines / 0.1).exp().mean(1).log().mean()
    )


def test_debgcd_weights_pseudo_labels_by_the_detectors_certainty():
    deb = build("DebGCD")
    terms, views, plug_in = deb.loss(BATCH), torch.cat(deb.views), deb.extra_losses["debiasing"]
    out, within = plug_in.detector(plug_in.detector_neck(views)).chunk(2, 1)
    o, y, rows = ((within - out) / 0.1).sigmoid(), LABELS.repeat(2), torch.arange(8)
    given, free = o[IS_LABELLED], o[~IS_LABELLED]
    detector = (-given[rows, y].log() - (1 - given[rows, 1 - y]).log()).mean()
    detector += 0.1 * torch.distributions.Bernoulli(free).entropy().mean()
    detector += 2 * (free[:12] - free[12:]).square().sum(1).mean()
    p, second = (views @ deb.prototypes.T / 0.1).softmax(1), plug_in.classifier(views) / 0.1
    weights = (2 * o.amax(1) - 1).abs() * (p.amax(1) >= 0.7)
    guessed = (weights * cross_entropy(second, p.argmax(1), reduction="none"))[~IS_LABELLED]
    classifier = (cross_entropy(second[IS_LABELLED], y) + guessed.mean()) / 2
    assert_close(terms["loss_extra_debiasing"], 2 * classifier + 0.005 * detector)


@given(curvature=st.floats(0.05, 1), scale=st.floats(0.1, 1))
def test_hyperbolic_distances_equal_the_form_with_mobius_addition(curvature, scale):
    vectors = scale * normalize(torch.randn(5, 4, dtype=torch.float64))
    points, root = to_ball(vectors, curvature), curvature**0.5
    apart = mobius_add(-points[:, None], points, curvature).norm(dim=2)
    assert_close(distances(points, curvature), 2 / root * (root * apart).atanh(), atol=1e-3, rtol=0)
    assert_close((root * points.norm(dim=1)).atanh() / root, vectors.norm(dim=1))


def test_hypsimgcd_moves_from_angles_to_distances():
    hyp = build("HypSimGCD", head=dict(type="HyperbolicHead", radius=0.8))
    hyp.clock = Clock(4, 20)
    terms, views, layer = hyp.loss(BATCH), torch.cat(hyp.views), hyp.network.head.linear
    logits = mobius_add(to_ball(0.8 * views @ layer.weight.T, 0.1), to_ball(layer.bias, 0.1), 1.0)
    supervised = cross_entropy(logits[IS_LABELLED] / 0.1, LABELS.repeat(2))
    assert_close(terms["loss_supervised"], 0.35 * supervised)
    by_angle = contrast(views @ views.T / 0.3, BATCH.ids)
    assert_close(terms["loss_self_contrastive"], 0.75 * 0.65 * by_angle)
    by_distance = contrast(-distances(to_ball(0.8 * views[IS_LABELLED], 0.1), 0.1) / 0.07, LABELS)
    assert_close(terms["loss_supervised_distance"], 0.25 * 0.35 * by_distance)


def test_one_optimiser_equals_sgd_beside_adam():
    ours, theirs = ([torch.ones(3, requires_grad=True) for _ in range(2)] for _ in range(2))
    sgd = dict(lr=0.1, momentum=0.9, weight_decay=0.1)
    both = SGDAndAdam([dict(params=ours[:1]), dict(params=ours[1:], adam_lr=0.01)], **sgd)
    apart = torch.optim.SGD(theirs[:1], **sgd), torch.optim.Adam(theirs[1:], lr=0.01)
    for gradient in torch.randn(4, 3):
        for weight in (*ours, *theirs):
            weight.grad = gradient.clone()
        for optimiser in (both, *apart):
            optimiser.step()
    assert_close(ours, theirs)


def test_cms_contrasts_views_after_a_step_of_mean_shift():
    cms = build("CMS", projector=None)
    cms.bank.copy_(normalize(torch.randn(32, 6)))
    terms, views = cms.loss(BATCH), torch.cat(cms.views)
    nearest = (views @ cms.bank.T).argsort(descending=True)[:, 1:9]
    shifted = normalize(views + cms.bank[nearest].mean(1))
    expected = contrast(shifted @ shifted.T / 0.25, BATCH.ids, without_positive=True)
    assert_close(terms["loss_self_contrastive"], 0.65 * expected)


def test_ward_equals_scipys_and_places_the_rows_that_its_tree_leaves_out():
    points = torch.randn(600, 5)
    expected = fcluster(linkage(points, "ward"), 7, "maxclust")
    assert adjusted_rand_score(expected, ward_clusters(points, 7, tree_rows=600)) == 1
    truth = torch.arange(600) % 7
    apart = points + 20 * truth[:, None]
    assert adjusted_rand_score(truth, ward_clusters(apart, 7, tree_rows=50)) == 1


@pytest.mark.parametrize("epoch, count", [(9, 1), (10, 2)])
def test_selex_gives_coarser_levels_fewer_coordinates(epoch, count):
    selex = build("SelEx", projector=None, epochs_per_level=10)
    selex.clock, _ = Clock(epoch, 50), selex.levels.copy_(torch.randint(3, (2, 16)))
    terms, views = selex.loss(BATCH), torch.cat(selex.views)
    parts = [(1 / 2, views[:, :3], selex.levels[0]), (1 / 4, views[:, :1], selex.levels[1])]
    expertise = sum(
        weight * contrast(-(part[:, None] - part).norm(dim=2) / 0.07, labels)
        for weight, part, labels in parts[:count]
    )
    assert_close(terms["loss_expertise"], 0.175 * expertise, atol=1e-4, rtol=0)
    logits = -torch.cdist(views, views) / 0.5
    smoothed = 0.25 * contrast(logits, BATCH.ids) + 0.75 * contrast(logits, torch.zeros(16))
    assert_close(terms["loss_self_contrastive"], 0.65 * smoothed)


def test_selex_halves_its_levels_and_moves_the_farthest_rows_out():
    assert level_sizes(100, 100) == [200, 100, 50, 24, 12, 6, 2]
    rows, centres = torch.tensor([[0.0], [1], [2], [3], [9]]), torch.tensor([[0.0], [10], [20]])
    found = [assign_with_room(rows, centres, torch.full((3,), 2), moves) for moves in range(3)]
    assert torch.stack(found).tolist() == [[0, 0, 0, 0, 1], [0, 0, 1, 1, 1], [0, 0, 2, 1, 1]]


@pytest.mark.parametrize("host", ["TRAILER", "TRSSL", "OpenLDN", "GCD"])
def test_any_host_takes_the_extra_losses_if_it_has_a_classifier(host, tmp_path):
    losses = dict(
        views=dict(type="ViewDivergenceLoss"),
        known=dict(type="KnownEntropyLoss", threshold=0.0),
        apart=dict(type="PrototypeSeparationLoss"),
        debiasing=dict(type="DebiasingLoss", detector_widths=(8,)),
    )
    cfg = tiny_config(host, tmp_path, {"model.extra_losses": losses})
    if host == "GCD":
        with pytest.raises(OwcdError, match="needs a head with an output for each class"):
            train(cfg)
        return
    train(cfg)
    first = read_checkpoint(tmp_path)["meta"]["history"][0]
    assert all(first[f"loss_extra_{name}"] != 0 for name in losses)


def test_a_methods_own_extra_loss_can_be_switched_off():
    terms = build("LegoGCD", extra_losses=dict(known=None)).loss(BATCH)
    assert [name for name in terms if "extra" in name] == ["loss_extra_views"]
