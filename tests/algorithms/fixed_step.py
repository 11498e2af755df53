"""One step of each method on fixed weights, views and draws. They come from NumPy's legacy
generator, whose stream never changes, so the authors' code can be given the very same ones."""

import zlib
from contextlib import ExitStack
from functools import cache
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

from owcd.algorithms.cms import CMS
from owcd.engine.build import build_algorithm
from owcd.engine.config import load_config
from owcd.models.refiners import PUBatch
from owcd.ops.etf import orthonormalise
from owcd.registry import REFINERS
from owcd.structures import Batch, Clock, Task

ROWS = 10  # labelled, and as many unlabelled; two of each known class
POOL, DEPTH, WIDTH, MIXING_WEIGHT = 80, 12, 512, 0.7
LABELS = torch.arange(ROWS) % 5
TASK = Task(10, (8,) * 5, POOL, (DEPTH,))
IDS = torch.cat([torch.arange(ROWS), TASK.num_labelled + 3 * torch.arange(ROWS)])


@cache
def _draws(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape).astype("f4")


def drawn(name, *shape):
    return torch.tensor(_draws(name, shape))


def permutation(count, **_):
    """Row i's partner in a mix."""
    return (7 * torch.arange(count) + 1) % count


def view(number):
    """Return the ``number``-th view [2*ROWS,DEPTH] of the batch."""
    return drawn("rows", 2 * ROWS, DEPTH) + 0.3 * drawn(f"view {number}", 2 * ROWS, DEPTH)


class Trunk(nn.Linear):
    """Stands in for the convolutions or the transformer, on both sides."""

    def __init__(self):
        super().__init__(DEPTH, WIDTH, bias=False)

    def forward(self, inputs):
        return super().forward(inputs).relu()


class PromptedTrunk(Trunk):
    """Its prompts' outputs are its feature, shifted. Without prompts the feature is another."""

    num_prompts = 2

    def drop_prompts(self):
        self.num_prompts = 0

    def forward(self, inputs, prompts=0):
        feature = super().forward(inputs if self.num_prompts else inputs.flip(1))
        shifted = [feature.roll(shift, 1) for shift in range(1 + prompts)]
        return torch.stack(shifted, 1) if prompts else feature


def build(config, epoch, options=None):
    """Return a shipped config's algorithm, with all its heads and losses at their full size."""
    name, _, stage = config.partition(" ")
    cfg = load_config(name, options)
    model = (cfg[stage] if stage else cfg)["model"]
    trunk = PromptedTrunk if model["type"].startswith("Prompt") else Trunk
    model.update(backbone=dict(type=trunk), augmenter=dict(type="EmbeddingAugmenter"))
    algorithm = build_algorithm({"model": model, "randomness": {"seed": 0}}, TASK)
    algorithm.clock = Clock(epoch, 200)
    _fill_weights(algorithm)
    for name, head in algorithm.named_modules():
        if type(head).__name__ == "LearnableHead" and head.weight.shape[1] == WIDTH:
            # Near some of the rows, so that predictions are as sharp as a trained network's.
            features = algorithm.network.backbone(view(0)).detach()[-len(head.weight) :]
            noise = drawn(name, *head.weight.shape)
            head.weight.data = normalize(features - features.mean(0) + 0.3 * noise)
    _fill_buffers(algorithm)
    return algorithm


def _fill_weights(module):
    for name, weight in module.named_parameters():
        scale = weight.shape[1] ** -0.5 if weight.ndim == 2 else 0.1
        is_gain = weight.ndim == 1 and name.endswith("weight")
        weight.data = scale * drawn(name, *weight.shape) + is_gain


def bank_rows():
    """Return rows [240,DEPTH] near the batch's, whose projections fill CMS's bank."""
    return drawn("rows", 2 * ROWS, DEPTH).repeat(12, 1) + 0.5 * drawn("bank rows", 240, DEPTH)


