"""What every dataset offers."""

import warnings
from abc import ABC, abstractmethod
from pathlib import Path

from owcd.errors import OwcdWarning
from owcd.structures import Corpus, Samples


class Dataset(ABC):
    """Reads a corpus from under ``data_root``. A `SplitRule` then hides most of its labels."""

    official_size = True  # until `check_size` finds otherwise

    def __init__(self, data_root: str = "data") -> None:
        self.data_root = Path(data_root).expanduser()

    @abstractmethod
    def load(self) -> Corpus:
        """Read the data, or raise an `OwcdError` that describes the layout expected."""

    def check_size(self, part: str, samples: Samples | None, official: int) -> None:
        """Warn where scores would not be comparable with published ones."""
        found = 0 if samples is None else len(samples.labels)
        if found != official:
            self.official_size = False
            warnings.warn(
                f"{type(self).__name__} has {official:,} {part} images, but {self.data_root} "
                f"holds {found:,}. Scores will not be comparable with published ones.",
                OwcdWarning,
                stacklevel=2,
            )
