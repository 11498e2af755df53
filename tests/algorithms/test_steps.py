"""Each method's own arithmetic, against its paper's formulas."""

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize, one_hot
from torch.testing import assert_close

from owcd.algorithms.orca import find_partners
from owcd.engine.build import build_algorithm
from owcd.ops.sinkhorn import sinkhorn
from owcd.structures import Batch, Clock, Task, TrainingData
from tests.tiny import tiny_config

LABELS = torch.tensor([0, 1, 1, 0])
TASK = Task(5, (2, 2), 12, (6,))


def build(method, **settings):
    """A linear network with no batch norm, whose views are the rows of `queue` in turn."""
    model = tiny_config(method, "unused")["model"]
    model.update(backbone=dict(type="LinearAdapter"), augmenter=dict(type="EmbeddingAugmenter"))
    model.update(neck=None, **settings)
    algorithm = build_algorithm({"model": model, "randomness": {"seed": 0}}, TASK)
    algorithm.views = []

    def view(inputs, ids):
        algorithm.views.append(normalize(inputs + 0.3 * torch.randn_like(inputs)))
        return algorithm.views[-1]

    algorithm.augmenter.weak = algorithm.augmenter.strong = view
    return algorithm


@pytest.fixture
def batch():
    return Batch(torch.randn(16, 6), torch.arange(16), LABELS)


def test_trailer_hands_over_from_prototypes_to_the_etf(batch):
    trailer = build("TRAILER", refiner=None, warmup_epochs=2, ramp_epochs=4)
    trailer.clock = Clock(3, 10)
    trailer.selected[:9] = 1
    trailer.centres.copy_(normalize(torch.randn(5, 6)))
    terms, (weak, strong), frame = trailer.loss(batch), trailer.views, trailer.prototypes

    labels = sinkhorn(weak @ frame.T)[4:].argmax(1)
    known, novel = (torch.arange(12) < 9) & (labels < 2), (torch.arange(12) < 9) & (labels >= 2)
    etf = cross_entropy(strong[4:] @ frame.T / 0.3, labels, reduction="none")
    prototype = cross_entropy(weak[4:] @ trailer.centres.T / 0.3, labels, reduction="none")
    assert_close(terms["loss_supervised"], cross_entropy(weak[:4] @ frame.T / 0.3, LABELS))
    assert_close(terms["loss_etf"], 0.25 * (etf[known].mean() + etf[novel].mean()))
    assert_close(terms["loss_prototype"], 0.75 * prototype[novel].mean())

    trailer.end_epoch(None)
    assert_close(trailer.centres[:2], frame[:2])
    for label in labels[labels >= 2].unique():
        assert_close(trailer.centres[label], normalize(weak[4:][labels == label].mean(0), dim=0))


def swapped_and_hardened(logits):
    targets = torch.cat([sinkhorn(logits[16:]), sinkhorn(logits[4:16])])
    for row in targets:
        if row[2:].max() >= 0.5:
            row.copy_(one_hot(row.argmax(), 5))
    return torch.cat([one_hot(LABELS, 5), targets])


def test_trssl_mixes_images_targets_and_temperatures(batch, monkeypatch):
    monkeypatch.setattr("owcd.algorithms.trssl.draw_mixing_weight", lambda alpha: 0.7)
    monkeypatch.setattr(torch, "randperm", lambda count, device: torch.arange(count).flip(0))
    trssl = build("TRSSL")
    trssl.temperatures[4:] = torch.linspace(0.1, 1, 12)
    loss, (views,) = trssl.loss(batch)["loss_discovery"], trssl.views

    def mixed(rows):
        return 0.7 * rows + 0.3 * rows.flip(0)

    head, temperatures = trssl.network.head, torch.cat([trssl.temperatures, trssl.temperatures[4:]])
    logits = head(mixed(views)) / mixed(temperatures)[:, None]
    assert_close(loss, cross_entropy(logits, mixed(swapped_and_hardened(head(views)))))


def test_trssl_temperatures_and_average(batch):
    trssl = build("TRSSL", uncertainty_views=5, ema_momentum=0.9, weight_shrink=0.5)
    trssl.end_epoch(TrainingData(batch.inputs, LABELS, 2))
    probabilities = torch.stack([trssl.averaged.head(view).softmax(1) for view in trssl.views])
    spread = torch.stack([row[:, row.mean(0).argmax()].std() for row in probabilities.unbind(1)])
    assert_close(trssl.temperatures[4:], (spread / spread.max()).clamp(0.1, 1))
    assert_close(trssl.temperatures[:4], torch.full((4,), 0.1))

    trssl.network.backbone.weight.data.mul_(3)
    trssl.after_step()
    assert_close(trssl.averaged.backbone.weight, 1.2 * torch.eye(6))
    assert_close(trssl.network.backbone.weight.data, 1.5 * torch.eye(6))


