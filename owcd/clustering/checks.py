"""Refuse features in which no classes can be found."""

import numpy as np

from owcd.errors import OwcdError
from owcd.fileio.problems import count_of

MAX_COLUMNS = 8192


def require_finite(features: np.ndarray) -> None:
    bad = np.flatnonzero(~np.isfinite(features).all(axis=1))
    if len(bad):
        raise OwcdError(
            f"The features hold NaN or inf in {len(bad):,} of "
            f"{count_of(len(features), 'row')}, first in row {bad[0]}."
        )


def require_varied(features: np.ndarray) -> None:
    if (features == features[0]).all():
        raise OwcdError("The features are constant: every row is the same.")


def require_few_columns(features: np.ndarray) -> None:
    if features.shape[1] > MAX_COLUMNS:
        raise OwcdError(
            f"The features have {features.shape[1]:,} columns, and the limit is "
            f"{MAX_COLUMNS:,}. Reduce them first, with PCA for example."
        )
