"""What the conformance suite runs in other processes. One start-up serves every algorithm."""

import os
import signal
import sys
from pathlib import Path

import torch
import torch._dynamo  # optimisers import it, slowly; this way all forks share the one import
from mmengine.hooks import Hook

from owcd.apis.train import train
from owcd.engine.launch import join_processes, leave_processes
from owcd.models.losses import InfoNCELoss, MeanEntropyLoss
from owcd.ops.distributed import all_mean, rank, store_rows
from owcd.ops.sinkhorn import sinkhorn
from owcd.registry import HOOKS
from tests.tiny import ALGORITHMS, tiny_config

VARIANTS = {name: (name, {}) for name in ALGORITHMS} | {
    "TRAILER-DistPU-reallocate": (
        "TRAILER",
        {"model.refiner": "DistPURefiner", "model.head.variant": "reallocate"},
    ),
    "TRAILER-nnPU-rotation": (
        "TRAILER",
        {
            "model.refiner": "NNPURefiner",
            "model.head.variant": "rotation",
            "train_cfg.kmeans_start": True,
        },
    ),
    "TIDA-estimated-prior": ("TIDA", {"model.assigner.prior": "estimated"}),
}


def variant_config(variant, folder, options=None):
    method, own_options = VARIANTS[variant]
    return tiny_config(method, folder, {**own_options, **(options or {})})


@HOOKS.register_module()
class KillInLastEpoch(Hook):
    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.after_train_epoch(runner)

    def after_train_epoch(self, runner):
        if runner.epoch == 2:
            os.kill(os.getpid(), signal.SIGKILL)


@HOOKS.register_module()
class SaveEachRank(Hook):
    def after_train(self, runner):
        torch.save(runner.algorithm.state_dict(), Path(runner.work_dir, f"rank_{rank()}.pt"))


def killed(folder):
    for variant in VARIANTS:
        if os.fork() == 0:
            hooks = {"custom_hooks": [dict(type="KillInLastEpoch")]}
            train(variant_config(variant, folder / variant, hooks))
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGKILL, variant


def shared_operations(share):
    """Return what must come out the same whether one process has all rows, or each a ``share``."""
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(12, 5, generator=generator)[share]
    weight = torch.randn(5, 5, generator=generator).requires_grad_()
    loss = MeanEntropyLoss(0.3)(rows @ weight) + InfoNCELoss(0.5)(rows @ weight, rows)
    loss.backward()
    bank = torch.zeros(12, 5)
    store_rows(bank, torch.arange(12)[share], rows)
    plan = sinkhorn(rows, prior=torch.tensor([0.4, 0.3, 0.1, 0.1, 0.1]))
    return dict(plan=plan, loss=loss.detach(), gradient=all_mean(weight.grad), bank=bank)


def two_ranks(folder):
    join_processes("pytorch")
    torch.save(shared_operations(slice(6 * rank(), 6 * rank() + 6)), folder / f"ops_{rank()}.pt")
    for variant in VARIANTS:
        hooks = {"custom_hooks": [dict(type="SaveEachRank")]}
        train(variant_config(variant, folder / variant, hooks))
    leave_processes()


if __name__ == "__main__":
    {"killed": killed, "two_ranks": two_ranks}[sys.argv[1]](Path(sys.argv[2]))
