"""Collective operations that do nothing on a single process."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


def world_size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if world_size() > 1 else 0


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        total = tensor.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Sum.apply(gradient)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        parts = [tensor.new_empty(tensor.shape) for _ in range(world_size())]
        dist.all_gather(parts, tensor.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Sum.apply(gradient).chunk(world_size())[rank()]


def all_sum(tensor: Tensor) -> Tensor:
    """Sum over processes. Once DDP has averaged them, gradients equal those of one big batch."""
    return _Sum.apply(tensor) if world_size() > 1 else tensor


def all_mean(tensor: Tensor) -> Tensor:
    return all_sum(tensor) / world_size() if world_size() > 1 else tensor


def all_gather(tensor: Tensor) -> Tensor:
    """Join every process's [B,...] into [world*B,...], with gradients. B is the same on all."""
    return _Gather.apply(tensor) if world_size() > 1 and len(tensor) else tensor


def gather_batch(tensor: Tensor, num_labelled: int) -> Tensor:
    """Join every process's [Bl+Bu,...] as one process would hold them: labelled rows first."""
    if world_size() == 1:
        return tensor
    return torch.cat([all_gather(tensor[:num_labelled]), all_gather(tensor[num_labelled:])])


def from_first_process(tensor: Tensor) -> Tensor:
    """Make processes agree on what each has drawn with a seed of its own. Shapes must be equal."""
    return all_gather(tensor[None])[0]


def all_max(tensor: Tensor) -> Tensor:
    return all_gather(tensor[None]).amax(0)


def store_rows(memory: Tensor, rows: Tensor, values: Tensor) -> None:
    """Write every process's ``values`` [B,...] into ``memory`` [N,...] at ``rows`` [B]."""
    rows, values = all_gather(rows), all_gather(values.detach())
    if world_size() > 1:
        # Uneven shares can give two processes the same row. All must keep the same one of them.
        values = values[(rows[:, None] == rows).int().argmax(1)]
    memory[rows] = values.to(memory.dtype)
