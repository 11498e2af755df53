"""Read the MATLAB files in which some datasets keep their annotations."""

from pathlib import Path
from typing import Any

from scipy.io import loadmat


def read_variable(path: Path, name: str) -> list[Any]:
    """Return the array ``name`` as a list, in which structs are dicts."""
    with path.open("rb") as stream:
        try:
            return list(loadmat(stream, simplify_cells=True)[name])
        except Exception as error:  # scipy raises all kinds of errors for damaged data
            raise ValueError(f"{path.name} is no MATLAB file with '{name}'") from error
