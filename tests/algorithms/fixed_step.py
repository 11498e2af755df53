"""One step of each method on fixed weights, views and draws. They come from NumPy's legacy
generator, whose stream never changes, so the authors' code can be given the very same ones."""

import zlib
from contextlib import ExitStack
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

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


def drawn(name, *shape):
    generator = np.random.RandomState(zlib.crc32(name.encode()))
    return torch.tensor(generator.standard_normal(shape), dtype=torch.float32)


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


def build(config, epoch, options=None):
    """Return a shipped config's algorithm, with all its heads and losses at their full size."""
    model = load_config(config, options)["model"]
    model.update(backbone=dict(type=Trunk), augmenter=dict(type="EmbeddingAugmenter"))
    algorithm = build_algorithm({"model": model, "randomness": {"seed": 0}}, TASK)
    algorithm.clock = Clock(epoch, 200)
    _fill_weights(algorithm)
    for name, head in algorithm.named_modules():
        if type(head).__name__ == "LearnableHead":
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


def _fill_buffers(algorithm):
    if hasattr(algorithm, "temperatures"):
        algorithm.temperatures[TASK.num_labelled :] = torch.linspace(0.1, 1, POOL)
    if hasattr(algorithm, "uncertainty"):
        algorithm.uncertainty.fill_(0.3)
    if hasattr(algorithm, "centres"):
        algorithm.centres.copy_(normalize(drawn("centres", *algorithm.centres.shape)))
    if hasattr(algorithm, "bank"):
        frame = (torch.eye(10) - 0.1) @ orthonormalise(drawn("frame", WIDTH, 10)).T
        algorithm.network.head.frame.copy_(normalize(frame))
        algorithm.bank.copy_(normalize(drawn("bank", *algorithm.bank.shape)))
        algorithm.selected.copy_(torch.arange(POOL) % 4 > 0)
        algorithm.refiner.highest.fill_(-0.03)
        # So that the refiner calls some rows known and some novel.
        logits = algorithm.refiner(algorithm.network.backbone(view(0)[ROWS:]))
        algorithm.refiner.head[-1].bias.data -= logits.mean().item() + 0.05


def step(algorithm):
    """Return the loss, and the trunk's gradient along three fixed directions."""

    def weak(inputs, ids):
        return torch.cat([view(0), view(1)[ROWS:]])[: len(ids)]

    def strong(inputs, ids):
        return view(2)[-len(ids) :]

    algorithm.augmenter.weak, algorithm.augmenter.strong = weak, strong
    with fixed_draws():
        terms = algorithm.loss(Batch(view(0), IDS, LABELS))
    loss = sum(term for name, term in terms.items() if name.startswith("loss_"))
    loss.backward()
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
