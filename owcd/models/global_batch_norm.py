"""Batch norm whose statistics come from the rows of all processes."""

import types

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from owcd.ops.distributed import all_mean


def share_batch_norms(
    module: nn.Module, device: torch.device, twice_differentiable: bool = False
) -> None:
    """Change every batch norm below ``module`` in place. Its tensors keep their names."""
    if device.type == "cuda" and not twice_differentiable:
        nn.SyncBatchNorm.convert_sync_batchnorm(module)
        return
    # PyTorch's own runs on GPUs only, and has no second derivative.
    for norm in module.modules():
        if isinstance(norm, _BatchNorm):
            vars(norm)["forward"] = types.MethodType(_normalise_over_processes, norm)


def _normalise_over_processes(norm: _BatchNorm, inputs: Tensor) -> Tensor:
    """``inputs`` [B,C,...], where B is the same on all processes."""
    if not norm.training:
        return type(norm).forward(norm, inputs)
    values = inputs.float().movedim(1, -1)  # [B,...,C]
    axes = tuple(range(values.ndim - 1))
    mean = all_mean(values.mean(axes))
    variance = all_mean((values - mean).square().mean(axes))
    if norm.running_mean is not None and norm.running_var is not None:
        assert norm.num_batches_tracked is not None
        count = torch.distributed.get_world_size() * values.numel() // len(mean)
        norm.num_batches_tracked += 1
        rate = 1 / float(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
        norm.running_mean.lerp_(mean.detach(), rate)
        norm.running_var.lerp_(variance.detach() * count / max(count - 1, 1), rate)
    values = (values - mean) * (variance + norm.eps).rsqrt()
    if norm.affine:
        values = values * norm.weight + norm.bias
    return values.movedim(-1, 1).to(inputs.dtype)
