"""The long steps of a project, done on a copy of its stored state while the project stays open.

A job reads the folder, and hands back what it has computed for the project to store.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from owcd.discovery import storage
from owcd.discovery.memory import Memory
from owcd.discovery.standing import Sorting
from owcd.discovery.workbench import Workbench


class Task(Enum):
    """Each of them first lets the model learn from new labels, other than an audit's answers."""

    REFIT = auto()
    ADD_PHOTOS = auto()
    CHECK = auto()  # the map and the checks, which are the slow part of a report
    WRITE_PREDICTIONS = auto()
    WRITE_REPORT = auto()
    GUESS_NAMES = auto()


class Job(NamedTuple):
    task: Task
    folder: Path
    images: Path | None
    encoder: str | None
    names: Sequence[str] = ()  # to guess from


class Computed(NamedTuple):
    revision: int  # of the log, as the job read it
    settled: list[str]  # the groups that the fit was told to keep
    memory: Memory
    sorting: Sorting
    files: dict[str, bytes]


class JobRunner:
    """Does one job after another on one folder, and keeps what makes the next fit quick."""

    def __init__(self, say: Callable[[str], None] = lambda text: None) -> None:
        self._say = say
        self._bench: Workbench | None = None

    def __call__(self, job: Job) -> Computed | None:
        """Return None if the stored model and catalogue still hold."""
        memory, said, _ = storage.read_state(job.folder)
        if self._bench is None:
            self._bench = Workbench(job.folder, memory, said, self._say, self._progress)
        bench = self._bench
        bench.memory, bench.said, bench.sorting = memory, said, None
        bench.images, bench.encoder = job.images, job.encoder

        if job.task is Task.ADD_PHOTOS:
            bench.look_again()
        rows = bench.rows()
        has_fitted = bench.lags_behind(rows) and bench.fit(rows)
        if job.task is Task.WRITE_PREDICTIONS:
            from owcd.discovery.outputs import write_table

            self._say("Writing the predictions")
            write_table(job.folder, bench.results(rows), memory)
        if job.task is Task.GUESS_NAMES:
            memory.names = list(job.names)
            bench.guess(rows)
        if job.task in (Task.CHECK, Task.WRITE_REPORT):
            bench.check(rows)
        if job.task is Task.WRITE_REPORT:
            self._say("Writing the report")
            bench.write_results(bench.results(rows))
        if not has_fitted and job.task in (Task.REFIT, Task.WRITE_PREDICTIONS):
            return None
        return Computed(
            revision=said.revision,
            settled=memory.settled,
            memory=memory,
            sorting=Sorting(memory, bench.given()),
            files=storage.pack_computed(memory),
        )

    @contextmanager
    def _progress(self, description: str) -> Iterator[Callable[[int, int], None]]:
        yield lambda done, total: self._say(f"{description}: {done:,} of {total:,}")
