"""Small networks between the backbone and a head or a contrastive loss: [B,D] -> [B,D']."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.errors import OwcdError, suggest
from owcd.registry import MODELS

ACTIVATIONS = {"relu": nn.ReLU, "gelu": nn.GELU}


@MODELS.register_module()
class BatchNormNeck(nn.Sequential):
    """Batch norm. ``width`` puts a linear layer first, as an ETF with many classes needs."""

    def __init__(self, in_features: int, width: int | None = None) -> None:
        widen = [] if width is None else [nn.Linear(in_features, width, bias=False)]
        super().__init__(*widen, nn.BatchNorm1d(width or in_features))


@MODELS.register_module()
class MLP(nn.Sequential):
    """Linear layers of the given ``widths``, where None stands for the input's width."""

    def __init__(
        self,
        in_features: int,
        widths: Sequence[int | None] = (None, 128),
        batch_norm: bool = False,
        activation: str = "relu",
    ) -> None:
        if activation not in ACTIVATIONS:
            raise OwcdError(f"No activation '{activation}'. {suggest(activation, ACTIVATIONS)}")
        sizes = [in_features, *(width or in_features for width in widths)]
        layers: list[nn.Module] = []
        for before, after in zip(sizes, sizes[1:], strict=False):
            if layers:
                layers += [nn.BatchNorm1d(before)] if batch_norm else []
                layers.append(ACTIVATIONS[activation]())
            layers.append(nn.Linear(before, after))
        super().__init__(*layers)


@MODELS.register_module()
class DINOProjector(nn.Module):
    """The projector of GCD and SimGCD: an `MLP` with GELU and DINO's initial weights.

    Args:
        outputs: The number of learnt unit directions whose cosines to the MLP's output are
            returned in its place. GCD has 65,536, and SimGCD has no such layer.
    """

    def __init__(
        self,
        in_features: int,
        widths: Sequence[int] = (2048, 2048, 256),
        outputs: int | None = None,
    ) -> None:
        super().__init__()
        self.mlp = MLP(in_features, widths, activation="gelu")
        for layer in self.mlp:
            if isinstance(layer, nn.Linear):
                nn.init.trunc_normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)
        self.directions = None if outputs is None else nn.Linear(widths[-1], outputs, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        projected = self.mlp(features)
        if self.directions is None:
            return projected
        return normalize(projected) @ normalize(self.directions.weight).T
