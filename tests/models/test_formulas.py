"""Each loss and plug-in against its published formula, written out the slow way."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize
from torch.testing import assert_close

from owcd import models
from owcd.errors import OwcdError
from owcd.models import losses, priors
from owcd.models.refiners import PUBatch
from owcd.models.refiners.class_prior import best_bin_estimate
from owcd.ops.pooling import largest_in_rows
from owcd.ops.sinkhorn import sinkhorn
from owcd.structures import Task


def plain_sinkhorn(logits, epsilon, num_iters, prior):
    plan = np.exp((logits - logits.max()) / epsilon)
    plan /= plan.sum()
    for _ in range(num_iters):
        plan *= prior / plan.sum(0)
        plan /= plan.sum(1, keepdims=True) * len(plan)
    return plan / plan.sum(1, keepdims=True)


@given(rows=st.integers(1, 40), classes=st.integers(1, 12), num_iters=st.integers(1, 6))
def test_sinkhorn_equals_the_plain_iteration(rows, classes, num_iters):
    logits, prior = 2 * torch.rand(rows, classes) - 1, torch.rand(classes).softmax(0)
    expected = plain_sinkhorn(logits.double().numpy(), 0.05, num_iters, prior.numpy())
    np.testing.assert_allclose(sinkhorn(logits, 0.05, num_iters, prior), expected, atol=1e-4)


def test_sinkhorn_reaches_its_prior():
    q = models.SinkhornAssigner(0.1, 200, prior=[6, 3, 1])(torch.rand(50, 3))
    assert_close(q.mean(0), torch.tensor([0.6, 0.3, 0.1]), atol=1e-4, rtol=0)


def test_priors():
    balanced = priors.BalancedPrior(Task(4, (50, 20), 330, (1,)))
    assert_close(balanced.shares, torch.tensor([50.0, 80, 100, 100]) / 330)
    logits = torch.eye(3)[[2] * 200 + [0] * 70 + [1] * 30]
    assert_close(priors.LongTailPrior(4)(logits), torch.tensor([2.0, 1, 4]) / 7)
    estimated = priors.EstimatedPrior(3, momentum=0.5, uniform_share=0.0)
    for _ in range(30):
        shares = estimated(logits)
    assert_close(shares, torch.tensor([70.0, 30, 200]) / 300)
    assert_close(estimated.eval()(logits[:5]), shares)


def test_cross_entropy_and_entropy_on_a_worked_example():
    logits = 0.5 * torch.tensor([[3.0, 1.0], [1.0, 1.0], [1.0, 9.0]]).log()
    labels, selected = torch.tensor([0, 1, 0]), torch.tensor([1.0, 1.0, 0.0])
    expected = -(math.log(0.75) + math.log(0.5)) / 2
    assert losses.CrossEntropyLoss(0.5)(logits, labels, selected).item() == pytest.approx(expected)
    divergence = 0.45 * math.log(0.9) + 0.55 * math.log(1.1)  # the mean prediction is (0.45, 0.55)
    assert losses.MeanEntropyLoss(0.5)(logits).item() == pytest.approx(divergence, abs=1e-6)
    at_prior = losses.MeanEntropyLoss(0.5)(logits, torch.tensor([0.45, 0.55]))
    assert at_prior.item() == pytest.approx(0, abs=1e-6)
    pair = -math.log(0.75 * 0.1 + 0.25 * 0.9)
    assert losses.PairLoss(0.5)(logits[:1], logits[2:]).item() == pytest.approx(pair)
    squared = losses.SquaredErrorLoss(0.5)(logits[:1], torch.tensor([[1.0, 0.0]]))
    assert squared.item() == pytest.approx(0.25**2)


def test_distillation():
    first, second = torch.rand(2, 4, 3)

    def direction(student, teacher):
        return -((teacher / 0.055).softmax(1) * (student / 0.1).log_softmax(1)).sum(1).mean()

    expected = (direction(first, second) + direction(second, first)) / 2
    assert_close(losses.DistillationLoss()(first, second, 0.5), expected)


def contrast(views, labels, temperature):
    terms = []
    for anchor in range(len(views)):
        others = [row for row in range(len(views)) if row != anchor]
        scores = {row: (views[anchor] @ views[row] / temperature).exp() for row in others}
        positives = [scores[row] for row in others if labels[row] == labels[anchor]]
        terms.append(-(torch.stack(positives) / sum(scores.values())).log().mean())
    return torch.stack(terms).mean()


def test_contrastive_losses():
    first, second = normalize(torch.randn(2, 5, 4), dim=2)
    views, labels = torch.cat([first, second]), torch.tensor([0, 1, 0, 2, 1])
    assert_close(losses.InfoNCELoss(0.5)(first, second), contrast(views, [*range(5)] * 2, 0.5))
    supcon = losses.SupConLoss(0.07)
    assert_close(supcon(first, second, labels), contrast(views, labels.repeat(2), 0.07))
    kept = torch.tensor([True, True, True, False, False])
    expected = contrast(views[kept.repeat(2)], labels[kept].repeat(2), 0.07)
    assert_close(supcon(first, second, labels, kept), expected)


def test_neighbour_loss_and_its_gradient():
    bank = normalize(torch.randn(20, 4))
    anchors = bank[:3].clone().requires_grad_()
    log_shares = (anchors @ bank.T / 0.07).log_softmax(1)
    expected = -log_shares.sort(1, descending=True).values[:, 1:5].mean()
    loss = losses.NeighbourContrastiveLoss(5)(anchors, bank)
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(loss, anchors), torch.autograd.grad(expected, anchors))


@given(length=st.integers(5, 3000), count=st.integers(1, 5))
def test_folded_selection_equals_topk(length, count):
    values = torch.rand(3, length).argsort(1).float()
    assert_close(tuple(largest_in_rows(values, count)), tuple(values.topk(count, dim=1)))


def identity_refiner(kind, **settings):
    """A refiner whose logit is its one feature."""
    refiner = kind(in_features=1, num_known=1, hidden_widths=(), **settings)
    refiner.head[0].load_state_dict({"weight": torch.ones(1, 1), "bias": torch.zeros(1)})
    return refiner


def pu_batch(logits, unlabelled, mixes, progress=0.0):
    def encode_mix(first, second, weight):
        mixes.append((first, second, weight))
        return (weight * logits[first] + (1 - weight) * logits[second])[:, None]

    return PUBatch(logits[:, None], torch.arange(unlabelled), encode_mix, progress)


def test_vpu():
    refiner, mixes = identity_refiner(models.VPURefiner), []
    scores = torch.tensor([0.8, 0.5, 0.6, 0.2, 0.1])
    logits = scores.logit()
    loss = refiner.loss(pu_batch(logits, 3, mixes))
    ((unlabelled, positive, weight),) = mixes
    assert unlabelled.tolist() == [2, 3, 4] and set(positive.tolist()) <= {0, 1}
    mixed = (weight * logits[2:] + (1 - weight) * logits[positive]).sigmoid()
    regulariser = ((weight * scores[2:] + 1 - weight).log() - mixed.log()).square().mean()
    assert_close(loss, math.log(0.3) - math.log(0.8 * 0.5) / 2 + 0.03 * regulariser)
    refiner.end_epoch()
    assert_close(refiner.known_score(logits[:, None]), scores / 0.8)


@pytest.mark.parametrize("unlabelled_score, corrected", [(0.6, False), (0.1, True)])
def test_nnpu_climbs_a_negative_risk(unlabelled_score, corrected):
    logits = torch.tensor([0.9, unlabelled_score]).logit().requires_grad_()
    risk = identity_refiner(models.NNPURefiner, prior=0.4).risk(logits[:1], logits[1:])
    negative = logits[1].sigmoid() - 0.4 * logits[0].sigmoid()
    followed = -negative if corrected else 0.4 * (-logits[0]).sigmoid() + negative
    assert risk.item() == pytest.approx(0.04 if corrected else 0.04 + 0.6 - 0.36, abs=1e-6)
    assert_close(torch.autograd.grad(risk, logits), torch.autograd.grad(followed, logits))


def test_dist_pu_in_both_phases():
    def cross_entropy(scores, labels):
        return -(labels * scores.log() + (1 - labels) * (1 - scores).log()).mean()

    refiner, mixes = identity_refiner(models.DistPURefiner, num_unlabelled=2, prior=0.25), []
    scores = torch.tensor([0.9, 0.7, 0.2])
    logits, entropy = scores.logit(), cross_entropy(scores[1:], scores[1:])
    distribution = 0.1 + (0.45 - 0.25) / 0.5
    assert_close(refiner.loss(pu_batch(logits, 2, mixes)), distribution + 0.002 * entropy)

    loss = refiner.loss(pu_batch(logits, 2, mixes, progress=5 / 6))
    ((_, partners, weight),) = mixes
    mixed = (weight * logits + (1 - weight) * logits[partners]).sigmoid()
    labels = torch.tensor([1.0, 0.7, 0.2])
    mixup = weight * cross_entropy(mixed, labels)
    mixup += (1 - weight) * cross_entropy(mixed, labels[partners])
    ramp = 1 - math.cos(math.radians(60))
    rest = 0.004 * ramp * entropy + 0.04 * cross_entropy(mixed, mixed) + 5 * mixup
    assert_close(loss, distribution + rest)


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_pu_prior_is_estimated_from_scores(share):
    count = round(5000 * share)
    positive = torch.randn(5000) + 2
    unlabelled = torch.cat([torch.randn(count) + 2, torch.randn(5000 - count) - 2])
    refiner = identity_refiner(models.NNPURefiner)
    refiner.observe(positive, unlabelled)
    refiner.end_epoch()
    assert refiner.prior.item() == pytest.approx(share, abs=0.03)
    assert best_bin_estimate(torch.tensor([0.0, 900]), torch.tensor([750.0, 250])) == 0.25


def test_class_wise_selection_ramps():
    confidence, label = torch.arange(13.0), torch.tensor([0] * 10 + [1, 1, -1])
    selector = models.ClassWiseSelector(0.3, 0.9)
    assert selector(confidence, label, 0).nonzero()[:, 0].tolist() == [7, 8, 9, 11]
    assert selector(confidence, label, 0.5).nonzero()[:, 0].tolist() == [*range(4, 12)]


@given(classes=st.integers(2, 40), spare=st.integers(-1, 5))
def test_etf_is_a_simplex(classes, spare):
    frame = models.ETFHead(classes + spare, classes).prototypes
    expected = (classes * torch.eye(classes) - 1) / (classes - 1)
    assert_close(frame @ frame.T, expected, atol=1e-5, rtol=0)


def test_etf_variants():
    with pytest.raises(OwcdError, match="at least 9 wide"):
        models.ETFHead(8, 10)
    assert not list(models.ETFHead(8, 4).parameters())

    rotation = models.ETFHead(8, 4, "rotation")
    assert rotation.prototypes.requires_grad
    assert_close(rotation.prototypes @ rotation.prototypes.T, torch.eye(4))

    reallocate = models.ETFHead(8, 4, "reallocate")
    assert_close(reallocate.prototypes, reallocate.learned.prototypes)
    shuffled = reallocate.frame[[2, 0, 3, 1]]
    reallocate.end_warmup(normalize(shuffled + 0.1 * torch.randn(4, 8)))
    assert torch.equal(reallocate.prototypes, shuffled)


@pytest.mark.parametrize(
    "ratios, sizes, target",
    [
        ((0.2, 1, 2), [20, 100, 200], 1),
        ((0.4, 1, 2.5, 3), [40, 100, 250, 300], 1),
        ((0.2, 0.4, 1, 2, 3), [20, 40, 100, 200, 300], 2),
    ],
)
def test_hierarchy_levels(ratios, sizes, target):
    head, features = models.HierarchicalHead(6, 100, ratios), torch.randn(4, 6)
    logits = head.level_logits(features)
    assert [level.shape[1] for level in logits] == sizes
    assert_close(logits[target], head(features))
    assert_close(head.affinity(0), head.levels[0].prototypes @ head.prototypes.T)
