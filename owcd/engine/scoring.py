"""Run an algorithm over the scored sets, and hand its outputs to the evaluator."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms import Algorithm
from owcd.datasets import Split
from owcd.errors import OwcdError
from owcd.evaluation import OpenWorldEvaluator, diagnostics
from owcd.evaluation.accuracy import long_tail_accuracy, percent
from owcd.ops.pooling import class_sums
from owcd.structures import TrainingData


class Scorer:
    """The one part of a run that holds the answer key. It keeps what it measured last."""

    def __init__(self, split: Split, evaluator: OpenWorldEvaluator) -> None:
        if evaluator.scored_on not in split.answers:
            if evaluator.scored_on == "validation":
                raise OwcdError("There is no validation set without split.validation_fraction.")
            raise OwcdError("This dataset has no test set. Set val_evaluator.scored_on=unlabelled.")
        self.split, self.evaluator = split, evaluator
        self.outputs: dict[str, dict[str, np.ndarray]] = {}
        self.scores: dict[str, dict[str, Any]] = {}
        self.diagnostics: dict[str, Any] = {}
        self.prototypes = np.empty((0, 0))
        labels = torch.cat([split.data.labels, split.answers["unlabelled"].labels])
        self.class_sizes = labels[labels >= 0].bincount(minlength=len(split.class_names)).numpy()

    def measure(self, algorithm: Algorithm, data: TrainingData) -> dict[str, Any]:
        """Return the headline scores and the diagnostics, for an epoch's record."""
        sets = {"unlabelled": (data.inputs, len(data.labels))}
        if self.split.test_inputs is not None:
            sets["test"] = (self.split.test_inputs, 0)
        if self.split.validation_inputs is not None:
            sets["validation"] = (self.split.validation_inputs, 0)
        for name, (inputs, first_row) in sets.items():
            inferred = algorithm.infer_all(inputs, first_row)
            inferred["confidence"], inferred["predicted"] = inferred.pop("probabilities").max(1)
            inferred["truth"], inferred["indices"], _ = self.split.answers[name]
            outputs = self.outputs[name] = {
                key: each.cpu().numpy() for key, each in inferred.items()
            }
            self.scores[name] = self.evaluator.score(
                outputs["truth"], outputs["predicted"], data.num_known
            ) | long_tail_accuracy(
                outputs["truth"], outputs["predicted"], data.num_known, self.class_sizes
            )
        self.prototypes = self._prototypes_of(algorithm).detach().cpu().numpy()
        self.diagnostics = self._diagnose(algorithm)
        return {**self.evaluator.headline(self.scores), **self.diagnostics}

    def validation_accuracy(self, algorithm: Algorithm) -> float:
        """Return the plain accuracy on held-out given labels, which may steer a run."""
        assert self.split.validation_inputs is not None
        predicted = algorithm.infer_all(self.split.validation_inputs)["probabilities"].argmax(1)
        return percent((predicted.cpu() == self.split.answers["validation"].labels).numpy())

    def _prototypes_of(self, algorithm: Algorithm) -> Tensor:
        """For a method that has none, the directions of its predicted classes stand in."""
        if algorithm.has_prototypes:
            return algorithm.prototypes
        features, predicted = (
            torch.from_numpy(self.outputs["unlabelled"][key]) for key in ("features", "predicted")
        )
        return normalize(class_sums(features, predicted, algorithm.task.num_classes))

    def _diagnose(self, algorithm: Algorithm) -> dict[str, Any]:
        outputs, task = self.outputs["unlabelled"], algorithm.task
        truth, predicted = outputs["truth"], outputs["predicted"]
        found = {
            "classes_in_use": diagnostics.classes_in_use(predicted, task.num_classes),
            **diagnostics.pseudo_label_quality(truth, algorithm.pseudo_labels.cpu().numpy()),
            **diagnostics.neural_collapse(truth, predicted, outputs["features"], self.prototypes),
        }
        if "known_score" in outputs:
            found |= diagnostics.separation_accuracy(truth, outputs["known_score"], task.num_known)
            found |= diagnostics.separation_quality(truth, outputs["known_score"], task.num_known)
        prior = getattr(getattr(algorithm, "refiner", None), "prior", None)
        if isinstance(prior, Tensor | float):
            found["pu_prior"] = float(prior)
        if "levels" in outputs:
            found |= diagnostics.subclass_purity(truth, outputs["levels"][:, -1])
        return found
