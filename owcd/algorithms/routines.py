"""The routine parts of training, which methods and the runner call but need not write."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.predictor import Predictor, sweep_batch_size
from owcd.errors import OwcdError
from owcd.ops.distributed import all_gather, all_mean, gather_batch, store_rows, world_size
from owcd.structures import Batch, TrainingData


class Routines(Predictor):
    global_batch: bool

    def two_views(self, batch: Batch) -> Tensor:
        """Return [2B,...]: every row's weak view, then every row's strong view."""
        weak = self.augmenter.weak(batch.inputs, batch.ids)
        return torch.cat([weak, self.augmenter.strong(batch.inputs, batch.ids)])

    def weak_and_strong_views(self, batch: Batch) -> Tensor:
        """Return [Bl+2Bu,...]: every row's weak view, then the unlabelled rows' strong view."""
        split, weak = len(batch.labels), self.augmenter.weak(batch.inputs, batch.ids)
        return torch.cat([weak, self.augmenter.strong(batch.inputs[split:], batch.ids[split:])])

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

    def labelled_set(self, data: TrainingData) -> tuple[Tensor, Tensor]:
        """Return the rows [M] and labels [M] that fill the next epoch's labelled half-batches."""
        return torch.arange(len(data.labels)), data.labels

    def extra_rows(self, steps: int) -> Tensor | None:
        """Return rows [steps,M] of the method's own choice, to end each batch of this epoch."""
        return None

    def whole_batch(self, rows: Tensor, batch: Batch) -> Tensor:
        """Return ``rows`` [Bl+Bu,...], with those of all processes that act as one batch."""
        return gather_batch(rows, len(batch.labels)) if self.global_batch else rows

    def whole_part(self, rows: Tensor) -> Tensor:
        """Do the same for ``rows`` [B,...] that are all labelled, or all unlabelled."""
        return all_gather(rows) if self.global_batch else rows

    def start(self, data: TrainingData) -> None:
        """Prepare a new run, once any pre-trained weights are in place. A resumed run skips it."""

    @torch.no_grad()
    def settle_neck(self, data: TrainingData) -> None:
        """Give the neck's batch norm the statistics of the data, before any step has."""
        size = sweep_batch_size(data.inputs)
        rows = data.inputs[torch.randperm(len(data.inputs))[:size]].to(self.pseudo_labels.device)
        pooled = self.network.pool(self.augmenter.plain(rows))
        for _ in range(100):  # until the neck's running statistics have forgotten their start
            self.network.embed(pooled)
        self.average_batch_norms()

    @torch.no_grad()
    def start_from_kmeans(self, data: TrainingData) -> None:
        """Put the prototypes at the semi-supervised k-means centres of the untrained features."""
        self.settle_neck(data)
        self.start(data)
        self.start_from(normalize(self.cluster(data, restarts=3)))

    def start_from(self, centres: Tensor) -> None:
        if not hasattr(self.network, "head"):
            return
        if self.network.head.prototypes.shape != centres.shape:
            raise OwcdError(
                f"{type(self).__name__} has no prototype for each class, so it cannot start from "
                "k-means. Set train_cfg.kmeans_start=False."
            )
        self.network.head.start_from(centres)

    def average_batch_norms(self) -> None:
        """Make running statistics, which each process gathers from its own rows, equal on all."""
        if world_size() > 1:
            for name, buffer in self.named_buffers():
                if name.endswith((".running_mean", ".running_var")):
                    buffer.copy_(all_mean(buffer))
