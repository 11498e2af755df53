"""The few types that the layers share. Hidden labels live in `Samples` and `AnswerKey` only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

UNLABELLED = -1
Config = dict[str, Any]


class Inputs(Protocol):
    """Rows of uint8 images [N,C,H,W] or of features [N,D]: a tensor, or files read on demand."""

    @property
    def shape(self) -> Sequence[int]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Tensor, /) -> Tensor: ...


class Samples(NamedTuple):
    """One part of a dataset, as it lies on disk."""

    inputs: Inputs
    labels: Tensor  # [N] true classes, or UNLABELLED where nobody knows
    labelled: Tensor | None = None  # [N] bool, if the data itself fixes which labels are given
    paths: Sequence[str] | None = None
    views: Tensor | None = None  # [N,V,D] features of augmented views


class Corpus(NamedTuple):
    """A whole dataset, before it is split."""

    train: Samples
    test: Samples | None
    class_names: Sequence[str]


class TrainingData(NamedTuple):
    """All that training may see. The labelled rows come first; both parts are shuffled."""

    inputs: Inputs  # [N,...]
    labels: Tensor  # [Nl] in 0..num_known-1
    num_known: int
    views: Tensor | None = None  # [N,V,D]

    def padded_labels(self) -> Tensor:
        """Return a label [N] for every row, UNLABELLED where none is given."""
        rest = self.labels.new_full((len(self.inputs) - len(self.labels),), UNLABELLED)
        return torch.cat([self.labels, rest])


class AnswerKey(NamedTuple):
    """The truth about a set of scored rows. Only evaluation reads it."""

    labels: Tensor  # [N] in the split's class order, or UNLABELLED where nobody knows
    indices: Tensor  # [N] positions in the dataset
    paths: Sequence[str] | None = None


class Batch(NamedTuple):
    """One process's rows for one step: Bl labelled ones, then Bu unlabelled ones."""

    inputs: Tensor  # [Bl+Bu,...]
    ids: Tensor  # [Bl+Bu] rows of the training data
    labels: Tensor  # [Bl]


@dataclass(frozen=True)
class Task:
    """The sizes that an algorithm is built for, so that no method's config has to hold them."""

    num_classes: int
    labelled_counts: tuple[int, ...]  # labelled rows of each known class
    num_unlabelled: int
    input_shape: tuple[int, ...]

    @classmethod
    def of(cls, data: TrainingData, num_classes: int) -> "Task":
        counts = data.labels.bincount(minlength=data.num_known).tolist()
        num_unlabelled = len(data.inputs) - len(data.labels)
        return cls(num_classes, tuple(counts), num_unlabelled, tuple(data.inputs.shape[1:]))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Task":
        """Undo ``dataclasses.asdict`` and a trip through JSON."""
        counts, shape = tuple(record["labelled_counts"]), tuple(record["input_shape"])
        return cls(record["num_classes"], counts, record["num_unlabelled"], shape)

    @property
    def num_known(self) -> int:
        return len(self.labelled_counts)

    @property
    def num_labelled(self) -> int:
        return sum(self.labelled_counts)


class Clock(NamedTuple):
    """How far training has come. The loop sets it; epochs count from 0."""

    epoch: int = 0
    max_epochs: int = 1

    @property
    def progress(self) -> float:
        return self.epoch / self.max_epochs

    def ramp(self, start: int, length: int) -> float:
        """Rise linearly from 0 at epoch ``start`` to 1 at ``start + length``."""
        if length <= 0:
            return float(self.epoch >= start)
        return min(max((self.epoch - start) / length, 0.0), 1.0)

    def smooth_ramp(self, length: int, start: int = 0) -> float:
        """Rise as `ramp` does, from near 0, on the curve of Laine and Aila (ICLR 2017)."""
        return math.exp(-5 * (1 - self.ramp(start, length)) ** 2)
