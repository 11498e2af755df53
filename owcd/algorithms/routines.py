"""The routine parts of training, which methods and the runner call but need not write."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.predictor import Predictor, sweep_batch_size
from owcd.ops.distributed import all_mean, store_rows, world_size
from owcd.structures import Batch, TrainingData


class Routines(Predictor):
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

    def labelled_set(self, data: TrainingData) -> tuple[Tensor, Tensor]:
        """Return the rows [M] and labels [M] that fill the next epoch's labelled half-batches."""
        return torch.arange(len(data.labels)), data.labels

    def start(self, data: TrainingData) -> None:
        """Prepare a new run, once any pre-trained weights are in place. A resumed run skips it."""

    @torch.no_grad()
    def start_from_kmeans(self, data: TrainingData) -> None:
        """Put the prototypes at the semi-supervised k-means centres of the untrained features."""
        size = sweep_batch_size(data.inputs)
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
