"""Open a pickle of format version 1, which held objects where later ones hold arrays.

It names classes in two modules that are gone. The stand-ins here receive their
fields, and are turned into the arrays of that version at once.
"""

import dataclasses
import json
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from owcd.clustering.arrays import prefixed


class Whitening(NamedTuple):
    centre: Tensor
    matrix: Tensor
    height: Tensor


class CosineClassifier(NamedTuple):
    whitening: Whitening
    weights: Tensor
    biases: Tensor

    def to_arrays(self) -> dict[str, np.ndarray]:
        tensors = dict(self.whitening._asdict(), weights=self.weights, biases=self.biases)
        return {name: tensor.numpy() for name, tensor in tensors.items()}


class FittedAdapter:
    model: dict[str, Any]
    task: Any
    state: dict[str, np.ndarray]

    def to_arrays(self) -> dict[str, np.ndarray]:
        header = json.dumps({"model": self.model, "task": dataclasses.asdict(self.task)})
        return {"header": np.array(header), **prefixed("state", self.state)}


# Pickle imports the estimator's own module, and so this one, before it looks for the parts.
sys.modules["owcd.clustering.mixture"] = sys.modules["owcd.apis.adapter"] = sys.modules[__name__]


def arrays_of_first_pickle(state: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return what the pickled estimator had learned, as arrays of version 1."""
    return {
        "version": np.array(1),
        "n_classes_range": np.array(state["n_classes_range_"]),
        "membership": state["membership_"],
        "columns": state["_columns"],
        **prefixed("sphere", state["_sphere"]._asdict()),
        **prefixed("typicality", state["_typicality"]._asdict()),
        **prefixed("classifier", state["_classifier"].to_arrays()),
    }
