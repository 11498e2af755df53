"""`owcd discover`: the whole way from a folder of photos to the files that people read."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from owcd.discovery.edits import Identify
from owcd.discovery.fit.intake import Reporter, with_sheets
from owcd.discovery.jobs import Places, Say, Steps
from owcd.discovery.labels import groups_file
from owcd.discovery.labels.own_files import take_edits
from owcd.discovery.labels.predictions_file import encode_predictions, version_of
from owcd.discovery.labels.sheets import describe_labels, sheet_edits
from owcd.discovery.settings import Settings, check_settings
from owcd.discovery.store import tables
from owcd.discovery.store.claims import (
    GROUPS_FILE,
    OUTPUT_FILES,
    PREDICTIONS_FILE,
    check_folder,
    claim_folder,
)
from owcd.discovery.store.folder import RUNNING_FILE, Folder, holds_project
from owcd.discovery.table import Table
from owcd.errors import OwcdError
from owcd.fileio.atomic import require_closed, write_bytes
from owcd.fileio.tables import write_csv
from owcd.photos.labels import PhotoSet


def discover(
    photos: PhotoSet,
    path: Path,
    settings: Settings,
    further_groups: Path | None = None,
    forget_sheets: bool = False,
    say: Say = lambda text: None,
    progress: Reporter = lambda description: nullcontext(),
) -> dict[str, Any]:
    """Fill or update the discovery folder, and return its summary.

    ``further_groups`` is a groups.csv from elsewhere, and ``forget_sheets`` drops the labels of
    earlier sheets that are not behind ``photos``.
    """
    from owcd.discovery.fit.fitting import fingerprint

    # Before the folder is made, so that a refusal leaves nothing behind.
    check_settings(settings, photos)
    is_rerun, edited = holds_project(path), further_groups or path / GROUPS_FILE
    if not is_rerun and (further_groups or edited.exists()):
        raise OwcdError(
            f"{edited} lists the groups of an earlier run, but {path} has no record of which "
            "photos they hold. Give that run's folder with -o, or a new folder."
        )
    # A copy of an earlier run's folder may have lost its hidden marker.
    check_folder(path, photos.root, "discover", () if is_rerun else OUTPUT_FILES)
    require_closed(path / name for name in OUTPUT_FILES)
    with Folder(path, lock=True) as folder:
        claim_folder(path, photos.root, "discover")
        notes = take_edits(folder, settings.encoding, [*photos.classes], further_groups)
        steps, was_interrupted = Steps(Places(path), say, progress), folder.is_interrupted
        folder.mark_unfinished(RUNNING_FILE)
        try:
            state = steps.take_in(folder.table, photos, settings)
        except OwcdError:
            if not was_interrupted:  # a refusal, after which the earlier results stand
                folder.mark_finished(RUNNING_FILE)
            raise
        # The user may have gone on editing during the long step.
        notes += [each for each in take_edits(folder, settings.encoding) if each not in notes]
        state = replace(state, catalogue=with_sheets(state.catalogue, photos, path, forget_sheets))
        folder.record(sheet_edits(photos, Table(state, folder.table.ledger), path, forget_sheets))
        table = Table(state, folder.table.ledger)
        if not table.ledger.identity:
            folder.record([Identify(f"run-{fingerprint(table)[:6]}")])
        problems = [*state.catalogue.problems, *describe_labels(photos, table, path), *notes]
        state = replace(state, catalogue=replace(state.catalogue, problems=problems))
        folder.save(steps.fit(Table(state, folder.table.ledger)))
        return publish(folder, steps, say)


def publish(folder: Folder, steps: Steps, say: Say) -> dict[str, Any]:
    """Write the tables and the report anew, and return the summary."""
    steps.places.find_images(folder.table.state)  # refuses before the long steps
    revision, may_write = None, True
    while revision != folder.table.ledger.revision:  # the user may be editing all the while
        revision = folder.table.ledger.revision
        folder.save(steps.mend(folder.table))
        folder.save(steps.check(folder.table))
        report = steps.report(folder.table)
        try:
            for problem in take_edits(folder, folder.table.settings.encoding):
                if problem not in folder.table.catalogue.problems:
                    say(f"Warning: {problem.message}")
        except OwcdError as error:
            say(f"Warning: {error} Until then, both tables are left as they are.")
            may_write = False
    if may_write:
        write_csv(folder.path / GROUPS_FILE, groups_file.COLUMNS, report.groups(), for_editing=True)
        content = encode_predictions(folder.table.rows)
        record = tables.note_version(folder.path, content, version_of(folder.table))
        write_bytes(folder.path / PREDICTIONS_FILE, content)
        tables.note_in_place(record)
    summary = steps.write(report, folder.table.state)
    folder.mark_finished(RUNNING_FILE)
    if may_write:
        folder.mark_finished()
    return summary
