"""Turn what a user gives as a seed into one that every method's generators accept."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from owcd.errors import check_seed


def choose_seed(random_state: Any) -> int:
    """Return a whole number as it is, and draw one for None or a ``RandomState``."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    check_seed(random_state)
    return int(random_state)