def test_tida_sums_over_all_levels(batch):
    head = dict(type="HierarchicalHead", ratios=(0.4, 1, 2, 3))
    algorithm_1 = dict(aligned_levels="all", labelled_targets="assigner")
    tida = build("TIDA", head=head, mixup_alpha=0.0, **algorithm_1)
    terms, (views, strong), head = tida.loss(batch), tida.views, tida.network.head
    logits, strong_logits = head.level_logits(views), head.level_logits(strong)
    classes = swapped_and_hardened(logits[1])

    taxonomy = alignment = strong_view = 0
    for level in range(4):
        targets = classes
        if level != 1:
            with_labelled = sinkhorn(torch.cat([logits[level][:4], logits[level][16:]]))
            targets = torch.cat([with_labelled, sinkhorn(logits[level][4:16])])
            taxonomy += cross_entropy(logits[level] / 0.1, targets.argmax(1))
            affinity = head.levels[level].prototypes @ head.prototypes.T
            alignment += cross_entropy(logits[level] @ affinity / 0.1, classes)
        for view in (targets[4:16], targets[16:]):
            strong_view += 0.33 * cross_entropy(strong_logits[level] / 0.1, view) / 2
    assert_close(terms["loss_discovery"], cross_entropy(logits[1] / 0.1, classes))
    assert_close(terms["loss_taxonomy"], taxonomy)
    assert_close(terms["loss_alignment"], alignment)
    assert_close(terms["loss_strong_view"], strong_view)


@pytest.mark.parametrize("slot", ["taxonomy", "alignment"])
def test_tidas_losses_switch_off(slot, batch):
    terms = build("TIDA", **{f"{slot}_loss": None}).loss(batch)
    assert [name for name, value in terms.items() if value == 0] == [f"loss_{slot}"]


def test_orca_partners_and_margin(batch):
    features = normalize(torch.tensor([[1.0, 0], [0, 1], [-1, 0], [0.1, 1], [-1, -0.1]]))
    assert find_partners(features, torch.tensor([0, 1, 0])).tolist() == [2, 1, 0, 1, 2]
    orca = build("ORCA")
    orca.uncertainty.fill_(0.2)
    loss = orca.loss(batch)["loss_supervised"]
    logits = 10 * orca.network.head(orca.views[0][:4]) + 2 * one_hot(LABELS, 5)
    assert_close(loss, cross_entropy(logits, LABELS))


def test_opencon_prototypes_equal_one_update_after_another():
    opencon = build("OpenCon", projector=None)
    features, labels = normalize(torch.randn(7, 6)), torch.tensor([3, 0, -1, 3, 3, 1, -1])
    expected = opencon.centres.clone()
    for feature, label in zip(features.flip(0), labels.flip(0), strict=True):
        if label >= 0:
            expected[label] = 0.9 * expected[label] + 0.1 * feature
    opencon._move_prototypes(features, labels)
    assert_close(opencon.centres, normalize(expected))


@pytest.mark.parametrize("method, sharpness, threshold", [("FixMatch", 1, 0.95), ("UDA", 0.4, 0.8)])
def test_consistency_is_averaged_over_all_unlabelled_rows(method, sharpness, threshold, batch):
    algorithm = build(method)
    # Two classes with one prototype leave their rows unsure.
    algorithm.network.head.weight.data[1] = algorithm.network.head.weight.data[0]
    batch.inputs[4:9] = 10 * algorithm.network.head.weight.data
    loss = algorithm.loss(batch)["loss_consistency"]
    weak, strong = (10 * algorithm.network.head(view[-12:]) for view in algorithm.views)
    q = (weak / sharpness).softmax(1)
    sure = q.amax(1) >= threshold
    assert 0 < sure.sum() < 12
    losses = cross_entropy(strong, q if method == "UDA" else q.argmax(1), reduction="none")
    assert_close(loss, (sure * losses).mean())


def test_mixmatch_sharpens_the_mean_guess(batch):
    mixmatch = build("MixMatch", mixup_alpha=0.0)
    mixmatch.clock = Clock(2, 10)
    loss = mixmatch.loss(batch)["loss_consistency"]
    probabilities = (10 * mixmatch.network.head(mixmatch.views[0][4:])).softmax(1)
    guess = ((probabilities[:12] + probabilities[12:]) / 2) ** 2
    guess = (guess / guess.sum(1, keepdim=True)).repeat(2, 1)
    assert_close(loss, 75 * 0.2 * (probabilities - guess).square().mean())


def test_regrouping_turns_the_frame_to_the_features_clusters():
    model = tiny_config("TRAILER", "unused")["model"]
    model.update(backbone=dict(type="LinearAdapter"), augmenter=dict(type="EmbeddingAugmenter"))
    model.update(neck=None, projector=None, regroup_epochs=(1,))
    truth = torch.tensor([0] * 10 + [1] * 10 + [0, 1, 2, 2, 3, 3] * 10)
    data = TrainingData(5 * torch.eye(8)[truth] + 0.5 * torch.randn(80, 8), truth[:20], 2)
    trailer = build_algorithm({"model": model, "randomness": {"seed": 0}}, Task.of(data, 4))
    assert (trailer.predict(data.inputs).argmax(1) == truth).float().mean() < 0.7
    trailer.end_epoch(data)
    predicted = trailer.predict(data.inputs).argmax(1)
    assert predicted.tolist() in (truth.tolist(), torch.tensor([0, 1, 3, 2])[truth].tolist())
    assert trailer.pseudo_labels.tolist() == predicted[20:].tolist()
    cosines = trailer.prototypes @ trailer.prototypes.T
    assert_close(cosines, (4 * torch.eye(4) - 1) / 3)
