"""Turn the labels that users give into class indices, and name the classes that are new."""

import itertools
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from owcd.errors import OwcdError
from owcd.fileio.problems import count_of


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return label in ("", "-1", "-1.0", "nan")  # NumPy turns numbers into text beside other text
    if label is None or type(label).__name__ == "NAType":  # pandas' missing value
        return True
    return bool(label == -1 or label != label)  # NaN and a missing time differ from themselves


def _one_value_a_row(name: str, values: Any, num_rows: int) -> list[Any]:
    """Return ``values`` as a list. A masked value becomes -1, since it is not ours to read."""
    is_masked = np.ma.isMaskedArray(values)
    array = values.astype(object).filled(-1) if is_masked else np.asarray(values, dtype=object)
    if array.shape not in ((num_rows,), (num_rows, 1)):
        found = f"{len(array):,}" if array.ndim == 1 else f"the shape {array.shape}"
        raise OwcdError(
            f"X has {count_of(num_rows, 'row')} but {name} has {found}. It takes one value for "
            "each row, and -1 or None where there is none."
        )
    listed = array.ravel().tolist()
    if not all(isinstance(value, Hashable) for value in listed):
        raise OwcdError(f"{name} takes one number or text for each row, and no list.")
    return listed


def encode_labels(y: Any, num_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted known classes ``[K_o]``, and each row's index in them or -1 ``[N]``."""
    indices = np.full(num_rows, -1, dtype=np.int64)
    if y is None:
        return np.empty(0, dtype=np.int64), indices
    labels = _one_value_a_row("y", y, num_rows)
    rows = [row for row, label in enumerate(labels) if not _is_missing(label)]
    given = [labels[row] for row in rows]
    if given and all(isinstance(label, str) for label in given):
        values = np.array(given, dtype=object)
    else:
        for label in given:
            if not isinstance(label, Real) or not float(label).is_integer():
                raise OwcdError(
                    f"Unknown label type: y holds {label!r}. Labels are all text or all whole "
                    "numbers, with -1 for no label."
                )
        values = np.array(given, dtype=np.int64)
    known, indices[rows] = np.unique(values, return_inverse=True)
    return known, indices


def add_new_classes(known: np.ndarray, num_classes: int) -> np.ndarray:
    """Return ``known`` followed by the next free numbers, or by ``new_1``, ``new_2`` and so on."""
    num_new = num_classes - len(known)
    if known.dtype != object:
        return np.concatenate([known, known.max(initial=-1) + 1 + np.arange(num_new)])
    names = (f"new_{number}" for number in itertools.count(1))
    free = itertools.filterfalse(set(known).__contains__, names)
    return np.array([*known, *itertools.islice(free, num_new)], dtype=object)


def encode_groups(groups: Any, num_rows: int) -> np.ndarray:
    """Return a number ``[N]`` for each row's group. A row without one gets a number of its own."""
    first_rows: dict[Any, int] = {}
    numbers = [
        row if _is_missing(value) else first_rows.setdefault(value, row)
        for row, value in enumerate(_one_value_a_row("groups", groups, num_rows))
    ]
    return np.unique(numbers, return_inverse=True)[1]


def encode_earlier(earlier: Any, kept: Any, num_rows: int) -> tuple[np.ndarray, int]:
    """Return the groups ``[N]`` as -1 or from 0 up, the ``kept`` ones first, and their number."""
    if not isinstance(kept, Iterable):
        raise OwcdError(f"kept lists groups of earlier, such as [2, 5], and {kept!r} is no list.")
    values, kept = np.asarray(np.full(num_rows, -1) if earlier is None else earlier), list(kept)
    if values.shape != (num_rows,) or values.dtype.kind not in "iu" or values.min() < -1:
        raise OwcdError(
            f"earlier takes a whole number for each of the {count_of(num_rows, 'row')}, and -1 for "
            f"a new row. It has the shape {values.shape} and the type {values.dtype}."
        )
    groups, first_rows, inverse = np.unique(values, return_index=True, return_inverse=True)
    if len(set(kept)) < len(kept) or not set(kept) <= set(groups.tolist()) - {-1}:
        raise OwcdError(f"kept lists groups of earlier, each of them once, and {kept} does not.")
    # Going by the rows, and not by the groups' own numbers, makes those numbers mere names.
    others = [group for group in groups[np.argsort(first_rows)].tolist() if group >= 0]
    numbers = {group: number for number, group in enumerate(dict.fromkeys([*kept, *others]))}
    return np.array([numbers.get(group, -1) for group in groups.tolist()])[inverse], len(kept)
