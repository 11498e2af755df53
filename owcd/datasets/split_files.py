"""Read another paper's exact split: which rows are labelled, and which are not.

A row is its number in the dataset, from 0, or its file's path. A file is a list of rows (``.txt``,
``.npy``, ``.json``), or holds lists under the names in `KEYS` (``.json``, ``.npz``, ``.pkl``).
"""

import json
import pickle
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from owcd.datasets.arrays_only import unpickle_arrays
from owcd.errors import OwcdError
from owcd.structures import UNLABELLED, Corpus

MAX_BYTES = 256 << 20
KEYS = {
    "labelled": ("labelled", "labeled", "labeled_idx", "labeled_idxs"),
    "unlabelled": ("unlabelled", "unlabeled", "unlabeled_idx", "unlabeled_idxs"),
    "validation": ("validation",),
}


class ListedSplit(NamedTuple):
    labelled: Tensor
    unlabelled: Tensor
    validation: Tensor
    names_unlabelled: bool  # False where they are simply all other rows
    known_classes: Sequence[int | str] | None
    novel_classes: Sequence[int | str] | None
    is_shuffled: bool  # a run's own split.json, whose order is part of its fingerprint


def read_split(file: str, unlabelled_file: str | None, corpus: Corpus) -> ListedSplit:
    content = _read(Path(file).expanduser(), bare_list="labelled")
    parts = {part: _rows(content, part, file, corpus) for part in KEYS}
    if unlabelled_file is not None:
        other = _read(Path(unlabelled_file).expanduser(), bare_list="unlabelled")
        parts["unlabelled"] = _rows(other, "unlabelled", unlabelled_file, corpus)
        if not len(parts["unlabelled"]):
            raise OwcdError(f"{unlabelled_file} lists no unlabelled rows.")
    if not len(parts["labelled"]):
        names = ", ".join(KEYS["labelled"])
        raise OwcdError(f"{file} lists no labelled rows. They go under one of: {names}.")
    if (corpus.train.labels[parts["labelled"]] == UNLABELLED).any():
        raise OwcdError(f"{file} lists rows as labelled for which the dataset has no label.")
    listings = torch.cat(list(parts.values())).bincount(minlength=len(corpus.train.labels))
    if (listings > 1).any():
        raise OwcdError(f"{file} lists row {int(listings.argmax())} more than once.")
    names_unlabelled = bool(len(parts["unlabelled"]))
    return ListedSplit(
        labelled=parts["labelled"],
        unlabelled=parts["unlabelled"] if names_unlabelled else (listings == 0).nonzero()[:, 0],
        validation=parts["validation"],
        names_unlabelled=names_unlabelled,
        known_classes=_as_list(content.get("known_classes"), file),
        novel_classes=_as_list(content.get("novel_classes"), file),
        is_shuffled="fingerprint" in content and unlabelled_file is None,
    )


def _read(path: Path, bare_list: str) -> dict[str, Any]:
    content: Any
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        if path.suffix.lower() == ".json":
            content = json.loads(path.read_bytes())
        elif path.suffix.lower() in (".pkl", ".pickle"):
            content = unpickle_arrays(path.read_bytes())
        elif path.suffix.lower() in (".npy", ".npz"):
            content = np.load(path, allow_pickle=False)
            content = content if isinstance(content, np.ndarray) else dict(content)
        else:
            content = [_entry(line) for line in path.read_text("utf-8-sig").splitlines()]
            content = [entry for entry in content if entry != ""]
    except OSError as error:
        raise OwcdError(f"Cannot read the split {path}: {error.strerror or error}.") from error
    except (
        *(ValueError, EOFError, RecursionError, AttributeError, IndexError, TypeError),
        *(pickle.UnpicklingError, zipfile.BadZipFile),
    ) as error:
        raise OwcdError(f"Cannot read the split {path}: {error}.") from error
    return content if isinstance(content, dict) else {bare_list: content}


def _entry(line: str) -> int | str:
    """Return a line's row. ORCA's and OpenCon's lists put a class number after each path."""
    line = line.strip()
    if line.isdecimal():
        return int(line)
    return "" if line.startswith("#") else re.sub(r"(?<=\w)\s+\d+$", "", line)


def _as_list(values: Any, file: str) -> list[Any] | None:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if values is not None and not (
        isinstance(values, list | tuple)
        and all(isinstance(each, Integral | str) and not isinstance(each, bool) for each in values)
    ):
        raise OwcdError(f"{file} must hold lists of whole numbers or of names.")
    return None if values is None else list(values)


def _rows(content: dict[str, Any], part: str, file: str, corpus: Corpus) -> Tensor:
    entries = _as_list(next((content[key] for key in KEYS[part] if key in content), []), file) or []
    # A path may start at any folder: "n01440764/a.JPEG" finds "train/n01440764/a.JPEG".
    by_ending = defaultdict(list)
    if any(isinstance(entry, str) for entry in entries):
        for row, path in enumerate(corpus.train.paths or ()):
            folders = PurePosixPath(path).parts
            for start in range(len(folders)):
                by_ending["/".join(folders[start:])].append(row)
    rows, count = [], len(corpus.train.labels)
    for entry in entries:
        if isinstance(entry, str):
            found = by_ending.get(entry.replace("\\", "/").removeprefix("./"), [])
            if len(found) != 1:
                raise OwcdError(f"{file} lists '{entry}', which names {len(found)} of the images.")
            entry = found[0]
        if not 0 <= entry < count:
            raise OwcdError(f"{file} lists row {entry}, but the rows go from 0 to {count - 1}.")
        rows.append(int(entry))
    return torch.tensor(rows, dtype=torch.long)
