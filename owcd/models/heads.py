"""Classifiers: features [B,D] -> logits [B,K]. Most are cosines, between -1 and 1."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.errors import OwcdError, suggest
from owcd.models.necks import MLP
from owcd.ops.etf import orthonormalise, rotate_towards, simplex_etf
from owcd.ops.hyperbolic import RIM, mobius_add, shorten, to_ball
from owcd.registry import HEADS


class Head(nn.Module, ABC):
    is_cosine = True
    temperature = 0.1  # by which `classify` divides the logits

    @property
    @abstractmethod
    def prototypes(self) -> Tensor:
        """One unit vector for each class, [K,D]."""

    def forward(self, features: Tensor) -> Tensor:
        # Dividing the [B,K] logits by the lengths is cheaper than dividing the [B,D] features.
        return features @ self.prototypes.T / features.norm(dim=1, keepdim=True).clamp_min(1e-12)

    def classify(self, features: Tensor) -> Tensor:
        """Return logits [B,K] that are ready for a softmax, whatever kind of head this is."""
        return self(features) / self.temperature

    def start_from(self, centres: Tensor) -> None:
        """Begin as close to the unit vectors ``centres`` [K,D] as this head can."""

    def end_warmup(self, centres: Tensor) -> None:
        """Hear that the warm-up ended with the classes at ``centres`` [K,D]."""

    def after_step(self) -> None:
        """Restore any constraint that the optimiser's step has broken."""


@HEADS.register_module()
class LearnableHead(Head):
    """Trained prototypes.

    Args:
        unit_weights: False leaves the rows as long as they are drawn, about the root of their
            width, so that they turn more slowly.
    """

    def __init__(self, in_features: int, num_classes: int, unit_weights: bool = True) -> None:
        super().__init__()
        self.unit_weights = unit_weights
        weight = torch.randn(num_classes, in_features)
        self.weight = nn.Parameter(normalize(weight) if unit_weights else weight)

    @property
    def prototypes(self) -> Tensor:
        return normalize(self.weight)

    @torch.no_grad()
    def start_from(self, centres: Tensor) -> None:
        self.weight.copy_(centres)

    @torch.no_grad()
    def after_step(self) -> None:
        if self.unit_weights:
            self.weight.copy_(self.prototypes)


@HEADS.register_module()
class LinearHead(Head):
    """A plain linear layer with a bias, on features of any length."""

    is_cosine, temperature = False, 1.0

    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, num_classes)

    @property
    def prototypes(self) -> Tensor:
        return normalize(self.linear.weight)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features)

    @torch.no_grad()
    def start_from(self, centres: Tensor) -> None:
        self.linear.weight.copy_(centres)
        self.linear.bias.zero_()


@HEADS.register_module()
class HyperbolicHead(LinearHead):
    """Hyp-SimGCD's linear layer in the Poincaré ball. The logits are a point's coordinates.

    Args:
        radius: Features are cut to this length before they enter the ball.
        bias_curvature: That with which the bias is added. The release leaves it at 1.
    """

    temperature = 0.1

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        curvature: float = 0.1,
        radius: float = 2.0,
        bias_curvature: float = 1.0,
    ) -> None:
        super().__init__(in_features, num_classes)
        if min(curvature, radius) <= 0:
            raise OwcdError("HyperbolicHead needs a curvature and a radius above 0.")
        self.curvature, self.radius, self.bias_curvature = curvature, radius, bias_curvature

    def points(self, features: Tensor) -> Tensor:
        """Return the features' places [B,D] in the ball."""
        return to_ball(shorten(features, self.radius), self.curvature)

    def forward(self, features: Tensor) -> Tensor:
        # The matrix acts in the tangent space, to which the points would only be mapped back.
        mapped = to_ball(shorten(features, self.radius) @ self.linear.weight.T, self.curvature)
        shifted = mobius_add(mapped, to_ball(self.linear.bias, self.curvature), self.bias_curvature)
        return shorten(shifted, RIM / self.curvature**0.5)


@HEADS.register_module()
class StudentHead(Head):
    """DTC's head: a linear map to K dimensions, and a Student-t kernel around K centres there."""

    is_cosine, temperature = False, 1.0

    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, num_classes)
        self.centres = nn.Parameter(torch.randn(num_classes, num_classes))

    @property
    def prototypes(self) -> Tensor:
        return normalize((self.centres - self.linear.bias) @ self.linear.weight)

    def forward(self, features: Tensor) -> Tensor:
        return self.compare(self.linear(features))

    def compare(self, points: Tensor) -> Tensor:
        """Return the logits [B,K] of ``points`` [B,K] that are already in the centres' space."""
        squares = points.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        return -(squares - 2 * points @ self.centres.T).clamp_min(0).log1p()


