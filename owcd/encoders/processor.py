"""What this computer's hardware offers an encoder, as far as that can be told without torch."""

import os
import platform
import shutil

_DOT_PRODUCTS = ("AVX512VNNI", "ASIMDDP")


def has_vnni() -> bool:
    """Tell whether the processor multiplies and adds 8-bit integers in one instruction."""
    # NumPy asks the processor at its start, on every system, but has no public name for the answer.
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return any(map(features.get, _DOT_PRODUCTS))


def may_have_gpu() -> bool:
    """Tell whether this is a Mac with Apple's chip, or has NVIDIA's or AMD's driver."""
    is_apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return is_apple or any(map(shutil.which, ("nvidia-smi", "amd-smi", "rocm-smi")))


def thread_count() -> int:
    """Return as many threads as PyTorch would take."""
    import joblib

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else joblib.cpu_count(True)
