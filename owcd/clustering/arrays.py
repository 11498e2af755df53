"""Store named tuples of tensors as plain arrays, so that loading one never runs code."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_type_hints

import numpy as np
import torch
from torch import Tensor

Part = TypeVar("Part")


def flatten(part: Any) -> dict[str, np.ndarray]:
    """Return the tensors of ``part`` by name. Those of an inner tuple are ``outer.inner``."""
    arrays = {}
    for name, value in part._asdict().items():
        if isinstance(value, Tensor):
            arrays[name] = value.numpy()
        else:
            arrays.update(prefixed(name, flatten(value)))
    return arrays


def restore(kind: type[Part], arrays: Mapping[str, np.ndarray]) -> Part:
    """Undo `flatten`. A missing array raises `KeyError`."""
    fields = {
        name: torch.tensor(arrays[name]) if inner is Tensor else restore(inner, under(name, arrays))
        for name, inner in get_type_hints(kind).items()
    }
    return kind(**fields)


def prefixed(name: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{name}.{key}": value for key, value in arrays.items()}


def under(name: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Undo `prefixed`, and leave out all other arrays."""
    keys = [key for key in arrays if key.startswith(f"{name}.")]
    return {key.removeprefix(f"{name}."): arrays[key] for key in keys}
