"""Show how far a long step has come, and how long it has left."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_reporter(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield ``report(done, total)``: a bar on a terminal, a line now and then in a log.

    It writes to standard error, and under torchrun only from the first process.
    """
    if os.environ.get("RANK", "0") != "0":
        yield lambda done, total: None
    elif not sys.stderr.isatty():
        yield _PlainLines(description)
    else:
        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            refresh_per_second=2,
        ) as bar:
            task = bar.add_task(description, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)


class _PlainLines:
    def __init__(self, description: str) -> None:
        self.description = description
        self.last: tuple[float, int] | None = None

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        line = f"{self.description}: {done:,} of {total:,}"
        if self.last is not None:
            seconds, steps = now - self.last[0], done - self.last[1]
            if self.last[1] == 0 and 0 < done < total:
                # The first step includes loading the network, so the clock starts after it.
                self.last = now, done
                return
            if steps <= 0 or (done < total and seconds < _SECONDS_BETWEEN_LINES):
                return
            if done < total:
                # The latest rate, since cached work at the start says nothing about the rest.
                line += f", {timedelta(seconds=round((total - done) * seconds / steps))} left"
        self.last = now, done
        print(line, file=sys.stderr, flush=True)
