"""What the methods do besides their losses, against formulas and on data with a known answer."""

import importlib.util
import itertools
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.decomposition import PCA
from torch.nn.functional import binary_cross_entropy, normalize, one_hot
from torch.testing import assert_close

from owcd.algorithms.dccl import neighbour_graph
from owcd.algorithms.gpc import concentrations
from owcd.algorithms.pim import information_gradient
from owcd.algorithms.rankstats import peak_alike
from owcd.engine.build import build_algorithm
from owcd.errors import OwcdError
from owcd.models.groupers import InfoMapGrouper, LouvainGrouper, SpectralGrouper
from owcd.models.losses import PairAgreementLoss
from owcd.models.rejection import Rejection
from owcd.ops.diffusion import diffused_links
from owcd.ops.matching import known_first, matched_hits
from owcd.ops.sinkhorn import sinkhorn
from owcd.structures import Batch, Clock, Task, TrainingData
from tests.tiny import tiny_config

TRUTH = torch.tensor([0] * 20 + [1] * 20 + [0, 1, 2, 2, 3, 3, 4, 4, 5, 5] * 20)
quick = settings(max_examples=25, derandomize=True, deadline=None)


@pytest.fixture
def data():
    """Six blobs of 40 rows. Two are known, and half labelled."""
    noise = torch.randn(240, 8, generator=torch.Generator().manual_seed(0))
    return TrainingData(5 * torch.eye(8)[TRUTH] + 0.3 * noise, TRUTH[:40], 2)


def build(method, data, num_classes=6, **changes):
    model = tiny_config(method, "unused")["model"]
    views = dict(type="EmbeddingAugmenter", dropout=0.0, num_neighbours=0)
    model.update(backbone=dict(type="LinearAdapter"), augmenter=views, **changes)
    task = Task.of(data, num_classes)
    algorithm = build_algorithm({"model": model, "randomness": {"seed": 0}}, task)
    algorithm.augmenter.bind(data)
    return algorithm


def accuracy(algorithm, data):
    algorithm.prepare_prediction(data)
    predicted = algorithm.infer_all(data.inputs)["probabilities"].argmax(1)
    assert predicted[:40].tolist() == data.labels.tolist()
    return matched_hits(TRUTH.numpy(), predicted.numpy()).mean()


def test_uno_plus_divides_a_class_among_its_outputs_and_predicts_with_its_best_head(data):
    heads = dict(type="ProjectedHeads", num_heads=2, widths=())
    assigner = dict(type="SinkhornAssigner", prior="balanced")
    uno = build("UNO", data, novel_heads=heads, assigner=assigner, overclustering=2)
    ids = torch.arange(30, 70)
    terms = uno.loss(Batch(data.inputs[ids], ids, TRUTH[30:40]))
    features, expected = normalize(data.inputs[ids]), []
    for head in uno.overcluster_heads.heads:
        logits = torch.cat([uno.network.head(features), head(features)], 1)
        # A known class has 20 unlabelled rows, and a novel one 40 over two outputs.
        targets = torch.cat([one_hot(TRUTH[30:40], 10), sinkhorn(logits[10:])])
        expected.append(-(targets * (logits / 0.1).log_softmax(1)).sum(1).mean() / 2)
    assert_close(terms["loss_overcluster"], sum(expected) / 2)
    assert_close(uno.head_losses.mean(), terms["loss_cluster"])

    for best, head in enumerate(uno.novel_heads.heads):
        uno.head_losses.copy_(1 - torch.eye(2)[best])
        logits = torch.cat([uno.network.head(features), head(features)], 1)
        assert_close(uno.predict(data.inputs[ids]), (logits / 0.1).softmax(1))


@quick
@given(st.integers(0, 10**6), st.integers(1, 3))
def test_rankstats_pairs_rows_whose_largest_dimensions_are_the_same_set(seed, count):
    features, first, second = torch.randn(3, 12, 4, generator=torch.Generator().manual_seed(seed))
    sets = [set(np.argsort(row)[-count:]) for row in features.numpy()]
    alike = peak_alike(features, count)
    assert alike.tolist() == [[one == other for other in sets] for one in sets]
    expected = binary_cross_entropy(first.softmax(1) @ second.softmax(1).T, alike.float())
    assert_close(PairAgreementLoss()(first, second, alike), expected, atol=1e-4, rtol=1e-4)


