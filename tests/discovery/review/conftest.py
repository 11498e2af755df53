"""A review server on a free loopback port, whose long steps run in a thread of this process."""

import threading

import pytest

from owcd.discovery import Project
from owcd.review import chores
from owcd.review.server import Server
from owcd.review.session import Session


class ThreadWorker:
    def __init__(self):
        self.may_run, self._kept = threading.Event(), {}
        self.may_run.set()

    def run(self, job, say):
        assert self.may_run.wait(60)
        return job(self._kept, say)

    def stop(self):
        self.may_run.set()


class Review:
    def __init__(self, folder):
        self.project, self.worker = Project.open(folder), ThreadWorker()
        self.project.prepare()
        self.session = Session(self.project, self.worker)

    def serve(self):
        self.server = Server(self.session)
        self.server.start()
        return self.server.address

    def settle(self):
        self.session.chores.start("refit").result(60)

    def given(self):
        return {path: given.text for path, given in self.project.table.given.items()}

    def stop_serving(self):
        if server := vars(self).pop("server", None):
            server.stop()


@pytest.fixture
def start_review(survey, monkeypatch):
    monkeypatch.setattr(chores, "PAUSE_SECONDS", 0.05)
    started = []
    yield lambda: started.append(Review(survey.output)) or started[-1]
    for review in started:
        review.stop_serving()
        review.session.chores.stop()
        review.project.close(publish=False)


@pytest.fixture
def review(start_review):
    return start_review()
