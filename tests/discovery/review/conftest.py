"""A review server on a free loopback port, whose long steps run in a thread of this process."""

import threading

import pytest

from owcd.discovery import Project
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.store.log import read_log
from owcd.review import chores
from owcd.review.server import Server
from owcd.review.session import Session
from tests.discovery.review.page import Page, go_to


class ThreadWorker:
    def __init__(self):
        self.may_run, self._kept = threading.Event(), {}
        self.may_run.set()

    def run(self, job, say):
        self.may_run.wait()
        return job(self._kept, say)

    def stop(self):
        self.may_run.set()


class Review:
    def __init__(self, folder):
        self.project, self.worker = Project.open(folder), ThreadWorker()
        self.project.review.prepare()
        self.session = Session(self.project, self.worker)

    def serve(self):
        self.server = Server(self.session)
        self.server.start()
        return self.server.address

    def settle(self):
        self.session.chores.start("refit").result()

    def given(self):
        return {path: given.text for path, given in self.project.table.given.items()}

    def answers(self):
        """Return the photos and the label of each edit that stands in the log on the disk."""
        ledger = Ledger(read_log(self.project.folder / "edits.jsonl"))
        labels = [edit for action in ledger.actions for edit in action.answers]
        return [({path for path, _ in edit.photos}, edit.name or edit.group) for edit in labels]

    def end(self):
        self.stop_serving()
        self.session.chores.stop()
        self.project.close(publish=False)

    def stop_serving(self):
        if server := vars(self).pop("server", None):
            server.stop()


@pytest.fixture
def start_review(survey, monkeypatch):
    monkeypatch.setattr(chores, "PAUSE_SECONDS", 0.05)
    started = []
    yield lambda: started.append(Review(survey.output)) or started[-1]
    for review in started:
        review.end()


@pytest.fixture
def review(start_review):
    return start_review()


@pytest.fixture(scope="module")
def page_load_strategy():
    """chromedriver now and then misses the end of a load, and then waits five minutes for it."""
    return "none"


@pytest.fixture
def open_page(browser, start_review):
    yield lambda: Page(browser, start_review())
    go_to(browser, "about:blank")
    assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


@pytest.fixture
def page(open_page):
    return open_page()
