"""The edits of all open tabs, made one at a time, so that none undoes another's unawares."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from owcd.discovery import Project
from owcd.errors import OwcdError
from owcd.fileio.cells import name_key
from owcd.review.chores import Chores
from owcd.review.worker import Worker


class Origin(NamedTuple):
    tab: str
    since: int  # the project's revision when the tab fetched what the user is looking at


class Session:
    def __init__(self, project: Project, worker: Worker) -> None:
        self.project, self.chores = project, Chores(project, worker)
        self.start = project.table  # against which the review's progress shows
        self._editing = threading.Lock()
        self._revisions_of: dict[str, set[int]] = defaultdict(set)  # by tab
        self._is_closed = False

    @contextmanager
    def edit(self, origin: Origin, refit: bool = True) -> Iterator[dict[str, Any]]:
        """Yield the reply to the tab. It gets the ``entry`` by which the edit can be undone."""
        with self._editing:
            if self._is_closed:
                raise OwcdError("owcd review is stopping.")
            before, reply = self.project.revision, dict[str, Any](entry=None)
            yield reply
            if self.project.revision != before:
                reply["entry"] = self.project.revision
                self._revisions_of[origin.tab].add(self.project.revision)
                if refit:
                    self.chores.ask_for_refit()

    def taken_elsewhere(self, paths: Sequence[str], name: str | None, origin: Origin) -> list[str]:
        """Return those ``paths`` to which another tab has given another label, unseen by this."""
        since = max(origin.since, self.start.ledger.revision)  # a tab may be older than this run
        theirs = self.project.review.answers_since(since, self._revisions_of[origin.tab])
        own = name_key(name or "")
        return [path for path in paths if name_key(theirs.get(path, "")) not in ("", own)]

    def refuse_edits(self) -> None:
        with self._editing:
            self._is_closed = True
