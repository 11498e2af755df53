"""All that the pipeline asks of an encoder."""

from typing import Protocol

import numpy as np

from owcd.errors import OwcdError


class Encoder(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """The height and width of the crops that it takes."""

    @property
    def batch_size(self) -> int:
        """How many crops it likes to get at once."""

    @property
    def leaves_cores_free(self) -> bool:
        """Whether photos can be decoded while it works."""

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 crops ``[B,H,W,3]`` -> float32 features ``[B,D]``."""


def require_finite(features: np.ndarray) -> np.ndarray:
    if not np.isfinite(features).all():
        raise OwcdError("The encoder gives NaN or infinite features: its weights are broken.")
    return features
