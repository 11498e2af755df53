"""How every method turns stored rows into features, clusters and predictions."""

import math
from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn

from owcd.augment import Augmenter
from owcd.datasets.loader import read_rows
from owcd.errors import OwcdError
from owcd.models import Network
from owcd.ops.distributed import all_gather, from_first_process, rank, world_size
from owcd.ops.kmeans import draw_seed, semi_supervised_kmeans
from owcd.ops.row_buffer import RowBuffer
from owcd.structures import UNLABELLED, Inputs, Task, TrainingData

Outputs = dict[str, Tensor]
VALUES_PER_SWEEP_BATCH = 1 << 19
# A GPU is kept busy only by far larger batches than fit a CPU's cache.
GPU_SWEEP_FACTOR = 8


def sweep_batch_size(inputs: Inputs) -> int:
    return max(VALUES_PER_SWEEP_BATCH // math.prod(inputs.shape[1:]), 32)


class Predictor(nn.Module):
    """Predicts the nearest of its `prototypes`. Most methods override nothing here."""

    # Of the softmax that turns cosine logits into `predict`'s probabilities.
    prediction_temperature = 0.1
    # Each seed of k-means is the mean of this many rows near the one that was drawn.
    seed_neighbours = 1
    num_workers = 0  # that read images from disk for `sweep`
    task: Task
    augmenter: Augmenter
    network: Network
    pseudo_labels: Tensor

    @property
    def predictor(self) -> Network:
        """The network that is evaluated."""
        return self.network

    @property
    def prototypes(self) -> Tensor:
        """The unit vectors [K,D] that `predict` compares features with."""
        return self.predictor.head.prototypes

    @property
    def has_prototypes(self) -> bool:
        return hasattr(self.predictor, "head") or self._defines("prototypes")

    def check_prediction(self) -> None:
        """Refuse a method that has no way to predict."""
        own_rules = ("logits", "probabilities", "infer")
        if not (self.has_prototypes or any(map(self._defines, own_rules))):
            raise OwcdError(
                f"{type(self).__name__} has no head, so it must define `prototypes` or "
                "`probabilities` to predict with."
            )

    def _defines(self, member: str) -> bool:
        return getattr(type(self), member) is not getattr(Predictor, member)

    @property
    def predicted_by(self) -> str:
        """What makes the predictions, in the words of a table's note."""
        head = getattr(self.predictor, "head", None)
        own = "prototypes" if self.has_prototypes else "its own rule"
        part = own if head is None else type(head).__name__
        return part if self.predictor is self.network else f"{part} of the moving average"

    @property
    def embedding_network(self) -> str | None:
        """The attribute whose backbone and neck are all that `embed` needs, if there is one."""
        if self._defines("embed"):
            return None
        return next((name for name, part in self.named_children() if part is self.predictor), None)

    def prepare_prediction(self, data: TrainingData) -> None:
        """Fit what only `predict` needs. It must not change how training goes on."""

    def embed(self, inputs: Tensor) -> Tensor:
        """Return the unit features [B,D] of stored rows [B,...]."""
        return self.predictor(self.augmenter.plain(inputs))

    def logits(self, features: Tensor) -> Tensor:
        return features @ self.prototypes.T

    def probabilities(self, pooled: Tensor, features: Tensor) -> Tensor:
        """Return the classes' probabilities [B,K], given the backbone's and the unit features."""
        head = getattr(self.predictor, "head", None)
        if head is not None and not head.is_cosine:
            return head.classify(self.predictor.neck(pooled)).softmax(1)
        return (self.logits(features) / self.prediction_temperature).softmax(1)

    def describe(self, pooled: Tensor, features: Tensor) -> Outputs:
        """Return what else the method says of each row, for diagnostics and figures."""
        return {}

    def infer(self, inputs: Tensor) -> Outputs:
        """Return ``probabilities`` [B,K], ``features`` [B,D], and what `describe` adds."""
        pooled = self.predictor.pool(self.augmenter.plain(inputs))
        features = self.predictor.embed(pooled)
        probabilities = self.probabilities(pooled, features)
        extras = self.describe(pooled, features)
        return {"probabilities": probabilities, "features": features, **extras}

    def predict(self, inputs: Tensor) -> Tensor:
        """Return class probabilities [B,K] for stored rows [B,...]."""
        return self.infer(inputs)["probabilities"]

    @torch.no_grad()
    def sweep(
        self, inputs: Inputs, measure: Callable[[Tensor, Tensor], Outputs], first_row: int = 0
    ) -> Outputs:
        """Join ``measure(rows, ids)`` over ``inputs[first_row:]``, shared out among processes."""
        count, device = len(inputs) - first_row, self.pseudo_labels.device
        share = math.ceil(count / world_size())
        ids = first_row + torch.arange(rank() * share, (rank() + 1) * share) % count
        factor = GPU_SWEEP_FACTOR if device.type == "cuda" else 1
        batches = list(ids.split(factor * sweep_batch_size(inputs)))
        was_training = self.training
        self.eval()
        buffers = defaultdict[str, RowBuffer](lambda: RowBuffer(share))
        for rows, batch in zip(read_rows(inputs, batches, self.num_workers), batches, strict=True):
            for key, part in measure(rows.to(device), batch.to(device)).items():
                buffers[key].append(part)
        self.train(was_training)
        return {key: all_gather(buffer.joined())[:count] for key, buffer in buffers.items()}

    def infer_all(self, inputs: Inputs, first_row: int = 0) -> Outputs:
        return self.sweep(inputs, lambda rows, _: self.infer(rows), first_row)

    def embed_all(self, inputs: Inputs, first_row: int = 0) -> Tensor:
        """Return the unit features [N,D] of ``inputs[first_row:]``."""
        return self.sweep(inputs, lambda rows, _: {"z": self.embed(rows)}, first_row)["z"]

    def cluster(self, data: TrainingData, use_labels: bool = True, restarts: int = 10) -> Tensor:
        """Return the k-means centres [K,D] of all training rows' features."""
        features = self.embed_all(data.inputs)
        labels = data.padded_labels() if use_labels else torch.full((len(features),), UNLABELLED)
        centres, _ = semi_supervised_kmeans(
            features,
            labels,
            self.task.num_classes,
            seed=draw_seed(),
            restarts=restarts,
            seed_neighbours=self.seed_neighbours,
        )
        return from_first_process(centres)
