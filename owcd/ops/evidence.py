"""How well one Gaussian explains a set of points, under a normal-inverse-Wishart prior."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class GaussianEvidence:
    """The prior has one degree of freedom more than there are dimensions.

    Attributes:
        mean: [D], where the prior expects a centre.
        kappa: How many points that expectation is worth.
        scale: The prior's scatter matrix is this times the identity.
    """

    mean: Tensor
    kappa: float = 1e-4
    scale: float = 0.005

    def __call__(self, points: Tensor) -> float:
        """Return the log marginal likelihood of ``points`` [N,D]."""
        (count, width), points = points.shape, points.double()
        centre = points.mean(0)
        shift = math.sqrt(self.kappa * count / (self.kappa + count)) * (centre - self.mean)
        spread = torch.cat([points - centre, shift[None]])
        # Both products have the same eigenvalues but for zeros, so take the smaller one.
        scatter = spread @ spread.T if count < width else spread.T @ spread
        growth = (scatter / self.scale + torch.eye(len(scatter)).to(scatter)).logdet()
        freedom = torch.tensor([width + 1 + count, width + 1], dtype=torch.float64)
        after, before = torch.mvlgamma(freedom / 2, width).tolist()
        return (
            after
            - before
            - count * width / 2 * math.log(math.pi * self.scale)
            - (width + 1 + count) / 2 * float(growth)
            + width / 2 * math.log(self.kappa / (self.kappa + count))
        )

    def gain_of_parting(self, first: Tensor, second: Tensor) -> float:
        """Return the log odds that two sets of points [N,D] are two clusters and not one."""
        apart = sum(math.lgamma(len(points)) + self(points) for points in (first, second))
        together = torch.cat([first, second])
        return apart - math.lgamma(len(together)) - self(together)
