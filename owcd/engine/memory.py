"""What to tell a user whose memory has run out."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from owcd.errors import OwcdError
from owcd.structures import Config


@contextmanager
def explained_memory_errors(cfg: Config) -> Iterator[None]:
    """Turn running out of memory, on a GPU or the CPU, into advice."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        on_gpu = isinstance(error, torch.OutOfMemoryError)
        if not (on_gpu or isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error)):
            raise
        pieces = cfg.get("micro_batch_size")
        ways = [] if cfg["amp"] else ["--amp, which halves the backbone's memory"]
        ways += [
            f"--cfg-options micro_batch_size={max(pieces // 2, 4) if pieces else 128}, which keeps "
            "the batch but runs the backbone on so many images at a time",
            "more GPUs, with tools/dist_train.sh, which share the batch",
            "a smaller train_dataloader.batch_size, which changes the recipe",
        ]
        raise OwcdError(
            f"The {'GPU' if on_gpu else 'computer'} ran out of memory with batch_size="
            f"{cfg['train_dataloader'].get('batch_size')}. Saved epochs are kept. Try:\n  "
            + "\n  ".join(ways)
        ) from error
