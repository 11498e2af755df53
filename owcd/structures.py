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


def whole_images(inputs: Inputs) -> Inputs:
    """Return image files as `owcd.ops.strips`, not central squares, and all else as it is."""
    return inputs.whole() if hasattr(inputs, "whole") else inputs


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
    """How far training has come. The loop sets it; epochs count from 0.

    Attributes:
        device_epoch: The epoch once more, as a tensor that a CUDA graph reads at each replay. The
            weights then follow it, where a number would need a new recording for each epoch.
    """

    epoch: int = 0
    max_epochs: int = 1
    device_epoch: Tensor | None = None

    @property
    def progress(self) -> float:
        return self.epoch / self.max_epochs

    def ramp(self, start: int, length: int) -> float:
        """Rise linearly from 0 at epoch ``start`` to 1 at ``start + length``."""
        if length <= 0:
            return float(self.epoch >= start)
        return min(max((self.epoch - start) / length, 0.0), 1.0)

    def weight(self, start: int, length: int) -> float | Tensor:
        """Return the `ramp` for a loss to compute with, but not to branch on."""
        if self.device_epoch is None or length <= 0:
            return self.ramp(start, length)
        return ((self.device_epoch - start) / length).clamp(0, 1)

    def smooth_ramp(self, length: int, start: int = 0) -> float | Tensor:
        """Rise as `weight` does, from near 0, on the curve of Laine and Aila (ICLR 2017)."""
        exponent = -5 * (1 - self.weight(start, length)) ** 2
        return exponent.exp() if isinstance(exponent, Tensor) else math.exp(exponent)


class Step(NamedTuple):
    """What a network made of two views of a batch: every row's first, then every row's second."""

    pooled: Tensor  # [2B,D'] the backbone's own feature
    represented: Tensor  # [2B,D] after the neck
    features: Tensor  # [2B,D] the same, of unit length
    logits: Tensor  # [2B,K] to be divided by 0.1; [2B,0] if the method has no classifier
    prototypes: Tensor  # [K,D] the classifier's, of unit length
    labels: Tensor  # [Bl] of the batch's first rows
    clock: Clock

    def labelled(self, values: Tensor) -> Tensor:
        """Keep both views [2Bl,...] of the labelled rows, given ``values`` [2B,...]."""
        return torch.cat([view[: len(self.labels)] for view in values.chunk(2)])

    def unlabelled(self, values: Tensor) -> Tensor:
        """Keep both views [2Bu,...] of the other rows."""
        return torch.cat([view[len(self.labels) :] for view in values.chunk(2)])
