"""Batches as a pure function of the seed and the step, which is what makes resuming exact."""

import math
import multiprocessing
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from owcd.errors import OwcdError, suggest
from owcd.ops.devices import pick_device
from owcd.ops.distributed import rank, world_size
from owcd.structures import Batch, Inputs, TrainingData


class _Stream:
    """Endless shuffled passes over ``count`` rows. No batch holds a row twice."""

    def __init__(self, count: int, batch_size: int, seed: tuple[int, ...]) -> None:
        self.count, self.seed = count, seed
        self.batch_size = min(batch_size, count)
        self.steps_per_pass = math.ceil(count / self.batch_size) if self.batch_size else 0
        self._pass, self._order = -1, torch.empty(0, dtype=torch.long)

    def draw(self, step: int) -> Tensor:
        """Return this process's share of the rows of ``step``."""
        if not self.batch_size:
            return self._order
        number, position = divmod(step, self.steps_per_pass)
        if number != self._pass:
            order = np.random.default_rng((*self.seed, number)).permutation(self.count)
            self._pass, self._order = number, torch.from_numpy(order)
        # Every process gets equally many rows; the last batch is filled from the pass's start.
        share = math.ceil(self.batch_size / world_size())
        start = position * self.batch_size + rank() * share
        return self._order[torch.arange(start, start + share) % self.count]


class BatchLoader:
    """Draws batches with a fixed number of labelled and of unlabelled rows.

    Args:
        batch_size: Rows of a step over all processes, so a recipe is the same on any number.
        labelled_share: The labelled part of a batch. None follows the sizes of the two sets.
        steps_per_epoch: The default is one pass over the unlabelled rows.
        num_workers: Processes that read images from disk. Data in memory needs none.
        rows: ``labelled`` or ``unlabelled`` fills each batch with that set alone, and makes an
            epoch one pass over it.

    Attributes:
        extra_rows: Rows [steps,M] that this process appends to each batch of the epoch.
    """

    ROWS = ("all", "labelled", "unlabelled")

    def __init__(
        self,
        data: TrainingData,
        seed: int,
        batch_size: int,
        labelled_share: float | None = 0.5,
        steps_per_epoch: int | None = None,
        num_workers: int = 2,
        rows: str = "all",
    ) -> None:
        if rows not in self.ROWS:
            raise OwcdError(f"A loader has no rows {rows!r}. {suggest(str(rows), self.ROWS)}")
        if batch_size < 2 * world_size():
            raise OwcdError(f"batch_size must be at least 2 for each process, not {batch_size}.")
        if labelled_share is not None and not 0 < labelled_share < 1:
            raise OwcdError(f"labelled_share must lie between 0 and 1, not {labelled_share}.")
        if steps_per_epoch is not None and steps_per_epoch < 1:
            raise OwcdError(f"steps_per_epoch must be at least 1, not {steps_per_epoch}.")
        self.data, self.seed, self.num_workers = data, seed, num_workers
        num_labelled = len(data.labels)
        share = num_labelled / len(data.inputs) if labelled_share is None else labelled_share
        labelled_size = min(max(round(batch_size * share), 1), batch_size - 1)
        labelled_size = {"labelled": batch_size, "unlabelled": 0}.get(rows, labelled_size)
        self.labelled_size = labelled_size if num_labelled else 0
        self._unlabelled = _Stream(
            len(data.inputs) - num_labelled, batch_size - self.labelled_size, (seed, 1)
        )
        self.epoch = 0
        self.extra_rows: Tensor | None = None
        self.set_labelled(torch.arange(num_labelled), data.labels)
        one_pass = self._unlabelled.steps_per_pass or self._labelled.steps_per_pass
        self.steps_per_epoch = steps_per_epoch or one_pass

    def set_labelled(self, rows: Tensor, labels: Tensor) -> None:
        """Draw the labelled part of each batch from ``rows`` [M], with ``labels`` [M]."""
        self._labelled_rows, self._labels = rows.cpu(), labels.cpu()
        self._labelled = _Stream(len(rows), self.labelled_size, (self.seed, 0))

    @property
    def batch_size(self) -> int:
        return self._labelled.batch_size + self._unlabelled.batch_size

    @property
    def dataset(self) -> "BatchLoader":
        """With `metainfo`, what mmengine's loop expects of a data loader."""
        return self

    metainfo: dict[str, Any] = {}

    def __len__(self) -> int:
        return self.steps_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        first = self.epoch * len(self)
        steps = range(first, first + len(self))
        chosen = [self._labelled.draw(step) for step in steps]
        unlabelled = [self._unlabelled.draw(step) + len(self.data.labels) for step in steps]
        ids = torch.cat([self._labelled_rows[torch.stack(chosen)], torch.stack(unlabelled)], 1)
        if self.extra_rows is not None:
            ids = torch.cat([ids, self.extra_rows.cpu()], 1)
        labels = self._labels[torch.stack(chosen)]
        if isinstance(self.data.inputs, Tensor):
            # One transfer an epoch, so that no step waits for the host.
            ids, labels = ids.to(self.data.inputs.device), labels.to(self.data.inputs.device)
        inputs = read_rows(self.data.inputs, list(ids), self.num_workers)
        return map(Batch, inputs, ids, labels)


def read_rows(inputs: Inputs, batches: list[Tensor], num_workers: int) -> Iterator[Tensor]:
    """Yield ``inputs[rows]`` for each batch. Workers only decode, and draw no random numbers."""
    if isinstance(inputs, Tensor) or not num_workers:
        yield from (inputs[rows] for rows in batches)
        return
    if "forkserver" in multiprocessing.get_all_start_methods():
        # Python 3.14's default on Linux. Or each worker of each epoch would import torch anew.
        multiprocessing.set_forkserver_preload(["__main__", __name__])
    loader = DataLoader(
        _ErrorsAsValues(inputs),
        batch_size=None,
        sampler=batches,
        num_workers=num_workers,
        pin_memory=pick_device().type == "cuda",
        generator=torch.Generator(),  # or starting the workers would advance the global one
    )
    for loaded in loader:
        if isinstance(loaded, str):
            raise OwcdError(loaded)
        yield loaded


class _ErrorsAsValues(torch.utils.data.Dataset):
    """Carries a damaged file's message out of a worker without the worker's traceback."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    def __getitem__(self, rows: Tensor) -> Tensor | str:
        try:
            return self.inputs[rows]
        except OwcdError as error:
            return str(error)
