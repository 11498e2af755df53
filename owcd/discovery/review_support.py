"""What the review server needs of an open folder, beyond what a user may ask of a `Project`."""

import os
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from typing import Any

from owcd.discovery.browse.changes import describe_change, describe_progress
from owcd.discovery.browse.pictures import picture
from owcd.discovery.export.downloads import encode_download
from owcd.discovery.fit.checks import valid_checks
from owcd.discovery.jobs import Computed, Job, Steps, count_unlearned
from owcd.discovery.runs import publish
from owcd.discovery.store.log import LOG_FILE
from owcd.discovery.table import Table
from owcd.estimator.methods import stored_method


class ReviewSupport:
    """The server reaches it as ``project.review``. It may change with any release."""

    def __init__(self, steps: Steps) -> None:
        self._folder, self._steps = steps.folder, steps

    def prepare(self) -> None:
        """Refuse now what would stop a later fit, and see that there is a model to browse."""
        self._folder.find_images()
        table = self._folder.table
        stored_method(table.settings.method)
        if not table.has_model or table.model.marks is None:
            self._steps.mend()
            self._folder.save()

    def warm_up(self) -> None:
        """Read the features and the report's code now, and not when they are first needed."""
        self._steps.features()
        import_module("owcd.discovery.report")

    @property
    def origin(self) -> bytes:
        """What tells this folder from any other, and from one that was in its place before."""
        with (self._folder.path / LOG_FILE).open("rb") as log:
            return os.fsencode(self._folder.path.resolve()) + log.readline()

    @property
    def lags(self) -> bool:
        """Whether the model has yet to learn some labels, or to forget some."""
        table = self._folder.table
        return bool(count_unlearned(table) or set(table.learned) - set(table.taught))

    @property
    def lacks_checks(self) -> bool:
        """Whether the report's map or its checks have to be computed anew."""
        return not {"positions", "trust"} <= valid_checks(self._folder.table).stamps.keys()

    def publish_as_it_stands(self) -> None:
        """Write the tables and the report without a fit or a check, and so at once."""
        publish(self._steps, may_compute=False)

    def progress_since(self, start: Table) -> dict[str, Any]:
        return describe_progress(start, self._folder.table)

    def picture(self, photo_id: str, size: str) -> bytes:
        catalogue = self._folder.table.catalogue
        photo = catalogue.photos[catalogue.row_of_id(photo_id)]
        return picture(self._folder.find_images(), photo, catalogue.subjects.get(photo_id), size)

    def download(self, name: str, batch: int | None) -> bytes:
        return encode_download(name, self._folder, batch)

    def answers_since(self, revision: int, other_than: Collection[int] = ()) -> dict[str, str]:
        """Return by path the labels that later edits gave, except for those of some revisions."""
        later = self._folder.table.ledger.answers_since(revision, other_than)
        return {path: given.text for (path, _), given in later}

    def work_apart(
        self, task: str, run: Callable[[Job], Computed | None], names: Sequence[str] = ()
    ) -> dict[str, Any] | None:
        """Have ``run`` do a long step on a copy, store the result, and say what a fit has changed.

        Edits may go on meanwhile. If one of them speaks of a group that the fit was free to
        dissolve, the step is done again.
        """
        folder, before = self._folder, self._folder.table.state
        while computed := run(Job(task, names, folder.path, folder.images, folder.weights)):
            mentions = folder.table.ledger.last_mention.items()
            if {group for group, at in mentions if at > computed.revision} <= {*computed.settled}:
                folder.save(computed.state, computed.files)
                break
        after = folder.table
        if task != "add_photos" and before.grouping.fingerprint == after.state.grouping.fingerprint:
            return None
        # Both are seen with the same edits, so that only the model's doing is told.
        return describe_change(Table(before, after.ledger), after)
