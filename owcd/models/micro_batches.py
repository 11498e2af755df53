"""Run a backbone on a large batch in the memory of a small one."""

import math
from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


def in_micro_batches(
    encode: Callable[[Tensor], Tensor], backbone: nn.Module, inputs: Tensor, size: int
) -> Tensor:
    """Return ``encode(inputs)`` [B,D], computed ``size`` rows at a time.

    No activations are kept: the backward pass computes each piece again. So the losses see the
    whole batch, as Sinkhorn and the contrastive ones must, and only batch norm sees the pieces.
    """

    def encode_piece(piece: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return encode(piece)
        return checkpoint(
            encode,
            piece,
            use_reentrant=False,
            context_fn=lambda: (nullcontext(), StatisticsKept(backbone)),
        )

    # Rows are dealt out in turn, so that each piece holds labelled and unlabelled ones alike.
    count = max(1, math.ceil(len(inputs) / size))
    order = (torch.arange(len(inputs), device=inputs.device) % count).argsort(stable=True)
    pieces = [encode_piece(inputs[first::count]) for first in range(count)]
    return torch.cat(pieces)[order.argsort()]


class StatisticsKept:
    """Keeps batch norm from counting a repeated or a trial pass in its running statistics.

    A graph that is differentiated several times enters it as often, which a generator cannot do.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def __enter__(self) -> None:
        self._saved = [(buffer, buffer.clone()) for buffer in self.module.buffers()]

    def __exit__(self, *_error: object) -> None:
        for buffer, before in self._saved:
            # Through `data`, or autograd would take the buffers that it holds for outdated.
            buffer.data.copy_(before)
