"""Run a project's long steps one at a time in the background, and keep what to tell of them."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from owcd.discovery import Project
from owcd.errors import OwcdError
from owcd.review.worker import Worker

PAUSE_SECONDS = 1.5  # before a refit, so that a run of quick answers is learned in one go
GRACE_SECONDS = 2  # that a fit still gets when the review ends
QUICK_FIT = 5000  # photos, above which it would not end in that time
_FIRST_STEPS = {
    "refit": "Learning from your answers",
    "add_photos": "Looking for new photos",
    "guess_names": "Guessing names",
    "check": "Checking the result",
}


class Chores:
    def __init__(self, project: Project, worker: Worker) -> None:
        self.step = ""  # of the task under way
        self.fits = 0  # how often the model has been replaced
        self.guesses = 0  # how often names have been guessed
        self.arrivals: dict[str, Any] | None = None  # what the last look for new photos found
        self.trouble = ""  # why the last task failed
        self._project, self._worker = project, worker
        self._thread = ThreadPoolExecutor(1, "chores")
        self._pending: dict[Future[None], str] = {}
        self._refit_waits = False
        self._hurry = threading.Event()

    @property
    def is_busy(self) -> bool:
        return any(not future.done() for future in list(self._pending))

    @property
    def is_adding(self) -> bool:
        return "add_photos" in list(self._pending.values())

    def ask_for_refit(self) -> None:
        if not self._refit_waits:
            self._refit_waits = True
            self.start("refit")

    def start(self, task: str, names: Sequence[str] = ()) -> Future[None]:
        self.trouble = ""
        future = self._thread.submit(self._do, task, names)
        self._pending[future] = task
        future.add_done_callback(self._pending.pop)
        return future

    def finish(self) -> None:
        """Let the model learn the last answers, if that is quick."""
        self._hurry.set()
        if len(self._project.table.catalogue.photos) <= QUICK_FIT:
            wait(list(self._pending), timeout=GRACE_SECONDS)

    def stop(self) -> None:
        self._hurry.set()
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._worker.stop()
        self._thread.shutdown()

    def _do(self, task: str, names: Sequence[str]) -> None:
        self.step = _FIRST_STEPS.get(task, "Writing the results")
        if task == "refit" and self._refit_waits:
            self._hurry.wait(PAUSE_SECONDS)
            self._refit_waits = False
        try:
            news = self._project.review.work_apart(
                task, lambda job: self._worker.run(job, self._note), names
            )
        except OwcdError as error:
            self.trouble = str(error)
            raise
        self.trouble = ""
        self.guesses += task == "guess_names"
        if news:
            self.arrivals = news if task == "add_photos" else self.arrivals
            self.fits += 1
        # There will be no time for them when the review ends. Only new photos and merges need them.
        is_free = task != "check" and not (self._refit_waits or self._hurry.is_set())
        if is_free and self._project.review.lacks_checks:
            self.start("check")

    def _note(self, step: str) -> None:
        self.step = step.strip()
