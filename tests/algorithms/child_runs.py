"""What the conformance suite runs in other processes. One start-up serves every algorithm."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
from pathlib import Path

import torch
from mmengine.hooks import Hook

from owcd.apis.train import train
from owcd.engine.build import build_algorithm, build_split
from owcd.engine.launch import join_processes, leave_processes
from owcd.models.global_batch_norm import share_batch_norms
from owcd.models.losses import InfoNCELoss, MeanEntropyLoss
from owcd.ops.distributed import all_mean, rank, store_rows, world_size
from owcd.ops.sinkhorn import sinkhorn
from owcd.registry import HOOKS
from owcd.structures import Batch, Clock, Task
from tests.shortcuts import shortcuts
from tests.tiny import ALGORITHMS, FROZEN, tiny_config

SUPERVISED_PRELUDE = dict(
    model=dict(
        type="Supervised",
        head=dict(type="LearnableHead"),
        supervised_loss=dict(type="CrossEntropyLoss"),
    ),
    train_dataloader=dict(rows="labelled", batch_size=16),
    hands_on=["head"],
)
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
    "UNO-after-a-stage": (
        "UNO",
        {"model.novel_only": True, "model.small_views": 2, "earlier_stage": SUPERVISED_PRELUDE},
    ),
    "RankStats-two-heads": ("RankStats", {"model.second_head": dict(type="LinearHead")}),
    "FixMatch-rejecting": ("FixMatch", {"model.reject": True}),
    "GPC-counting": ("GPC", {"model.estimate_count": True, "model.components": 4}),
    "OpenNCD-counting": (
        "OpenNCD",
        {"model.grouper": "LouvainGrouper", "model.resolutions": (4, 1)},
    ),
}
CAN_FORK = hasattr(os, "fork")
QUICK_STRONG_VIEW = [dict(type="RandomCrop", padding=2)]
SCRAMBLED = {"train_dataloader.dataset.scramble_hidden_labels": True}
AT_THE_END_ONLY = {"train_cfg.val_interval": 100, "default_hooks.checkpoint.interval": 100}
TRAINABLE = [variant for variant, (method, _) in VARIANTS.items() if method not in FROZEN]


def variant_config(variant, folder, options=None):
    method, own_options = VARIANTS[variant]
    # RandAugment is a fifth of such a run's time, so only the variants of TRAILER keep it.
    views = {} if method == "TRAILER" else {"model.augmenter.strong": QUICK_STRONG_VIEW}
    return tiny_config(method, folder, {**views, **own_options, **(options or {})})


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


def killed_run(variant, folder):
    hooks = {"custom_hooks": [dict(type="KillInLastEpoch")]}
    train(variant_config(variant, folder / variant, hooks | SCRAMBLED))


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


GLOBAL_STEPS = {
    "ORCA": {},
    "OpenCon": {},
    "SimCLR": {},
    "OpenLDN": {"model.look_ahead_rate": 1.0},
    "DS3L": {"model.look_ahead_rate": 1.0},
    "RankStats": {"model.top_dimensions": 1},
    "OpenNCD": {},
    "PromptCAL": {},
    "TRAILER": {"model.refiner.mixup_weight": 0.0},
    "TRAILER-nnPU-rotation": {"model.refiner.prior": 0.9},
}


def global_step(variant, share):
    """Return the gradients and buffers after one step on a ``share`` of a fixed batch."""
    options = {**GLOBAL_STEPS[variant], "model.augmenter": dict(weak=[], strong=[])}
    cfg = variant_config(variant, "unused", options)
    data = build_split(cfg).data
    algorithm = build_algorithm(cfg, Task.of(data, 10))
    algorithm.clock, algorithm.global_batch = Clock(2, 3), world_size() > 1
    if algorithm.global_batch:
        share_batch_norms(algorithm, torch.device("cpu"))
    getattr(algorithm, "selected", torch.empty(0))[:14] = 1  # more of them in one process
    # Two rows of each class, so that ORCA has no choice of partner, and one in each process.
    pairs = torch.stack([(data.labels == label).nonzero()[:2, 0] for label in range(5)], 1)
    labelled, unlabelled = pairs[share], len(data.labels) + torch.arange(20).view(2, 10)[share]
    ids = torch.cat([labelled.flatten(), unlabelled.flatten()])
    terms = algorithm.loss(Batch(data.inputs[ids], ids, data.labels[labelled.flatten()]))
    sum(term for name, term in terms.items() if name.startswith("loss_")).backward()
    trained = [(name, each) for name, each in algorithm.named_parameters() if each.grad is not None]
    statistics = {name: each for name, each in algorithm.named_buffers() if "running_" in name}
    return {name: all_mean(each.grad) for name, each in trained} | statistics


def one_of_two_ranks(number, port, folder):
    place = dict(RANK=number, LOCAL_RANK=number, WORLD_SIZE=2, LOCAL_WORLD_SIZE=2)
    as_torchrun_sets_it = dict(place, MASTER_ADDR="127.0.0.1", MASTER_PORT=port)
    os.environ.update({name: str(value) for name, value in as_torchrun_sets_it.items()})
    join_processes("pytorch")
    steps = {variant: global_step(variant, slice(rank(), rank() + 1)) for variant in GLOBAL_STEPS}
    torch.save(steps, folder / f"steps_{rank()}.pt")
    torch.save(shared_operations(slice(6 * rank(), 6 * rank() + 6)), folder / f"ops_{rank()}.pt")
    for variant in VARIANTS:
        options = {"custom_hooks": [dict(type="SaveEachRank")], "global_batch": "-" not in variant}
        train(variant_config(variant, folder / variant, options | AT_THE_END_ONLY))
    leave_processes()


def exit_codes(*calls):
    """Run each ``(function, *arguments)`` in a process of its own, all at once."""
    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    processes = [context.Process(target=call[0], args=call[1:]) for call in calls]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def main(folder):
    # These two import all that any method needs, which takes long. The forks share that.
    for variant in ("PromptCAL", "DCCL"):
        train(variant_config(variant, folder / "first" / variant))
    gc.freeze()  # or each fork's collector would copy all the pages of the imported modules
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "ranks").mkdir()
    ranks = [(one_of_two_ranks, number, port, folder / "ranks") for number in (0, 1)]
    assert exit_codes(*ranks) == [0, 0]
    for variant in VARIANTS if CAN_FORK else ():
        assert exit_codes((killed_run, variant, folder / "killed")) == [-signal.SIGKILL], variant


if __name__ == "__main__":
    with shortcuts():
        main(Path(sys.argv[1]))
