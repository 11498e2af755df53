"""What every method shares."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.augment import Augmenter
from owcd.datasets.loader import read_rows
from owcd.models import Network
from owcd.ops.distributed import all_gather, all_mean, rank, store_rows, world_size
from owcd.ops.kmeans import semi_supervised_kmeans
from owcd.registry import TRANSFORMS
from owcd.structures import UNLABELLED, Batch, Clock, Config, Inputs, Task, TrainingData

# Keys that start with "loss_" are summed into the objective; other keys are only logged.
Terms = dict[str, Tensor | float]
Outputs = dict[str, Tensor]
VALUES_PER_SWEEP_BATCH = 1 << 19


def _sweep_batch_size(inputs: Inputs) -> int:
    return max(VALUES_PER_SWEEP_BATCH // math.prod(inputs.shape[1:]), 32)


class Algorithm(nn.Module):
    """A method: a `loss` for each step, one step between epochs, and `predict`.

    All that it remembers is in buffers, which every process keeps equal. So any process's state
    is a whole checkpoint.
    """

    # Settings under which a smoke run stays short.
    smoke_settings: ClassVar[dict[str, Any]] = {}
    # Of the softmax that turns cosine logits into `predict`'s probabilities.
    prediction_temperature = 0.1
    pseudo_labels: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        neck: Config | None = None,
        head: Config | None = None,
        projector: Config | None = None,
    ) -> None:
        super().__init__()
        self.task = task
        self.clock = Clock()
        self.num_workers = 0  # that read images from disk for `sweep`
        self.augmenter: Augmenter = TRANSFORMS.build(augmenter, default_args=dict(task=task))
        example = self.augmenter.plain(torch.zeros(1, *task.input_shape))
        self.network = Network(example, task.num_classes, backbone, neck, head, projector)
        # Each unlabelled row's latest target, for selection and for diagnostics.
        self.register_buffer("pseudo_labels", torch.full((task.num_unlabelled,), UNLABELLED))

    def loss(self, batch: Batch) -> Terms:
        raise NotImplementedError(f"{type(self).__name__} has nothing to train.")

    def forward(self, batch: Batch) -> Terms:
        return self.loss(batch)

    def start(self, data: TrainingData) -> None:
        """Prepare a new run, once any pre-trained weights are in place. A resumed run skips it."""

    def labelled_set(self, data: TrainingData) -> tuple[Tensor, Tensor]:
        """Return the rows [M] and labels [M] that fill the next epoch's labelled half-batches."""
        return torch.arange(len(data.labels)), data.labels

    def after_step(self) -> None:
        if hasattr(self.network, "head"):
            self.network.head.after_step()

    def end_epoch(self, data: TrainingData) -> None:
        """The step between epochs: selection, uncertainty and the like."""

    def prepare_prediction(self, data: TrainingData) -> None:
        """Fit what only `predict` needs. It must not change how training goes on."""

    @property
    def predictor(self) -> Network:
        """The network that is evaluated."""
        return self.network

    @property
    def prototypes(self) -> Tensor:
        """The unit vectors [K,D] that `predict` compares features with."""
        return self.predictor.head.prototypes

    def embed(self, inputs: Tensor) -> Tensor:
        """Return the unit features [B,D] of stored rows [B,...]."""
        return self.predictor(self.augmenter.plain(inputs))

    def logits(self, features: Tensor) -> Tensor:
        return features @ self.prototypes.T

    def describe(self, pooled: Tensor, features: Tensor) -> Outputs:
        """Return what else the method says of each row, for diagnostics and figures."""
        return {}

    def infer(self, inputs: Tensor) -> Outputs:
        """Return ``probabilities`` [B,K], ``features`` [B,D], and what `describe` adds."""
        pooled = self.predictor.pool(self.augmenter.plain(inputs))
        features = self.predictor.embed(pooled)
        probabilities = (self.logits(features) / self.prediction_temperature).softmax(1)
        extras = self.describe(pooled, features)
        return {"probabilities": probabilities, "features": features, **extras}

    def predict(self, inputs: Tensor) -> Tensor:
        """Return class probabilities [B,K] for stored rows [B,...]."""
        return self.infer(inputs)["probabilities"]

    def two_views(self, batch: Batch) -> Tensor:
        """Return [2B,...]: every row's weak view, then every row's strong view."""
        weak = self.augmenter.weak(batch.inputs, batch.ids)
        return torch.cat([weak, self.augmenter.strong(batch.inputs, batch.ids)])

    def stack_views(self, batch: Batch) -> Tensor:
        """Return [Bl+2Bu,...]: a view of every row, then a second one of the unlabelled rows."""
        split = len(batch.labels)
        inputs = torch.cat([batch.inputs, batch.inputs[split:]])
        return self.augmenter.weak(inputs, torch.cat([batch.ids, batch.ids[split:]]))

    def unlabelled_ids(self, batch: Batch) -> Tensor:
        """Return the places [Bu] of the batch's unlabelled rows in the per-sample buffers."""
        return batch.ids[len(batch.labels) :] - self.task.num_labelled

    def record_pseudo_labels(self, batch: Batch, labels: Tensor) -> None:
        store_rows(self.pseudo_labels, self.unlabelled_ids(batch), labels)

    @torch.no_grad()
    def sweep(
        self, inputs: Inputs, measure: Callable[[Tensor, Tensor], Outputs], first_row: int = 0
    ) -> Outputs:
        """Join ``measure(rows, ids)`` over ``inputs[first_row:]``, shared out among processes."""
        count, device = len(inputs) - first_row, self.pseudo_labels.device
        share = math.ceil(count / world_size())
        ids = first_row + torch.arange(rank() * share, (rank() + 1) * share) % count
        batches = list(ids.split(_sweep_batch_size(inputs)))
        was_training = self.training
        self.eval()
        parts = [
            measure(rows.to(device), batch.to(device))
            for rows, batch in zip(
                read_rows(inputs, batches, self.num_workers), batches, strict=True
            )
        ]
        self.train(was_training)
        return {
            key: all_gather(torch.cat([each[key] for each in parts]))[:count] for key in parts[0]
        }

    def infer_all(self, inputs: Inputs, first_row: int = 0) -> Outputs:
        return self.sweep(inputs, lambda rows, _: self.infer(rows), first_row)

    def cluster(self, data: TrainingData, use_labels: bool = True, restarts: int = 10) -> Tensor:
        """Return the k-means centres [K,D] of all training rows' features."""
        features = self.sweep(data.inputs, lambda rows, _: {"z": self.embed(rows)})["z"].cpu()
        labels = torch.full((len(features),), UNLABELLED)
        if use_labels:
            labels[: len(data.labels)] = data.labels
        seed = int(torch.randint(2**31, ()))
        centres, _ = semi_supervised_kmeans(features, labels, self.task.num_classes, seed, restarts)
        # Processes draw different seeds, but must agree.
        return all_gather(centres.to(self.pseudo_labels.device)[None])[0]

    @torch.no_grad()
    def start_from_kmeans(self, data: TrainingData) -> None:
        """Put the prototypes at the semi-supervised k-means centres of the untrained features."""
        size = _sweep_batch_size(data.inputs)
        rows = data.inputs[torch.randperm(len(data.inputs))[:size]].to(self.pseudo_labels.device)
        pooled = self.network.pool(self.augmenter.plain(rows))
        for _ in range(100):  # until the neck's running statistics have forgotten their start
            self.network.embed(pooled)
        self.average_batch_norms()
        self.start(data)
        self.start_from(normalize(self.cluster(data, restarts=3)))

    def start_from(self, centres: Tensor) -> None:
        if hasattr(self.network, "head"):
            self.network.head.start_from(centres)

    def average_batch_norms(self) -> None:
        """Make running statistics, which each process gathers from its own rows, equal on all."""
        if world_size() > 1:
            for name, buffer in self.named_buffers():
                if name.endswith((".running_mean", ".running_var")):
                    buffer.copy_(all_mean(buffer))
