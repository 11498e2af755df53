"""Read a pickle of plain values and arrays, without running anything that it names."""

import io
import pickle
from typing import Any

import numpy as np


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "ndarray": np.ndarray,
            "dtype": np.dtype,
            "scalar": np.int64(0).__reduce__()[0],
            "_reconstruct": np.empty(0).__reduce__()[0],
            "_frombuffer": np.empty(0).__reduce_ex__(5)[0],
        }
        if module.partition(".")[0] == "numpy" and name in allowed:
            return allowed[name]
        if (module, name) == ("_codecs", "encode"):  # how Python 3 spells bytes in old pickles
            return lambda text, _encoding: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def unpickle_arrays(content: bytes) -> Any:
    return _ArraysOnly(io.BytesIO(content), encoding="latin1").load()
