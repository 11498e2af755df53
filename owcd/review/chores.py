"""Run a project's long steps one at a time in the background, and keep what to tell of them."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from owcd.discovery import Project
from owcd.errors import OwcdError
from owcd.review.worker import Worker

PAUSE_SECONDS = 1.5  # before a refit, so that a run of quick answers is learned in one go
_FIRST_STEPS = {
    "refit": "Learning from your answers",
    "add_photos": "Looking for new photos",
    "guess_names": "Guessing names",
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
        """Let the model learn the last answers, and check it while the worker is still warm."""
        self._hurry.set()
        if not self.is_adding:  # that may take an hour, and goes on from where it stopped
            with suppress(OwcdError):  # closing the project tries again, and then tells the cause
                self.start("check").result()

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
            news = self._project.work_apart(
                task, lambda job: self._worker.run(job, self._note), names
            )
        except OwcdError as error:
            self.trouble = str(error)
            raise
        self.trouble = ""
        self.guesses += task == "guess_names"
        if news:
            self.news = {**news, "looked": task == "add_photos"}
            self.fits += 1

    def _note(self, step: str) -> None:
        self.step = step.strip()
