"""Split a corpus into what training sees and the answer key that it never sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from owcd.datasets.class_folders import SmallImages
from owcd.datasets.fingerprints import data_fingerprint, split_fingerprint
from owcd.datasets.split_files import ListedSplit, read_split
from owcd.errors import OwcdError, suggest
from owcd.fileio import runs
from owcd.fileio.problems import count_of
from owcd.structures import (
    UNLABELLED,
    AnswerKey,
    Corpus,
    Inputs,
    Samples,
    TrainingData,
    whole_images,
)


class Rows:
    """Some rows of inputs that stream from disk."""

    def __init__(self, source: Inputs, rows: Tensor) -> None:
        self.source, self.rows = source, rows
        self.shape = (len(rows), *source.shape[1:])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Tensor) -> Tensor:
        return self.source[self.rows[rows]]

    def whole(self) -> Inputs:
        return Rows(whole_images(self.source), self.rows)


def take(inputs: Inputs, rows: Tensor) -> Inputs:
    return inputs[rows] if isinstance(inputs, Tensor | SmallImages) else Rows(inputs, rows)


@dataclass(frozen=True)
class Split:
    """Classes are renumbered so that the known ones come first."""

    data: TrainingData
    test_inputs: Inputs | None
    answers: dict[str, AnswerKey]  # for "unlabelled", and any "test" and "validation"
    class_names: list[str]
    labelled_indices: Tensor  # [Nl] positions in the dataset
    fingerprint: str
    classes_complete: bool  # False if some rows' classes are unknown even to the answer key
    official_size: bool = True  # False for a cut-down copy of a benchmark
    validation_inputs: Inputs | None = None  # held out of the labelled rows
    data_fingerprint: str | None = None  # unlike the split's, the same for every seed

    def sizes(self) -> dict[str, int]:
        held_out = self.validation_inputs
        return {
            "known_classes": self.data.num_known,
            "novel_classes": len(self.class_names) - self.data.num_known,
            "labelled": len(self.data.labels),
            "unlabelled": len(self.data.inputs) - len(self.data.labels),
            "test": 0 if self.test_inputs is None else len(self.test_inputs),
            **({} if held_out is None else {"validation": len(held_out)}),
        }

    def record(self) -> dict[str, Any]:
        """Return the content of ``split.json``."""
        unseen = {part: key for part, key in self.answers.items() if part != "test"}
        return {
            "format_version": runs.FORMAT.version,
            "fingerprint": self.fingerprint,
            "data_fingerprint": self.data_fingerprint,
            "sizes": self.sizes(),
            "known_classes": self.class_names[: self.data.num_known],
            "novel_classes": self.class_names[self.data.num_known :],
            "labelled": self.labelled_indices.tolist(),
            **{part: key.indices.tolist() for part, key in unseen.items()},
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
        class_sizes: The most training images that each class keeps, the known classes first.
        max_per_class: Cap on the images of each class, in the test set too.
        seed: Fixes the split whatever the run's seed.
        file: Lists the labelled rows, and perhaps the unlabelled ones and the classes, in place of
            the settings that draw them. See `owcd.datasets.split_files`.
        unlabelled_file: Lists the unlabelled rows. The default is all others.
        validation_fraction: The share of each class's labelled rows that training never sees.
    """

    known_classes: int | Sequence[int | str] | None = None
    novel_classes: Sequence[int | str] | None = None
    labelled_fraction: float = 0.5
    stratified: bool = True
    imbalance: float = 1.0
    max_per_class: int | None = None
    seed: int = 0
    file: str | None = None
    unlabelled_file: str | None = None
    validation_fraction: float = 0.0
    class_sizes: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.validation_fraction < 1:
            raise OwcdError(
                f"validation_fraction must lie in [0, 1), not {self.validation_fraction}."
            )
        if self.unlabelled_file and not self.file:
            raise OwcdError("split.unlabelled_file needs split.file, for the labelled rows.")
        if self.file and (self.imbalance != 1 or self.class_sizes):
            raise OwcdError(
                "split.file fixes the rows, so imbalance or class_sizes cannot thin them."
            )
        if not 0 < self.labelled_fraction <= 1:
            raise OwcdError(f"labelled_fraction must lie in (0, 1], not {self.labelled_fraction}.")
        if self.imbalance < 1:
            raise OwcdError(f"imbalance is largest over smallest class, not {self.imbalance}.")

    def apply(self, corpus: Corpus) -> Split:
        train = corpus.train
        listed = None if self.file is None else read_split(self.file, self.unlabelled_file, corpus)
        known, novel = (
            self._choose_classes(corpus) if listed is None else self._listed_classes(listed, corpus)
        )
        names = [corpus.class_names[label] for label in known + novel]
        renumber = torch.full((len(corpus.class_names) + 1,), -2)
        renumber[known + novel] = torch.arange(len(names))
        renumber[UNLABELLED] = UNLABELLED
        labels = renumber[train.labels]

        if listed is None:
            labelled, unlabelled = self._draw_rows(train, labels, len(known), len(names))
        else:
            labelled, unlabelled = self._listed_rows(listed, labels, len(names))
        if listed is not None and len(listed.validation):
            held_out = self._thin(listed.validation, labels, len(names), 1.0)
        else:
            labelled, held_out = self._hold_out(labelled, labels)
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
        fingerprint = split_fingerprint(data, rows, names[: len(known)], train.paths)
        complete = bool((train.labels != UNLABELLED).all())
        validation_inputs = None
        if len(held_out):
            validation_inputs = take(train.inputs, held_out)
            answers["validation"] = _answer_key(train, labels, held_out)
        return Split(
            data=data,
            test_inputs=test_inputs,
            answers=answers,
            class_names=names,
            labelled_indices=labelled,
            fingerprint=fingerprint,
            classes_complete=complete,
            validation_inputs=validation_inputs,
            data_fingerprint=data_fingerprint(train.inputs),
        )

    def _draw_rows(
        self, train: Samples, labels: Tensor, num_known: int, num_classes: int
    ) -> tuple[Tensor, Tensor]:
        """Return the labelled and the unlabelled rows."""
        # Files are stored class by class, so ids must not follow the stored order.
        generator = np.random.default_rng(self.seed)
        order = torch.from_numpy(generator.permutation(len(labels)))
        if train.labelled is None:
            order = self._thin(order, labels, num_classes, self.imbalance)
            order = self._cut_to_sizes(order, labels, num_classes)
            given = self._choose_labelled(labels[order], num_known)
        else:
            groups = labels.where(train.labelled, UNLABELLED)
            order = self._thin(order, groups, num_classes, 1.0)
            given = train.labelled[order]
        # Shuffle anew: the first rows of each known class have just been taken, which left
        # the novel classes crowding the start of the unlabelled part.
        return _shuffled(order[given], generator), _shuffled(order[~given], generator)

    def _listed_rows(
        self, listed: ListedSplit, labels: Tensor, num_classes: int
    ) -> tuple[Tensor, Tensor]:
        labelled, unlabelled = listed.labelled, listed.unlabelled
        if not listed.is_shuffled:  # other papers list their rows class by class
            generator = np.random.default_rng(self.seed)
            labelled, unlabelled = _shuffled(labelled, generator), _shuffled(unlabelled, generator)
        return (
            self._thin(labelled, labels, num_classes, 1.0),
            self._thin(unlabelled, labels, num_classes, 1.0),
        )

    def _listed_classes(self, listed: ListedSplit, corpus: Corpus) -> tuple[list[int], list[int]]:
        """The classes of the listed rows, in the file's order if it has one."""
        names, labels = list(corpus.class_names), corpus.train.labels
        known = labels[listed.labelled].unique().tolist()
        if listed.known_classes is not None:
            named = _class_ids(listed.known_classes, names)
            if strays := [names[label] for label in known if label not in named]:
                raise OwcdError(
                    f"{self.file} lists rows of '{strays[0]}' as labelled, but not that class as "
                    "known. Its row numbers may belong to a copy of the data in another order."
                )
            known = named
        ordered = _class_ids(listed.novel_classes or (), names)
        ordered += labels[listed.unlabelled].unique().tolist()
        novel = [label for label in dict.fromkeys(ordered) if label not in (*known, UNLABELLED)]
        if self.novel_classes is not None and not listed.names_unlabelled:
            novel = [each for each in _class_ids(self.novel_classes, names) if each not in known]
        expected = self.known_classes
        count = expected if expected is None or isinstance(expected, int) else len(expected)
        if listed.known_classes is None and count not in (None, len(known)):
            raise OwcdError(
                f"The labelled rows of {self.file} cover "
                f"{count_of(len(known), 'class', 'classes')}, but "
                f"split.known_classes has {count}. Change that, or check that the file's row "
                "numbers belong to this copy of the data."
            )
        return known, novel

    def _hold_out(self, labelled: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Part the shuffled ``labelled`` rows into those for training and for validation."""
        held = torch.zeros(len(labelled), dtype=torch.bool)
        for label in labels[labelled].unique() if self.validation_fraction else ():
            members = (labels[labelled] == label).nonzero()[:, 0]
            count = math.ceil(round(len(members) * self.validation_fraction, 6))
            held[members[: min(count, len(members) - 1)]] = True  # a class keeps one label
        if self.validation_fraction and not held.any() and self.max_per_class is None:
            raise OwcdError("No class has the two labelled rows that validation_fraction needs.")
        return labelled[~held], labelled[held]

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

    def _cut_to_sizes(self, order: Tensor, labels: Tensor, num_classes: int) -> Tensor:
        if self.class_sizes is None:
            return order
        if len(self.class_sizes) != num_classes or min(self.class_sizes) < 1:
            raise OwcdError(
                f"split.class_sizes needs a size from 1 for each of {num_classes} classes."
            )
        keep = torch.ones(len(order), dtype=torch.bool)
        for label, size in enumerate(self.class_sizes):
            keep[(labels[order] == label).nonzero()[size:, 0]] = False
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


def _shuffled(rows: Tensor, generator: np.random.Generator) -> Tensor:
    return rows[torch.from_numpy(generator.permutation(len(rows)))]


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
