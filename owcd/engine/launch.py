"""Set up the process: its group, its determinism and its memory."""

import ctypes
import os
import platform

import torch
import torch.distributed as dist
from mmengine.dist import init_dist

from owcd.errors import OwcdError
from owcd.ops.devices import pick_device


def join_processes(launcher: str = "none", backend: str | None = None) -> None:
    """Start NCCL where there is that, or else gloo. Under torchrun, the launcher is ignored."""
    if dist.is_available() and dist.is_initialized():
        return
    on_gpu = (device := pick_device()).type == "cuda"
    has_nccl = on_gpu and dist.is_available() and dist.is_nccl_available()
    backend = backend or ("nccl" if has_nccl else "gloo")
    if launcher in ("slurm", "mpi"):
        if not on_gpu:
            raise OwcdError(f"The {launcher} launcher needs GPUs. On CPUs, use dist_train.sh.")
        init_dist(launcher, backend)
    elif "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        # Not through mmengine, which would ask for a GPU.
        if on_gpu:
            torch.cuda.set_device(device)
        dist.init_process_group(backend)
    elif launcher == "pytorch" and "RANK" not in os.environ:
        raise OwcdError("--launcher pytorch needs torchrun. Start it with tools/dist_train.sh.")
    elif on_gpu:
        torch.cuda.set_device(device)


def leave_processes() -> None:
    if dist.is_available() and dist.is_initialized():
        dist.destroy_process_group()


def allow_determinism(deterministic: bool) -> None:
    """cuBLAS is deterministic only with a fixed workspace, which it reads before its first use."""
    if deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks, for the rest of this process.

    By default it returns each one to the system, so that every step on a CPU pays to have the
    pages of all its activations mapped and zeroed anew.
    """
    if platform.libc_ver()[0] == "glibc" and pick_device().type == "cpu":
        trim_threshold, mmap_max = -1, -4
        library = ctypes.CDLL(None)
        library.mallopt(mmap_max, 0)
        library.mallopt(trim_threshold, -1)
