"""Rebuild a trained algorithm from its checkpoint alone."""

import re
from pathlib import Path
from typing import Any

from torch import Tensor

from owcd.algorithms import Algorithm
from owcd.engine.build import build_algorithm
from owcd.engine.checkpoint import load_state, read_checkpoint, stored_task
from owcd.errors import OwcdError
from owcd.structures import Config, Task

# mmpretrain builds its inner layers through mmengine, which imports any dotted name, and some of
# its models load files or remote code. So a stored config may name nothing beyond these.
_SAFE_TYPE = re.compile(r"\w+|mmpretrain\.(ResNet|ResNet_CIFAR|ResNetV1[cd]|ResNeXt)")


def load_algorithm(path: str | Path) -> Algorithm:
    """Return the algorithm of a checkpoint or a run folder, in evaluation mode on the CPU.

    Its ``predict`` and ``embed`` take uint8 images, or stored features, of the shape
    ``task.input_shape``. A user's own plug-ins must have been imported beforehand.
    """
    checkpoint = read_checkpoint(path)
    task = stored_task(checkpoint)
    return restore_algorithm(checkpoint["meta"]["config"]["model"], task, checkpoint["state_dict"])


def restore_algorithm(model: Config, task: Task, state: dict[str, Tensor]) -> Algorithm:
    """Build a stored ``model`` config, without running anything that it names, and load it."""
    refuse_code(model)
    algorithm = build_algorithm({"model": model, "randomness": {"seed": 0}}, task)
    load_state(algorithm, state)
    return algorithm.requires_grad_(False).eval()


def refuse_code(part: Any) -> None:
    """Check part of a config that came from a stored file, not from the user's own hand."""
    if isinstance(part, dict):
        if not _SAFE_TYPE.fullmatch(str(part.get("type", "none"))) or "init_cfg" in part:
            raise OwcdError(
                f"The stored model asks for '{part.get('type')}', which is not built from a "
                "checkpoint alone, since that could run code. Use `owcd test` with its config."
            )
        part = list(part.values())
    for child in part if isinstance(part, list | tuple) else ():
        refuse_code(child)
