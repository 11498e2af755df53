"""What a class counter returns."""

from typing import NamedTuple


class ClassCount(NamedTuple):
    """The number of classes, known and new together, and the range that is about as plausible."""

    count: int  # type: ignore[assignment]
    low: int
    high: int
