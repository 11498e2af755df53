"""Train a side network by what its output does to the main one (Ren et al., ICML 2018)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from owcd.models.micro_batches import StatisticsKept
from owcd.models.network import Network
from owcd.ops.distributed import all_mean, world_size


class LookAhead:
    """One trial step of plain gradient descent at ``rate``, which is then taken back."""

    def __init__(self, network: Network, side_network: nn.Module, rate: float) -> None:
        self.network, self.side_network, self.rate = network, side_network, rate
        network.twice_differentiable = True

    def __call__(
        self, inner_loss: Tensor | float, outer_loss: Callable[[], Tensor]
    ) -> Tensor | float:
        """Return ``outer_loss()`` after a trial step on ``inner_loss``.

        The result's gradient reaches the side network alone, through that step. The graph of
        ``inner_loss`` is kept, so the main step needs no forward pass of its own.
        """
        if not (isinstance(inner_loss, Tensor) and inner_loss.requires_grad):
            return 0.0  # all its terms are switched off
        weights = [each for each in self.network.parameters() if each.requires_grad]
        side_weights = list(self.side_network.parameters())
        gradients = _averaged(_gradients(inner_loss, weights, create_graph=True))
        with _stepped(weights, gradients, self.rate), StatisticsKept(self.network):
            outer = outer_loss()
            outer_gradients = _gradients(outer, weights)
        # The chain rule through the step: this has the outer loss's gradient, but not its value.
        change = -self.rate * _inner_product(gradients, outer_gradients)
        side_gradients = _gradients(change, side_weights, retain_graph=True)
        carrier = _inner_product(side_weights, side_gradients)
        return outer.detach() + (carrier - carrier.detach())


def _gradients(loss: Tensor, weights: Sequence[Tensor], **options: Any) -> Sequence[Tensor]:
    return torch.autograd.grad(loss, weights, materialize_grads=True, **options)


def _inner_product(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    pairs = zip(first, second, strict=True)
    return torch.stack([(left * right).sum() for left, right in pairs]).sum()


def _averaged(gradients: Sequence[Tensor]) -> Sequence[Tensor]:
    """All processes must try the same step."""
    if world_size() == 1:
        return gradients
    joined = all_mean(torch.cat([each.flatten() for each in gradients]))
    pieces = joined.split([each.numel() for each in gradients])
    return [piece.view(each.shape) for piece, each in zip(pieces, gradients, strict=True)]


@contextmanager
def _stepped(weights: Sequence[Tensor], gradients: Sequence[Tensor], rate: float) -> Iterator[None]:
    # Through `data`, or autograd would take the weights that its graph holds for outdated.
    before = [weight.data.clone() for weight in weights]
    try:
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.data.sub_(gradient.detach(), alpha=rate)
        yield
    finally:
        for weight, value in zip(weights, before, strict=True):
            weight.data.copy_(value)
