"""Join the process group, and pick the device."""

import ctypes
import os
import platform

import torch
import torch.distributed as dist
from mmengine.dist import init_dist

from owcd.errors import OwcdError


def join_processes(launcher: str = "none", backend: str | None = None) -> None:
    """Start NCCL where there is that, or else gloo. Under torchrun, the launcher is ignored."""
    if dist.is_available() and dist.is_initialized():
        return
    has_nccl = torch.cuda.is_available() and dist.is_available() and dist.is_nccl_available()
    backend = backend or ("nccl" if has_nccl else "gloo")
    if launcher in ("slurm", "mpi"):
        if not torch.cuda.is_available():
            raise OwcdError(f"The {launcher} launcher needs GPUs. On CPUs, use dist_train.sh.")
        init_dist(launcher, backend)
    elif "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        # Not through mmengine, which would ask for a GPU.
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
        dist.init_process_group(backend)
    elif launcher == "pytorch" and "RANK" not in os.environ:
        raise OwcdError("--launcher pytorch needs torchrun. Start it with tools/dist_train.sh.")


def leave_processes() -> None:
    if dist.is_available() and dist.is_initialized():
        dist.destroy_process_group()


def pick_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def allow_determinism(deterministic: bool) -> None:
    """cuBLAS is deterministic only with a fixed workspace, which it reads before its first use."""
    if deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks, for the rest of this process.

    By default it returns each one to the system, so that every step on a CPU pays to have the
    pages of all its activations mapped and zeroed anew.
    """
    if platform.libc_ver()[0] == "glibc" and not torch.cuda.is_available():
        trim_threshold, mmap_max = -1, -4
        library = ctypes.CDLL(None)
        library.mallopt(mmap_max, 0)
        library.mallopt(trim_threshold, -1)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
