"""Turn what a user gives as a seed into one that every method's generators accept."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from owcd.errors import OwcdError

LARGEST_SEED = 2**32 - 1  # NumPy's limit


def choose_seed(random_state: Any) -> int:
    """Return a whole number as it is, and draw one for None or a ``RandomState``."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) <= LARGEST_SEED:
        raise OwcdError(f"A seed is a whole number from 0 to {LARGEST_SEED}, not {random_state!r}.")
    return int(random_state)
