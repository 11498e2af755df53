"""Estimate how many classes a feature file holds."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from owcd.clustering.counters import DEFAULT_COUNTER, build_counter
from owcd.estimator.seeds import choose_seed
from owcd.fileio.features import read_features


def count_classes(path: str | Path, counter: str | None = None, seed: int = 0) -> dict[str, Any]:
    """Run a registered counter, or the default one, and return its result with its grounds."""
    counter, seed = counter or DEFAULT_COUNTER, choose_seed(seed)
    estimate = build_counter(dict(type=counter))
    data = read_features(path)
    # Labels that a split keeps for scoring must not reach the count.
    labels = data.labels if data.labelled is None else np.where(data.labelled, data.labels, -1)
    count, low, high = estimate(torch.from_numpy(data.features), torch.from_numpy(labels), seed)
    known = len(np.unique(labels[labels >= 0]))
    return dict(
        count=count,
        low=low,
        high=high,
        known=known,
        new=count - known,
        rows=len(labels),
        labelled=int((labels >= 0).sum()),
        counter=counter,
        seed=seed,
    )
