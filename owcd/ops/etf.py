"""Equiangular tight frames."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def orthonormalise(columns: Tensor) -> Tensor:
    """Return the Gram-Schmidt basis [D,K] of ``columns`` [D,K], which varies smoothly with them."""
    basis, triangle = torch.linalg.qr(columns)
    return basis * torch.where(triangle.diagonal() < 0, -1.0, 1.0)


def simplex_etf(num_classes: int, width: int) -> Tensor:
    """Return K random unit vectors [K,D] whose pairwise cosines are all -1/(K-1); D >= K-1."""
    if num_classes == 1:
        return normalize(torch.randn(1, width))
    # The centred identity has rank K-1, so the simplex also fits a width of K-1.
    simplex = orthonormalise((torch.eye(num_classes) - 1 / num_classes)[:, :-1])
    return normalize(simplex @ orthonormalise(torch.randn(width, num_classes - 1)).T)


def rotate_towards(frame: Tensor, targets: Tensor) -> Tensor:
    """Turn ``frame`` [K,D] rigidly to lie as close as it can to ``targets`` [K,D] (Procrustes)."""
    left, _, right = torch.linalg.svd(frame.T @ targets)
    return frame @ left @ right
