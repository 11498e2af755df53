"""Small networks between the backbone and a head or a contrastive loss: [B,D] -> [B,D']."""

from collections.abc import Sequence

from torch import nn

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
