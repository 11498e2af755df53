"""Principal components."""

import torch
from torch import Tensor


def principal_directions(features: Tensor, count: int) -> Tensor:
    """Return the main directions [count,D] of ``features`` [N,D]. Those beyond D are zero."""
    centred = features - features.mean(0)
    directions = torch.linalg.eigh((centred.T @ centred).double()).eigenvectors.T.flip(0)[:count]
    return torch.nn.functional.pad(directions.to(features), (0, 0, 0, count - len(directions)))
