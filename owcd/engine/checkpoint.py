"""Checkpoints: tensors and plain values only, written atomically, and free of absolute paths."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write
from owcd.fileio.checkpoints import FORMAT, is_checkpoint, list_checkpoints
from owcd.structures import Task

Checkpoint = dict[str, Any]


class DamagedCheckpoint(OwcdError):
    pass


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    # Through memory, because torch's writer reports a full disk as an obscure RuntimeError.
    content = io.BytesIO()
    torch.save({"format_version": FORMAT.version, **checkpoint}, content)
    with atomic_write(path) as stream:
        stream.write(content.getbuffer())


def read_checkpoint(path: str | Path, warn: Callable[[str], None] | None = None) -> Checkpoint:
    """Read a checkpoint, or a run folder's latest. With ``warn``, skip past damaged ones."""
    path = Path(path)
    if not path.is_dir():
        return _read_file(path)
    paths = list_checkpoints(path)
    if not paths:
        raise OwcdError(f"There is no checkpoint (epoch_N.pth) in {path}.")
    while warn is not None and len(paths) > 1:
        try:
            return _read_file(paths[-1])
        except DamagedCheckpoint as error:
            paths.pop()
            warn(f"{error} Using {paths[-1].name}.")
    return _read_file(paths[-1])


def _read_file(path: Path) -> Checkpoint:
    if not path.is_file():
        raise OwcdError(f"There is no checkpoint at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch does not look at the checksums
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail anywhere in the unpickler
        raise DamagedCheckpoint(
            f"{path} is damaged, or holds more than tensors and plain values."
        ) from error
    if not is_checkpoint(checkpoint):
        raise OwcdError(
            f"{path} is not an owcd checkpoint. A backbone's weights go in 'pretrained.weights'."
        )
    return FORMAT.upgrade(checkpoint, checkpoint["format_version"], path)


def load_state(module: nn.Module, state: dict[str, Tensor]) -> None:
    """Load all of ``state`` into ``module``, or nothing, and say what does not match."""
    own = module.state_dict()
    faults = {
        "missing": [key for key in own if key not in state],
        "unexpected": [key for key in state if key not in own],
        "of another shape": [
            key for key in own if key in state and own[key].shape != state[key].shape
        ],
    }
    found = [f"{len(keys)} {kind}, such as {keys[0]}" for kind, keys in faults.items() if keys]
    if found:
        raise OwcdError(f"The checkpoint's tensors do not fit this model: {'; '.join(found)}.")
    module.load_state_dict(state)


def stored_task(checkpoint: Checkpoint) -> Task:
    """Return the sizes that a checkpoint's algorithm was built for."""
    if "task" not in checkpoint["meta"]:
        raise OwcdError("This file holds only a backbone. Name it in 'pretrained.weights'.")
    return Task.from_record(checkpoint["meta"]["task"])