@HEADS.register_module()
class ProjectedHeads(nn.Module):
    """Several cosine heads, each behind an MLP of its own: features [B,D] -> logits [H,B,K].

    Args:
        widths: Of each MLP, which has batch norm. With none, the heads score the features.
    """

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        num_heads: int = 4,
        widths: Sequence[int] = (2048, 256),
    ) -> None:
        super().__init__()
        if num_heads < 1:
            raise OwcdError(f"num_heads must be at least 1, not {num_heads}.")
        self.projectors = nn.ModuleList(
            MLP(in_features, widths, batch_norm=True) for _ in range(num_heads)
        )
        self.heads = nn.ModuleList(
            LearnableHead([in_features, *widths][-1], num_classes) for _ in range(num_heads)
        )

    def __len__(self) -> int:
        return len(self.heads)

    def forward(self, features: Tensor) -> Tensor:
        pairs = zip(self.heads, self.projectors, strict=True)
        return torch.stack([head(projector(features)) for head, projector in pairs])

    def after_step(self) -> None:
        for head in self.heads:
            assert isinstance(head, Head)
            head.after_step()


@HEADS.register_module()
class ETFHead(Head):
    """A simplex equiangular tight frame, and the variants of TRAILER's supplement (B.6).

    Args:
        variant: ``fixed`` never moves. ``reallocate`` warms up with a learnable classifier, then
            gives each class the frame vector that best matches its centre. ``rotation`` learns
            K orthonormal directions: equiangular, but no longer maximally separated.
    """

    VARIANTS = ("fixed", "reallocate", "rotation")
    frame: Tensor
    warming_up: Tensor

    def __init__(self, in_features: int, num_classes: int, variant: str = "fixed") -> None:
        super().__init__()
        if variant not in self.VARIANTS:
            raise OwcdError(f"No ETF variant '{variant}'. {suggest(variant, self.VARIANTS)}")
        needed = num_classes if variant == "rotation" else num_classes - 1
        if in_features < needed:
            raise OwcdError(
                f"An ETF of {num_classes} classes needs features at least {needed} wide, not "
                f"{in_features}. Widen them: model.neck=dict(type='BatchNormNeck', width={needed})."
            )
        self.variant = variant
        self.register_buffer("frame", simplex_etf(num_classes, in_features))
        self.register_buffer("warming_up", torch.tensor(variant == "reallocate"))
        if variant != "fixed":
            self.learned = LearnableHead(in_features, num_classes)

    @property
    def prototypes(self) -> Tensor:
        if self.variant == "rotation":
            return orthonormalise(self.learned.weight.T).T
        if self.variant == "reallocate":
            return torch.where(self.warming_up, self.learned.prototypes, self.frame)
        return self.frame

    def start_from(self, centres: Tensor) -> None:
        self.frame.copy_(rotate_towards(self.frame, centres))
        if self.variant != "fixed":
            orthonormal = torch.eye(*centres.shape, device=centres.device)
            rotating = self.variant == "rotation"
            self.learned.start_from(rotate_towards(orthonormal, centres) if rotating else centres)

    def end_warmup(self, centres: Tensor) -> None:
        if self.variant == "reallocate":
            _, order = linear_sum_assignment((centres @ self.frame.T).cpu(), maximize=True)
            self.frame.copy_(self.frame[order])
            self.warming_up.fill_(False)


@HEADS.register_module()
class HierarchicalHead(Head):
    """TIDA's prototypes at several granularities. Called as a head, it is the target level.

    Args:
        ratios: Prototypes at each level as a multiple of K, coarse to fine. 1 is the target level,
            which scores the feature itself; every other level has a projector of its own.
        projector_widths: That projector's hidden layers; None is the feature's width.
    """

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        ratios: Sequence[float] = (0.2, 1, 2),
        projector_widths: Sequence[int | None] = (None, 256),
    ) -> None:
        super().__init__()
        ratios = list(ratios)
        if 1 not in ratios or ratios != sorted(set(ratios)) or ratios[0] <= 0:
            raise OwcdError(f"'ratios' must be positive, rise, and include 1, unlike {ratios}.")
        self.target_level = ratios.index(1)
        self.sizes = [max(round(ratio * num_classes), 1) for ratio in ratios]
        self.levels = nn.ModuleList(LearnableHead(in_features, size) for size in self.sizes)
        self.projectors = nn.ModuleList(
            nn.Identity() if ratio == 1 else MLP(in_features, (*projector_widths, None), True)
            for ratio in ratios
        )

    def _level(self, level: int) -> LearnableHead:
        head = self.levels[level]
        assert isinstance(head, LearnableHead)
        return head

    @property
    def prototypes(self) -> Tensor:
        return self._level(self.target_level).prototypes

    def level_logits(self, features: Tensor) -> list[Tensor]:
        """Return the logits [B,K_level] of unit ``features`` at every level, coarse to fine."""
        pairs = zip(self.levels, self.projectors, strict=True)
        return [head(projector(features)) for head, projector in pairs]

    def affinity(self, level: int) -> Tensor:
        """Return the cosines [K_level,K] between a level's prototypes and the target level's."""
        return self._level(level).prototypes @ self.prototypes.T

    def start_from(self, centres: Tensor) -> None:
        self._level(self.target_level).start_from(centres)

    def after_step(self) -> None:
        for level in range(len(self.levels)):
            self._level(level).after_step()
