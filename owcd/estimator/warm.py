"""What an estimator with ``warm_start`` keeps from one fit for the next."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from owcd.clustering.auto import Collection
from owcd.clustering.familiarity import Landscape


def fingerprint(rows: np.ndarray) -> tuple[bytes, tuple[int, ...]]:
    return hashlib.sha256(np.ascontiguousarray(rows).data).digest(), rows.shape


@dataclass
class Warm:
    """It serves one table of features and one seed, which ``key`` names."""

    key: Any
    collection: Collection
    settings: Any = None  # of the last fit: those that decide on the classes
    labelled: np.ndarray | None = None  # [L]: its labelled rows
    names: list[Any] = field(default_factory=list)  # [L]: their labels
    classes: np.ndarray | None = None  # [N]
    landscape: Landscape | None = None
    remoteness: list[Tensor] = field(default_factory=list)  # of the rows in it, batch by batch

    def remember(
        self, settings: Any, known: np.ndarray, labels: np.ndarray, classes: np.ndarray
    ) -> None:
        self.settings, self.classes = settings, classes
        self.labelled = np.flatnonzero(labels >= 0)
        self.names = known[labels[self.labelled]].tolist()

    def earlier(self, settings: Any, known: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        """Return the last fit's classes ``[N]``, if all that it rested on still stands."""
        if settings != self.settings or (labels[self.labelled] < 0).any():
            return None
        return self.classes if known[labels[self.labelled]].tolist() == self.names else None
