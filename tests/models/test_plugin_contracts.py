"""Every registered plug-in keeps its kind's contract, empty inputs included."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from owcd.models.refiners import PUBatch
from owcd.registry import ASSIGNERS, HEADS, LOSSES, PRIORS, REFINERS, SELECTORS, registered
from owcd.structures import Task

WIDTH, CLASSES, KNOWN = 8, 5, 2
OFFERED = dict(
    in_features=WIDTH,
    num_classes=CLASSES,
    num_known=KNOWN,
    num_unlabelled=20,
    task=Task(CLASSES, (3, 3), 20, (WIDTH,)),
    imbalance=10,
    shares=(5, 4, 3, 2, 1),
)


def every(registry):
    return pytest.mark.parametrize("name", sorted(registered(registry)))


def build(registry, name, **settings):
    return registry.build(dict(type=name, **settings), default_args=OFFERED)


@every(ASSIGNERS)
@given(
    rows=st.integers(0, 30),
    scale=st.sampled_from([0.0, 1.0, 1e4]),
    dtype=st.sampled_from([torch.float32, torch.bfloat16, torch.float64]),
    with_prior=st.booleans(),
)
def test_assigner(name, rows, scale, dtype, with_prior):
    logits = (scale * torch.randn(rows, CLASSES)).to(dtype).requires_grad_()
    q = build(ASSIGNERS, name)(logits, torch.rand(CLASSES).softmax(0) if with_prior else None)
    assert q.shape == logits.shape and q.dtype == torch.float32 and not q.requires_grad
    assert (q >= 0).all()
    torch.testing.assert_close(q.sum(1), torch.ones(rows))


@every(PRIORS)
@pytest.mark.parametrize("rows", [0, 1, 200])
def test_prior(name, rows):
    shares = build(PRIORS, name)(torch.rand(rows, CLASSES))
    assert shares.shape == (CLASSES,) and (shares > 0).all()
    assert shares.sum().item() == pytest.approx(1)


@every(HEADS)
@pytest.mark.parametrize("rows", [0, 6])
def test_head(name, rows):
    head, features = build(HEADS, name), torch.randn(rows, WIDTH)
    if name == "ProjectedHeads":  # several heads in one, each with a projector of its own
        cosines = head.eval()(features)
        assert cosines.shape == (len(head), rows, CLASSES) and (cosines.abs() <= 1).all()
        return
    torch.testing.assert_close(head.prototypes.norm(dim=1), torch.ones(CLASSES))
    logits = head.classify(features)
    assert logits.shape == (rows, CLASSES) and logits.isfinite().all()
    if head.is_cosine:
        torch.testing.assert_close(head(3 * features), normalize(features) @ head.prototypes.T)


@every(SELECTORS)
@given(rows=st.integers(0, 40), progress=st.floats(0, 1))
def test_selector(name, rows, progress):
    confidence, label = torch.rand(rows) ** 0.1, torch.randint(-1, 3, (rows,))
    weight = build(SELECTORS, name)(confidence, label, progress)
    assert weight.shape == (rows,) and ((weight >= 0) & (weight <= 1)).all()
    assert not weight[label < 0].any()
    less_sure = (label[:, None] == label) & (confidence[:, None] < confidence)
    assert not (less_sure & (weight[:, None] > weight)).any()


@every(REFINERS)
@pytest.mark.parametrize("positives, unlabelled", [(4, 7), (7, 1), (0, 5), (5, 0)])
@pytest.mark.parametrize("progress", [0.0, 0.9])
def test_refiner(name, positives, unlabelled, progress):
    refiner = build(REFINERS, name, hidden_widths=(6,))
    features = torch.randn(positives + unlabelled, WIDTH, requires_grad=True)

    def encode_mix(first, second, weight):
        return weight * features[first] + (1 - weight) * features[second]

    loss = refiner.loss(PUBatch(features, torch.arange(unlabelled), encode_mix, progress))
    loss.backward()
    refiner.end_epoch()
    assert loss.shape == () and loss.isfinite()
    assert features.grad is None, "no gradient may reach the backbone"
    assert any(each.grad.any() for each in refiner.parameters()) == bool(positives and unlabelled)

    q = torch.rand(len(features), CLASSES)
    known = refiner.known_score(features) > 0.5
    expected = q.clone()
    expected[known, KNOWN:] = 0
    expected[~known, :KNOWN] = 0
    assert torch.equal(refiner.refine(q, features), expected)
    assert refiner.refine(q[:0], features[:0]).shape == (0, CLASSES)


LOSS_ARGUMENTS = {
    "CrossEntropyLoss": lambda rows, labels: (rows, labels),
    "SquaredErrorLoss": lambda rows, labels: (rows, rows.detach().flip(1).softmax(1)),
    "MeanEntropyLoss": lambda rows, labels: (rows,),
    "DistillationLoss": lambda rows, labels: (rows, rows.flip(1)),
    "HardeningDistillationLoss": lambda rows, labels: (rows, rows.flip(1), 0.5),
    "DistanceContrastiveLoss": lambda rows, labels: (rows, rows.flip(1), labels, 0.1),
    "PairLoss": lambda rows, labels: (rows, rows.flip(1)),
    "InfoNCELoss": lambda rows, labels: (rows, rows.flip(1)),
    "SupConLoss": lambda rows, labels: (rows, rows.flip(1), labels),
    "NeighbourContrastiveLoss": lambda rows, labels: (rows, torch.eye(CLASSES)),
    "DivergenceLoss": lambda rows, labels: (rows, rows.detach().flip(1).softmax(1)),
    "PairAgreementLoss": lambda rows, labels: (rows, rows.flip(1), labels[:, None] == labels),
    "PairSimilarityLoss": lambda rows, labels: (rows, (labels[:, None] == labels).float()),
    "FeatureDistillationLoss": lambda rows, labels: (rows, rows.flip(1)),
    "TeacherContrastiveLoss": lambda rows, labels: (rows, rows.flip(1), labels),
    "AffinityLoss": lambda rows, labels: (
        rows,
        rows.flip(1),
        torch.eye(CLASSES),
        labels[:, None] == torch.arange(CLASSES),
        labels[:, None] < torch.arange(CLASSES),
    ),
}


@every(LOSSES)
@pytest.mark.parametrize("count", [0, 1, 6])
def test_loss(name, count):
    rows = normalize(torch.randn(count, CLASSES)).requires_grad_()
    arguments = LOSS_ARGUMENTS[name](rows, torch.arange(count) % 2)
    loss = build(LOSSES, name)(*arguments)
    loss.backward()
    assert loss.shape == () and loss.isfinite() and rows.grad.isfinite().all()
    assert count or loss == 0
    torch.testing.assert_close(build(LOSSES, name, weight=3.0)(*arguments), 3 * loss)


@pytest.mark.parametrize("name", ["CrossEntropyLoss", "SupConLoss"])
def test_loss_of_an_empty_selection(name):
    rows = normalize(torch.randn(4, CLASSES)).requires_grad_()
    loss = build(LOSSES, name)(*LOSS_ARGUMENTS[name](rows, torch.arange(4)), torch.zeros(4))
    loss.backward()
    assert loss == 0 and not rows.grad.any()
