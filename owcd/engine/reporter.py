"""How a run speaks to its user."""

import warnings
from typing import Any

from owcd.errors import OwcdWarning


class Reporter:
    """Silent but for warnings. The command line's subclass draws the bar and the tables."""

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        warnings.warn(message, OwcdWarning, stacklevel=2)

    def start(self, title: str, step: int, num_steps: int, num_epochs: int) -> None:
        """Training begins, or goes on from ``step``."""

    def advance(self, step: int, epoch: int) -> None:
        """``step`` steps are done, and ``epoch`` (from 1) is under way."""

    def end_epoch(self, record: dict[str, Any]) -> None:
        """``record`` is the epoch's entry in ``history.json``."""

    def stop(self) -> None:
        """Training has ended, well or not."""

    def results(self, metrics: dict[str, Any], taxonomy: dict[str, Any] | None) -> None:
        """The contents of ``metrics.json`` and ``taxonomy.json``."""


class SilentReporter(Reporter):
    """For every process but the first."""

    def warn(self, message: str) -> None:
        pass
