"""Configs, the runner, its hooks and its checkpoints."""

from owcd.compat import prepare_opencv

prepare_opencv()

from owcd.engine.hooks import CheckpointHook, LoggerHook  # noqa: E402
from owcd.engine.reporter import Reporter  # noqa: E402
from owcd.engine.runner import OpenWorldRunner  # noqa: E402

__all__ = ["CheckpointHook", "LoggerHook", "OpenWorldRunner", "Reporter"]
