"""Short hashes by which saved runs are known to have had the same data, or the same split."""

import hashlib
import json
from collections.abc import Sequence

import torch
from torch import Tensor

from owcd.structures import Inputs, TrainingData


def sample_to_hash(inputs: Inputs) -> Tensor:
    """Return a few evenly spread rows, since all images on disk would take too long to read."""
    return inputs[torch.arange(0, len(inputs), len(inputs) // 16 + 1)]


def data_fingerprint(inputs: Inputs) -> str:
    return hashlib.sha256(sample_to_hash(inputs).contiguous().numpy().data).hexdigest()[:16]


def split_fingerprint(
    data: TrainingData, rows: Tensor, known_names: list[str], paths: Sequence[str] | None
) -> str:
    """Hash what training sees: the rows, the given labels, and the pixels or else the paths."""
    digest = hashlib.sha256(json.dumps(known_names).encode())
    digest.update(torch.cat([rows, data.labels]).numpy().tobytes())
    if isinstance(data.inputs, Tensor):
        digest.update(data.inputs.contiguous().numpy().data)
    else:
        digest.update(json.dumps(list(paths or ())).encode())
    return digest.hexdigest()[:16]