def _fill_buffers(algorithm):
    if isinstance(algorithm, CMS):
        algorithm.bank.copy_(algorithm.network.encode(bank_rows()).projections.detach())
        return
    if hasattr(algorithm, "levels"):
        rows = torch.arange(algorithm.levels.shape[1])
        algorithm.levels.copy_(torch.stack([rows.square() % 23 % size for size in algorithm.sizes]))
    if hasattr(algorithm, "clusters"):
        _fill_clusters(algorithm.clusters)
        algorithm.temperatures.copy_(torch.linspace(0.5, 1.5, 20))
    elif hasattr(algorithm, "temperatures"):
        algorithm.temperatures[TASK.num_labelled :] = torch.linspace(0.1, 1, POOL)
    if hasattr(algorithm, "uncertainty"):
        algorithm.uncertainty.fill_(0.3)
    if hasattr(algorithm, "centres"):
        algorithm.centres.copy_(normalize(drawn("centres", *algorithm.centres.shape)))
    if hasattr(algorithm, "concepts"):
        _fill_clusters(algorithm.concepts)
        algorithm.second_batch_size = 6
    if hasattr(algorithm, "groups"):
        algorithm.groups.copy_(torch.arange(50).square() % 23 % 10 * (torch.arange(50) > 9))
        algorithm.groups[:10] = torch.arange(10)
    if hasattr(algorithm, "targets"):
        algorithm.targets.copy_(drawn("targets", POOL, 10).softmax(1))
    if hasattr(algorithm, "queue"):
        # A queue that is three quarters full, of rows near the batch's, a third of them labelled.
        rows = drawn("rows", 2 * ROWS, DEPTH).repeat(3, 1) + 0.5 * drawn("queue", 60, DEPTH)
        tokens = algorithm.teacher.backbone(rows, prompts=2).detach()
        algorithm.queue[:, :60] = normalize(
            torch.stack([tokens[:, 0], tokens[:, 1:].mean(1)]), dim=2
        )
        algorithm.queue_labels[:20] = torch.arange(20) % 7 % 5
        algorithm.written.fill_(60)
    if getattr(algorithm, "side_network", None) is not None:
        # Sure enough of some rows for a pseudo-label.
        algorithm.network.head.linear.weight.data *= 3
    if hasattr(algorithm, "bank"):
        frame = (torch.eye(10) - 0.1) @ orthonormalise(drawn("frame", WIDTH, 10)).T
        algorithm.network.head.frame.copy_(normalize(frame))
        algorithm.bank.copy_(normalize(drawn("bank", *algorithm.bank.shape)))
        algorithm.selected.copy_(torch.arange(POOL) % 4 > 0)
        algorithm.refiner.highest.fill_(-0.03)
        # So that the refiner calls some rows known and some novel.
        logits = algorithm.refiner(algorithm.network.backbone(view(0)[ROWS:]))
        algorithm.refiner.head[-1].bias.data -= logits.mean().item() + 0.05


def _fill_clusters(clusters):
    rows = len(clusters.members)
    clusters.assign(drawn("members", rows, WIDTH).relu(), torch.arange(rows) % 13)


def step(algorithm):
    """Return the loss, and the trunk's gradient along three fixed directions."""

    def weak(inputs, ids):
        return torch.cat([view(0), view(1)[ROWS:]])[: len(ids)]

    def strong(inputs, ids):
        return view(2)[-len(ids) :]

    algorithm.augmenter.weak, algorithm.augmenter.strong = weak, strong
    algorithm.augmenter.small = mock.Mock(side_effect=[view(3), view(4)])
    with fixed_draws():
        terms = algorithm.loss(Batch(view(0), IDS, LABELS))
    # The authors take that term in a backward pass of its own.
    side = terms.pop("loss_side_network", 0)
    loss = sum(term for name, term in terms.items() if name.startswith("loss_"))
    (loss + side).backward()
    return [loss.item(), *along_fixed_directions(algorithm.network.backbone.weight.grad)]


def build_refiner(kind, **settings):
    offered = dict(in_features=DEPTH, num_known=5, num_unlabelled=ROWS)
    refiner = REFINERS.build(dict(type=kind, hidden_widths=(16,), **settings), default_args=offered)
    _fill_weights(refiner)
    # A head that has learnt something: it scores the labelled rows higher.
    hidden = refiner.head[0](view(0)).relu().detach()
    refiner.head[-1].weight.data += hidden[:ROWS].mean(0) - hidden[ROWS:].mean(0)
    if hasattr(refiner, "soft_labels"):
        refiner.soft_labels.copy_(torch.linspace(0.1, 0.9, ROWS))
    return refiner


def refiner_step(refiner, progress):
    def encode_mix(first, second, weight):
        return weight * view(0)[first] + (1 - weight) * view(0)[second]

    with fixed_draws():
        loss = refiner.loss(PUBatch(view(0), torch.arange(ROWS), encode_mix, progress))
    loss.backward()
    return [loss.item(), *along_fixed_directions(refiner.head[0].weight.grad)]


def along_fixed_directions(gradient):
    return (drawn("directions", 3, gradient.numel()) @ gradient.flatten()).tolist()


def fixed_draws():
    stack = ExitStack()
    stack.enter_context(mock.patch("torch.randperm", permutation))
    weight = torch.tensor(MIXING_WEIGHT)
    stack.enter_context(mock.patch("torch.distributions.Beta.sample", lambda self: weight))
    return stack
