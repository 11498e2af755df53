"""Split a corpus into what training sees and the answer key that it never sees."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from owcd.datasets.class_folders import SmallImages
from owcd.errors import OwcdError, suggest
from owcd.fileio import runs
from owcd.structures import UNLABELLED, AnswerKey, Corpus, Inputs, Samples, TrainingData

FORMAT_VERSION = runs.FORMAT.version


class Rows:
    """Some rows of inputs that stream from disk."""

    def __init__(self, source: Inputs, rows: Tensor) -> None:
        self.source, self.rows = source, rows
        self.shape = (len(rows), *source.shape[1:])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Tensor) -> Tensor:
        return self.source[self.rows[rows]]


def take(inputs: Inputs, rows: Tensor) -> Inputs:
    return inputs[rows] if isinstance(inputs, Tensor | SmallImages) else Rows(inputs, rows)


@dataclass(frozen=True)
class Split:
    """Classes are renumbered so that the known ones come first."""

    data: TrainingData
    test_inputs: Inputs | None
    answers: dict[str, AnswerKey]  # for "unlabelled" and, if there is one, "test"
    class_names: list[str]
    labelled_indices: Tensor  # [Nl] positions in the dataset
    fingerprint: str
    classes_complete: bool  # False if some rows' classes are unknown even to the answer key
    official_size: bool = True  # False for a cut-down copy of a benchmark

    def sizes(self) -> dict[str, int]:
        return {
            "known_classes": self.data.num_known,
            "novel_classes": len(self.class_names) - self.data.num_known,
            "labelled": len(self.data.labels),
            "unlabelled": len(self.data.inputs) - len(self.data.labels),
            "test": 0 if self.test_inputs is None else len(self.test_inputs),
        }

    def record(self) -> dict[str, Any]:
        """Return the content of ``split.json``."""
        return {
            "format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "sizes": self.sizes(),
            "known_classes": self.class_names[: self.data.num_known],
            "novel_classes": self.class_names[self.data.num_known :],
            "labelled": self.labelled_indices.tolist(),
            "unlabelled": self.answers["unlabelled"].indices.tolist(),
        }


@dataclass(frozen=True)
class SplitRule:
    """Which classes are known, and which of their images keep their labels.

    Attributes:
        known_classes: A count of leading classes, or a list of ids or names. The default is the
            first half, rounded up.
        novel_classes: Ids or names. The default is all others; classes in neither list are dropped.
        labelled_fraction: The share of the known classes' images that keep their labels.
        stratified: Round that share up in each class (TRAILER, TRSSL), or draw it from all
            known-class images together (GCD).
        imbalance: Class i keeps a share ``imbalance ** (-i / (K - 1))`` of its training images.
        max_per_class: Cap on the images of each class, in the test set too.
        seed: Fixes the split whatever the run's seed.
    """

    known_classes: int | Sequence[int | str] | None = None
    novel_classes: Sequence[int | str] | None = None
    labelled_fraction: float = 0.5
    stratified: bool = True
    imbalance: float = 1.0
    max_per_class: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.labelled_fraction <= 1:
            raise OwcdError(f"labelled_fraction must lie in (0, 1], not {self.labelled_fraction}.")
        if self.imbalance < 1:
            raise OwcdError(f"imbalance is largest over smallest class, not {self.imbalance}.")

    def apply(self, corpus: Corpus) -> Split:
        train = corpus.train
        known, novel = self._choose_classes(corpus)
        names = [corpus.class_names[label] for label in known + novel]
        renumber = torch.full((len(corpus.class_names) + 1,), -2)
        renumber[known + novel] = torch.arange(len(names))
        renumber[UNLABELLED] = UNLABELLED
        labels = renumber[train.labels]

        # Files are stored class by class, so ids must not follow the stored order.
        generator = np.random.default_rng(self.seed)
        order = torch.from_numpy(generator.permutation(len(labels)))
        if train.labelled is None:
            order = self._thin(order, labels, len(names), self.imbalance)
            given = self._choose_labelled(labels[order], len(known))
        else:
            groups = labels.where(train.labelled, UNLABELLED)
            order = self._thin(order, groups, len(names), 1.0)
            given = train.labelled[order]
        # Shuffle anew: the first rows of each known class have just been taken, which left
        # the novel classes crowding the start of the unlabelled part.
        labelled, unlabelled = (
            part[torch.from_numpy(generator.permutation(len(part)))]
            for part in (order[given], order[~given])
        )
        if not len(unlabelled):
            raise OwcdError("The split leaves no unlabelled images, so nothing can be discovered.")

        rows = torch.cat([labelled, unlabelled])
        views = None if train.views is None else train.views[rows]
        data = TrainingData(take(train.inputs, rows), labels[labelled], len(known), views)
        answers = {"unlabelled": _answer_key(train, labels, unlabelled)}
        test_inputs = None
        if corpus.test is not None:
            test_labels = renumber[corpus.test.labels]
            kept = self._thin(torch.arange(len(test_labels)), test_labels, len(names), 1.0)
            test_inputs = take(corpus.test.inputs, kept)
            answers["test"] = _answer_key(corpus.test, test_labels, kept)
        fingerprint = _fingerprint(data, rows, names[: len(known)], train.paths)
        complete = bool((train.labels != UNLABELLED).all())
        return Split(data, test_inputs, answers, names, labelled, fingerprint, complete)

    def _choose_classes(self, corpus: Corpus) -> tuple[list[int], list[int]]:
        names = list(corpus.class_names)
        wanted = (len(names) + 1) // 2 if self.known_classes is None else self.known_classes
        if corpus.train.labelled is not None:
            known = corpus.train.labels[corpus.train.labelled].unique().tolist()
            return known, [label for label in range(len(names)) if label not in known]
        known = _class_ids(range(wanted) if isinstance(wanted, int) else wanted, names)
        others = [label for label in range(len(names)) if label not in known]
        novel = others if self.novel_classes is None else _class_ids(self.novel_classes, names)
        if len({*known, *novel}) < len(known) + len(novel):
            raise OwcdError("A class is listed twice in known_classes and novel_classes.")
        return known, novel

    def _thin(self, order: Tensor, labels: Tensor, num_classes: int, imbalance: float) -> Tensor:
        """Return ``order`` without the dropped classes, and with each class cut to its size."""
        ordered = labels[order]
        keep = torch.zeros(len(order), dtype=torch.bool)
        for label in range(UNLABELLED, num_classes):
            members = (ordered == label).nonzero()[:, 0]
            share = imbalance ** (-max(label, 0) / max(num_classes - 1, 1))
            count = max(1, math.floor(round(len(members) * share, 6)))
            cap = self.max_per_class
            if cap is not None:
                count = min(count, cap * (max(num_classes, 2) if label == UNLABELLED else 1))
            keep[members[:count]] = True
        return order[keep]

    def _choose_labelled(self, labels: Tensor, num_known: int) -> Tensor:
        given = torch.zeros(len(labels), dtype=torch.bool)
        if not self.stratified:
            members = (labels < num_known).nonzero()[:, 0]
            given[members[: math.floor(round(len(members) * self.labelled_fraction, 6))]] = True
            return given
        for label in range(num_known):
            members = (labels == label).nonzero()[:, 0]
            # Rounded first, or 0.07 * 100 = 7.000000000000001 would become 8.
            given[members[: math.ceil(round(len(members) * self.labelled_fraction, 6))]] = True
        return given


def _class_ids(classes: Sequence[int | str], names: list[str]) -> list[int]:
    ids = []
    for wanted in [classes] if isinstance(classes, str) else classes:
        if isinstance(wanted, str) and wanted not in names:
            raise OwcdError(f"The dataset has no class '{wanted}'. {suggest(wanted, names)}")
        label = names.index(wanted) if isinstance(wanted, str) else wanted
        if not 0 <= label < len(names):
            raise OwcdError(f"The split asks for class {label}, but there are {len(names)}.")
        ids.append(label)
    return ids


def _answer_key(samples: Samples, labels: Tensor, rows: Tensor) -> AnswerKey:
    paths = None if samples.paths is None else [samples.paths[row] for row in rows.tolist()]
    return AnswerKey(labels[rows], rows, paths)


def _fingerprint(
    data: TrainingData, rows: Tensor, known_names: list[str], paths: Sequence[str] | None
) -> str:
    """Hash what training sees: the rows, the given labels, and the pixels or else the paths."""
    digest = hashlib.sha256(json.dumps(known_names).encode())
    digest.update(torch.cat([rows, data.labels]).numpy().tobytes())
    if isinstance(data.inputs, Tensor):
        digest.update(data.inputs.contiguous().numpy().data)
    else:
        digest.update(json.dumps(list(paths or ())).encode())
    return digest.hexdigest()[:16]