@quick
@given(st.integers(0, 10**6))
def test_no_order_of_clusters_fits_more_labels_than_known_first(seed):
    generator = torch.Generator().manual_seed(seed)
    labels, clusters = (torch.randint(count, (15,), generator=generator) for count in (3, 5))
    order = known_first(labels, clusters, 3, 5)
    best = max(
        (torch.tensor(each)[labels] == clusters).sum()
        for each in itertools.permutations(range(5), 3)
    )
    assert sorted(order.tolist()) == [0, 1, 2, 3, 4] and (order[labels] == clusters).sum() == best


def test_dtc_starts_from_kmeans_on_the_components_and_refreshes_as_released(data, monkeypatch):
    changes = dict(warmup_epochs=2, refresh_epochs=3, feature_scale=4.0, restarts=10)
    dtc = build("DTC", data, start_from_components=True, **changes)
    dtc.start(data)
    assert accuracy(dtc, data) == 1 == accuracy(dtc, data)

    unlabelled = normalize(data.inputs[40:])
    points = 4 * torch.tensor(PCA(6).fit_transform(unlabelled.numpy()))
    assert_close(dtc.network.head.linear(unlabelled).abs(), points.abs(), atol=1e-3, rtol=0)
    kernel = 1 / (
        1 + torch.cdist(dtc.network.head.linear(unlabelled), dtc.network.head.centres) ** 2
    )
    squares = normalize(kernel, p=1) ** 2 / normalize(kernel, p=1).sum(0)
    assert_close(dtc.targets, normalize(squares, p=1), atol=1e-4, rtol=0)

    refreshed = []
    monkeypatch.setattr(dtc, "_aim_at", lambda _: refreshed.append(dtc.clock.epoch))
    for epoch in range(10):
        dtc.clock = Clock(epoch, 10)
        dtc.prepare_epoch(data)
    assert refreshed == [2, 3, 6, 9]


