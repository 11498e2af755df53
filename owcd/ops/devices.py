"""Choose the device, and how exactly a GPU multiplies."""

import functools
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from owcd.errors import OwcdError, OwcdWarning, first_line

DEVICE_VARIABLE = "OWCD_DEVICE"  # which --device sets for the length of a command


def wanted_device() -> str:
    wanted = os.environ.get(DEVICE_VARIABLE, "").strip().lower() or "auto"
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d{1,3})?", wanted):
        raise OwcdError(f"The device is auto, cpu, cuda, cuda:N or mps, not '{wanted}'.")
    return wanted


def pick_device() -> torch.device:
    """Return the device that was asked for, or else a CUDA device that works, or else the CPU."""
    wanted = wanted_device()
    if wanted in ("cpu", "mps"):  # only encoders run on Apple's GPU
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if wanted == "auto":
            return torch.device("cpu")
        raise OwcdError(f"The device {wanted} was asked for, but PyTorch finds no CUDA GPU.")
    count = torch.cuda.device_count()
    own = int(os.environ.get("LOCAL_RANK", 0)) % max(count, 1)
    if torch.cuda.is_initialized() and "LOCAL_RANK" not in os.environ:
        own = torch.cuda.current_device()  # which a launcher or the caller has chosen
    index = int(wanted.partition(":")[2] or own)
    if wanted != "auto" and index >= count:
        raise OwcdError(f"There is no device {wanted}: PyTorch finds {count}, counted from 0.")
    if (fault := _fault_of(index)) is None:
        return torch.device("cuda", index)
    message = f"PyTorch {torch.__version__} cannot use this GPU ({fault})."
    advice = "pytorch.org/get-started lists the builds for other cards."
    if wanted != "auto":
        raise OwcdError(f"{message} {advice}")
    warnings.warn(f"{message} The CPU is used instead. {advice}", OwcdWarning, stacklevel=1)
    return torch.device("cpu")


@functools.cache
def _fault_of(index: int) -> str | None:
    """A card that is too old or too new for PyTorch counts as available, and fails in a kernel."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device=torch.device("cuda", index)).sum().item()
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return None


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is several times slower than float32. Cards with it also have TF32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


@contextmanager
def tensor_float32(products: bool, convolutions: bool) -> Iterator[None]:
    """Say where a GPU may round its inputs to TF32, which keeps 10 bits of the mantissa."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.allow_tf32, cudnn.allow_tf32
    matmul.allow_tf32, cudnn.allow_tf32 = products, convolutions
    try:
        yield
    finally:
        matmul.allow_tf32, cudnn.allow_tf32 = before
