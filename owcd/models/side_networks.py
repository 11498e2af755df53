"""Small networks that a look-ahead step trains, and whose output steers the main network."""

from torch import Tensor, nn
from torch.nn.functional import linear

from owcd.registry import MODELS


@MODELS.register_module()
class WeightNetwork(nn.Module):
    """DS3L's weight for each row: [B,D] -> [B], between 0 and 1."""

    def __init__(self, in_features: int, width: int = 100) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(in_features, width), nn.Linear(width, 1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.output(self.hidden(rows).relu())[:, 0].sigmoid()


@MODELS.register_module()
class SimilarityNetwork(nn.Module):
    """OpenLDN's similarity of every ordered pair of rows: [B,D] -> [B,B], between 0 and 1."""

    def __init__(self, in_features: int, width: int = 100) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(2 * in_features, width), nn.Linear(width, 1)

    def forward(self, rows: Tensor) -> Tensor:
        # The first layer acts on each half of a pair, so the pairs [B,B,2D] are never built.
        left, right = self.hidden.weight.chunk(2, dim=1)
        hidden = linear(rows, left, self.hidden.bias)[None] + linear(rows, right)[:, None]
        return self.output(hidden.relu_())[..., 0].sigmoid()