@pytest.mark.parametrize(
    "num_classes, changes",
    [(6, {}), (9, dict(grouper=dict(type="LouvainGrouper"), resolutions=(1.0, 1.0)))],
)
def test_openncd_groups_the_prototypes_of_a_blob_and_puts_the_known_first(
    num_classes, changes, data
):
    ncd = build("OpenNCD", data, num_classes, neck=None, prototypes_per_class=2, **changes)
    count = len(ncd.groups)
    ncd.nearest_prototypes = count // 6
    ncd.network.head.weight.data = torch.eye(8)[torch.arange(count) % 6] + 0.05 * torch.randn(
        count, 8
    )
    assert accuracy(ncd, data) == 1
    assert ncd.groups.tolist() == list(range(count)), "predicting must not end the warm-up"
    ncd.clock = Clock(1, 3)
    ncd.prepare_epoch(data)
    assert ncd.groups.tolist() == ncd.groups[:6].tolist() * (count // 6)
    assert ncd.groups[:2].tolist() == [0, 1] and len(ncd.groups.unique()) == 6


HALVED = TRUTH + 4 * (TRUTH > 1) * (torch.arange(240) % 2)
JOINED = torch.tensor([0, 1, 2, 2, 3, 3])[TRUTH]


@pytest.mark.parametrize("start", [HALVED, JOINED])
def test_gpc_splits_and_merges_its_way_to_the_count(start, data):
    gpc = build("GPC", data, 12, estimate_count=True, chance=0.0, prior_scale=0.05)
    gpc.clusters.assign(data.inputs, start)
    for epoch in range(1, 6):
        gpc.clock = Clock(epoch, 6)
        gpc.prepare_epoch(data)
    assert gpc.clusters.count == 6 and gpc.clusters.members[:40].tolist() == data.labels.tolist()
    assert matched_hits(TRUTH.numpy(), gpc.clusters.members.numpy()).all()
    assert accuracy(gpc, data) == 1


def test_gpcs_temperatures_follow_the_formula():
    members = torch.arange(60) % 7
    features = torch.randn(60, 4) * (1 + members[:, None])
    spread = []
    for cluster in range(7):
        rows = features[members == cluster].numpy()
        spread.append(np.linalg.norm(rows - rows.mean(0), axis=1).mean() / np.log(len(rows) + 10))
    clipped = np.clip(spread, *np.percentile(spread, [10, 90]))
    np.testing.assert_allclose(concentrations(features, members), clipped / clipped.mean(), 1e-5)


def test_dccl_strengthens_a_link_only_if_both_rows_are_labelled_alike():
    angles = torch.tensor([0.0, 0.2, 0.6, 1.1, 2.9])
    features = torch.stack([angles.cos(), angles.sin()], 1)
    graph = neighbour_graph(features, torch.tensor([0, 1, -1, 0, -1]), 4, 0.6).toarray()
    cosines = (features @ features.T).fill_diagonal_(0).numpy()
    expected = np.where(cosines >= 0.6, cosines, 0)
    expected[0, 3], expected[3, 0] = cosines[0, 1], cosines[3, 2]
    np.testing.assert_allclose(graph, expected, atol=1e-6)


def test_dccl_draws_its_second_batch_by_concept(data):
    grouper = dict(type="LouvainGrouper", resolution=0.5)
    data.inputs[-3:] = 5 * torch.eye(8)[7]  # too few for a concept
    dccl = build("DCCL", data, grouper=grouper, concepts_per_batch=4, rows_per_concept=5)
    assert dccl.extra_rows(2) is None
    dccl.prepare_epoch(data)
    members = dccl.concepts.members
    assert members[-3:].tolist() == [-1] * 3 and dccl.concepts.count == 6
    assert matched_hits(TRUTH[:-3].numpy(), members[:-3].numpy()).all()
    steps = dccl.extra_rows(200)
    assert set(steps.flatten().tolist()) == set(range(237))
    for rows in steps:
        assert len(rows.unique()) == 20 and members[rows].unique_consecutive().numel() == 4


@pytest.mark.parametrize("grouper", [SpectralGrouper(3), LouvainGrouper(), InfoMapGrouper()])
def test_a_grouper_finds_cliques(grouper):
    if isinstance(grouper, InfoMapGrouper):
        pytest.importorskip("infomap")
    cliques = np.arange(15) % 3
    graph = sparse.csr_array((cliques[:, None] == cliques) + 0.01 - 1.01 * np.eye(15))
    groups = grouper(graph, seed=0)
    assert sorted(set(groups)) == [0, 1, 2] and matched_hits(cliques, groups).all()


def test_without_infomap_dccl_says_so_at_its_start(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "infomap", None)
    assert importlib.util.find_spec("infomap") is None
    dccl = build("DCCL", data, grouper=dict(type="InfoMapGrouper"))
    with pytest.raises(OwcdError, match="GPL.*pip install infomap.*LouvainGrouper"):
        dccl.start(data)


@quick
@given(st.integers(0, 10**6), st.integers(1, 5), st.floats(0, 1), st.integers(8, 30))
def test_promptcals_graph_follows_the_formula_and_ignores_empty_places(seed, count, quantile, size):
    generator = torch.Generator().manual_seed(seed)
    features = normalize(torch.randn(30, 4, generator=generator, dtype=torch.float64))
    similarity = (features @ features.T)[:size, :size].fill_diagonal_(-2).numpy()
    consensus = np.zeros((size, size))
    for node, nearest in enumerate(np.argsort(-similarity)[:, :count]):
        for one, other in itertools.permutations([node, *nearest], 2):
            consensus[one, other] += 1
    steps = consensus / consensus.sum(1, keepdims=True)
    affinity = steps @ steps @ steps.T + np.eye(size)
    threshold = np.quantile(affinity[affinity > affinity[affinity > 0].mean()], quantile)

    links = diffused_links(features, torch.arange(30) < size, count, quantile).numpy()
    clear = abs(affinity - threshold) > 1e-9
    assert np.array_equal(links[:size, :size][clear], (affinity > threshold)[clear])
    assert not links[size:].any() and not links[:, size:].any()


def test_promptcal_queues_given_labels_only_and_contrasts_with_so_many():
    cfg = tiny_config("PromptCAL", "unused", {"model.queue_size": 50, "model.num_contrasted": 30})
    algorithm = build_algorithm(cfg, Task(4, (2, 2), 6, (1, 8, 8)))
    for _ in range(3):
        images = torch.randint(256, (10, 1, 8, 8))
        algorithm.loss(Batch(images, torch.arange(10), torch.tensor([0, 0, 1, 1])))
    assert algorithm.queue_labels.tolist() == [0, 0, 1, 1, *[-1] * 6] * 5
    keys, nobody = algorithm.queue[0, :4], torch.full((4,), -1)
    positives, negatives = algorithm._relate(keys, nobody, algorithm.queue[0])
    assert positives.any() and not (positives & negatives).any()
    assert (positives | negatives).sum(1).tolist() == [30] * 4


@pytest.mark.parametrize("split, supervised", [(4, True), (4, False), (0, True)])
def test_pims_written_gradient_is_that_of_its_loss(split, supervised):
    logits, labels = torch.randn(12, 5, requires_grad=True), torch.arange(split)
    p = logits.softmax(1)
    loss = (p.mean(0) * p.mean(0).log()).sum() - 0.4 * (p * p.log())[split:].sum(1).mean()
    if supervised and split:
        loss = loss - p[labels, labels].log().mean()
    loss.backward()
    assert_close(
        information_gradient(logits.detach().clone(), labels, 0.4, supervised), logits.grad
    )


def test_pim_keeps_the_first_weight_that_fits_the_labelled_rows_best(data, monkeypatch):
    pim = build("PIM", data, entropy_weights=(0.1, 0.2, 0.3), restarts=5)
    fit, calls, starts, ends = pim._fit, [], [], []

    def spoil_the_first(start, features, labels, entropy_weight, supervised):
        calls.append((entropy_weight, supervised))
        starts.append(start)
        fitted = fit(start if supervised else starts[0], features, labels, 0.1, supervised)
        ends.append(fitted * (entropy_weight != 0.1))
        return ends[-1]

    monkeypatch.setattr(pim, "_fit", spoil_the_first)
    pim.prepare_epoch(data)
    assert calls == [(0.05, False), (0.1, False), (0.2, False), (0.3, False), (0.2, True)]
    # Each fit of the search goes on from the one before, and the final one starts anew.
    assert [start is end for start, end in zip(starts[1:], ends, strict=False)] == [1, 1, 1, 0]
    assert accuracy(pim, data) == 1


def test_rejection_takes_the_novel_share_from_the_task_and_clusters_it(data):
    rejection, features = Rejection(Task.of(data, 6), 8), normalize(data.inputs)
    known = (10 * features[:, :2]).softmax(1)
    scores = features[:, :2].amax(1)
    rejection.fit(scores[40:], features[40:])
    probabilities = rejection(known, scores, features)
    assert rejection.num_rejected == 160
    assert_close(probabilities.sum(1), torch.ones(240))
    assert matched_hits(TRUTH.numpy(), probabilities.argmax(1).numpy()).all()


def test_fixmatch_can_reject_its_least_confident_rows(data):
    fixmatch = build("FixMatch", data, reject=True)
    weight = torch.cat([torch.eye(8)[:2], torch.eye(8)[7].expand(4, -1)])
    fixmatch.averaged.head.weight.data = weight
    assert accuracy(fixmatch, data) == 1 and fixmatch.predicted_by == "rejection, then k-means"


def test_a_method_of_cosines_refuses_a_linear_head(data):
    with pytest.raises(OwcdError, match="TRSSL needs a head whose logits are cosines"):
        build("TRSSL", data, head=dict(type="LinearHead"))
