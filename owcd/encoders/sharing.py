"""Share rows out among the processes that torchrun started, and pool their results."""

import atexit
import functools
import os
from datetime import timedelta
from typing import Any, TypeVar

Part = TypeVar("Part")


def own_rows(count: int) -> range:
    """Return this process's rows. They interleave, so new photos in one folder are shared too."""
    if _world_size() == 1:
        return range(count)
    _group()  # Meet now, while all processes are at the same point.
    return range(int(os.environ["RANK"]), count, _world_size())


def is_first_process() -> bool:
    return _world_size() == 1 or os.environ["RANK"] == "0"


def gather(part: Part) -> list[Part]:
    """Return every process's ``part``, on every process. They need no common file system."""
    if _world_size() == 1:
        return [part]
    from torch import distributed

    parts = [part] * _world_size()
    distributed.all_gather_object(parts, part, group=_group())
    return parts


def _world_size() -> int:
    launched = all(name in os.environ for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR"))
    return int(os.environ["WORLD_SIZE"]) if launched else 1


@functools.cache
def _group() -> Any:
    from torch import distributed

    # A process whose share was cached may wait hours for one whose share was not.
    patience = timedelta(days=1)
    if distributed.is_initialized():
        return distributed.new_group(backend="gloo", timeout=patience)
    distributed.init_process_group("gloo", timeout=patience)

    @atexit.register
    def leave() -> None:
        if distributed.is_initialized():
            distributed.destroy_process_group()

    return None
