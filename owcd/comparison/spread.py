"""Means, spreads and paired differences over seeds."""

import math
import statistics
from collections.abc import Iterable, Mapping
from typing import Any

from scipy.special import stdtrit


def summarise(values: Iterable[float | None]) -> dict[str, Any]:
    """Return the mean and the sample standard deviation; None where there are too few values."""
    values = list(values)
    present = [value for value in values if value is not None]
    return {
        "mean": statistics.fmean(present) if present else None,
        "std": statistics.stdev(present) if len(present) > 1 else None,
        "values": values,
    }


def paired_difference(
    figures: Mapping[int, float | None], reference: Mapping[int, float | None]
) -> dict[str, Any] | None:
    """Subtract ``reference`` from ``figures`` seed by seed, or return None if they share no seed.

    A seed fixes the split, so pairing removes the luck of the split. ``margin`` is half the width
    of the mean difference's 95% Student t interval; it and ``within_noise`` need two seeds.
    """
    pairs = {seed: (figures[seed], reference.get(seed)) for seed in figures}
    gaps = {
        seed: own - other
        for seed, (own, other) in pairs.items()
        if own is not None and other is not None
    }
    if not gaps:
        return None
    difference = {"seeds": list(gaps), **summarise(gaps.values())}
    if difference["std"] is None:
        return {**difference, "margin": None, "within_noise": None}
    margin = float(stdtrit(len(gaps) - 1, 0.975)) * difference["std"] / math.sqrt(len(gaps))
    return {**difference, "margin": margin, "within_noise": abs(difference["mean"]) <= margin}
