"""Run a project's long steps one at a time in the background, and keep what to tell of them."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from owcd.discovery.jobs import Task
from owcd.discovery.project import Project
from owcd.discovery.standing import Standing
from owcd.errors import OwcdError
from owcd.review.worker import Worker

PAUSE_SECONDS = 1.5  # before a refit, so that a run of quick answers is learned in one go
MOST_MOVES = 8
_FIRST_STEPS = {
    Task.REFIT: "Learning from your answers",
    Task.ADD_PHOTOS: "Looking for new photos",
    Task.GUESS_NAMES: "Guessing names",
}


class Chores:
    def __init__(self, project: Project, worker: Worker) -> None:
        self.step = ""  # of the task under way
        self.fits = 0  # how often the model has been replaced
        self.guesses = 0  # how often names have been guessed
        self.news: dict[str, Any] | None = None  # what the latest of those fits changed
        self.trouble = ""  # why the last task failed
        self._project, self._worker = project, worker
        self._thread = ThreadPoolExecutor(1, "chores")
        self._pending: dict[Future[None], Task] = {}
        self._refit_waits = False
        self._hurry = threading.Event()

    @property
    def is_busy(self) -> bool:
        return any(not future.done() for future in list(self._pending))

    @property
    def is_adding(self) -> bool:
        return Task.ADD_PHOTOS in list(self._pending.values())

    def ask_for_refit(self) -> None:
        if not self._refit_waits:
            self._refit_waits = True
            self.start(Task.REFIT)

    def start(self, task: Task, names: Sequence[str] = ()) -> Future[None]:
        self.trouble = ""
        future = self._thread.submit(self._do, task, names)
        self._pending[future] = task
        future.add_done_callback(self._pending.pop)
        return future

    def finish(self) -> None:
        """Let the model learn the last answers, and check it while the worker is still warm."""
        self._hurry.set()
        if not self.is_adding:  # that may take an hour, and goes on from where it stopped
            with suppress(OwcdError):  # closing the project tries again, and then tells the cause
                self.start(Task.CHECK).result()

    def stop(self) -> None:
        self._hurry.set()
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._worker.stop()
        self._thread.shutdown()

    def _do(self, task: Task, names: Sequence[str]) -> None:
        self.step = _FIRST_STEPS.get(task, "Writing the results")
        if task is Task.REFIT:
            self._hurry.wait(PAUSE_SECONDS)
            self._refit_waits = False
        before = self._project.standing()
        try:
            self._project.work_apart(task, lambda job: self._worker.run(job, self._note), names)
        except OwcdError as error:
            self.trouble = str(error)
            raise
        self.trouble, after = "", self._project.standing()
        self.guesses += task is Task.GUESS_NAMES
        if task is Task.ADD_PHOTOS or before.memory.fingerprint != after.memory.fingerprint:
            # Both are seen with the same edits, so that only the model's doing is told.
            self.news = describe_change(before.with_edits_of(after), after)
            self.news["looked"] = task is Task.ADD_PHOTOS
            self.fits += 1

    def _note(self, step: str) -> None:
        self.step = step.strip()


def describe_change(before: Standing, after: Standing) -> dict[str, Any]:
    """Say how many photos came and went, and which ones the model has moved."""
    earlier = before.sorting.row_of
    rows = np.array([earlier.get(path, -1) for path in after.sorting.paths])
    old, new = before.pile_of_row[rows[rows >= 0]], after.pile_of_row[rows >= 0]
    moves: Counter[tuple[str, str]] = Counter()
    width = len(after.piles)
    for pair, count in zip(*np.unique(old * width + new, return_counts=True), strict=True):
        source, target = before.piles[pair // width].label, after.piles[pair % width].label
        if source != target:
            moves[source, target] += int(count)
    return {
        "added": int((rows < 0).sum()),
        "gone": len(earlier) - int((rows >= 0).sum()),
        "unreadable": len(after.memory.unreadable.keys() - before.memory.unreadable.keys()),
        "moved": moves.total(),
        "moves": [[*pair, count] for pair, count in moves.most_common(MOST_MOVES)],
    }
