"""Estimate accuracy and class counts from answers on a random sample of the predictions.

Counts are post-stratified by predicted label. Each share gets Wilson's interval, and a sum of
shares gets the interval that Zou, Huang and Zhang (2009) recover from those of its parts (MOVER).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Z = 1.959964  # for 95%
# Wilson's bound is too tight beside a count this small, so Poisson's one-sided bound stands in.
RARE_BOUNDS: dict[float, float] = {1: 0.0513, 2: 0.3554, 3: 0.8177}
GOLDEN_SHARE = (math.sqrt(5) - 1) / 2


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float

    def rounded(self) -> tuple[int, int, int]:
        """Every file and screen shows a count as this gives it."""
        return round(self.estimate), round(self.low), round(self.high)


class Answer(NamedTuple):
    predicted: str
    truth: str | None  # None for a photo that was passed over


def spread_out(count: int, start: int, size: int) -> list[int]:
    """Return ``size`` of the places below ``count``, such that any first few lie evenly among them.

    With a uniformly random ``start``, every place is equally likely to come at every turn.
    """
    step = max(1, round(count * GOLDEN_SHARE))
    while math.gcd(step, count) != 1:
        step += 1
    return [(start + turn * step) % count for turn in range(min(size, count))]


def wilson(hits: float, asked: int, total: int) -> tuple[float, float]:
    """Return the interval for the share among ``total`` photos, of which ``asked`` were drawn."""
    if not asked:
        return 0.0, 1.0
    share = hits / asked
    if asked >= total:
        return share, share
    slack = Z**2 / asked * (total - asked) / (total - 1)  # less, as the sample nears the whole
    middle = (share + slack / 2) / (1 + slack)
    half = math.sqrt(slack * share * (1 - share) + slack**2 / 4) / (1 + slack)
    low = min(middle - half, RARE_BOUNDS.get(hits, math.inf) / asked)
    high = max(middle + half, 1 - RARE_BOUNDS.get(asked - hits, math.inf) / asked)
    # What has been seen is certain.
    return max(low, hits / total), min(high, 1 - (asked - hits) / total)


def _share(verdicts: Sequence[bool | None], total: int) -> Estimate:
    """A photo that was passed over may be a hard one, so the interval allows for either verdict."""
    hits, open_ones = verdicts.count(True), verdicts.count(None)
    answered = len(verdicts) - open_ones
    return Estimate(
        hits / answered if answered else 0.5,
        wilson(hits, len(verdicts), total)[0],
        wilson(hits + open_ones, len(verdicts), total)[1],
    )


def estimate_accuracy(answers: Sequence[Answer], total: int) -> Estimate:
    """Return the share of the ``total`` predictions that are right, in percent."""
    verdicts = [None if truth is None else truth == predicted for predicted, truth in answers]
    return Estimate(*(100 * share for share in _share(verdicts, total)))


def sample_needed(accuracy: float, total: int, width: float) -> int:
    """Return the sample at which an ``accuracy``'s interval is ``width`` wide; both in percent."""
    for asked in range(1, total):
        low, high = wilson(asked * accuracy / 100, asked, total)
        if 100 * (high - low) <= width:
            return asked
    return total


def estimate_counts(answers: Sequence[Answer], sizes: Mapping[str, int]) -> dict[str, Estimate]:
    """Return how many photos each class truly has, given the ``sizes`` that were predicted."""
    seen: dict[str, Counter[str]] = {label: Counter() for label in sizes}
    for predicted, truth in answers:
        if truth is not None:
            seen[predicted][truth] += 1
    counts: dict[str, float] = defaultdict(float)
    for label, size in sizes.items():
        # Where no answer has come yet, the prediction stands.
        for name, hits in (seen[label] or {label: 1}).items():
            counts[name] += size * hits / max(seen[label].total(), 1)

    estimates = {}
    for name in dict.fromkeys([*sizes, *counts]):
        homes = {label for label in sizes if label == name or _is_mostly(seen[label], name)}
        low, high = _count_interval(name, answers, sizes, homes)
        estimates[name] = Estimate(counts[name], min(low, counts[name]), max(high, counts[name]))
    return estimates


def _is_mostly(seen: Counter[str], name: str) -> bool:
    """One answer is no evidence of what a group holds."""
    return seen[name] > 1 and 2 * seen[name] >= seen.total()


def _count_interval(
    name: str, answers: Sequence[Answer], sizes: Mapping[str, int], homes: set[str]
) -> tuple[float, float]:
    """Add up a class's photos under the predicted labels that are its ``homes``, and elsewhere.

    Finer strata would each hold too few answers for an interval.
    """
    parts = []
    for at_home in (True, False):
        total = sum(size for label, size in sizes.items() if (label in homes) == at_home)
        truths = [truth for predicted, truth in answers if (predicted in homes) == at_home]
        verdicts = [None if truth is None else truth == name for truth in truths]
        parts.append((total, _share(verdicts, total)))
    return add_up(parts)


def add_up(parts: Sequence[tuple[float, Estimate]]) -> tuple[float, float]:
    """Return the interval for a sum of shares, each of its own total."""
    middle = sum(total * share.estimate for total, share in parts)
    below = math.hypot(*(total * (share.estimate - share.low) for total, share in parts))
    above = math.hypot(*(total * (share.high - share.estimate) for total, share in parts))
    return max(middle - below, 0), middle + above
