"""`owcd discover`: the whole way from a folder of photos to the files that people read."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from owcd.discovery.edits import Identify
from owcd.discovery.fit.intake import Reporter, Say, with_sheets
from owcd.discovery.fit.rows import fingerprint
from owcd.discovery.jobs import Steps
from owcd.discovery.labels import groups_file
from owcd.discovery.labels.own_files import take_edits
from owcd.discovery.labels.predictions_file import hand_out
from owcd.discovery.labels.sheets import describe_labels, sheet_edits
from owcd.discovery.settings import Settings, check_settings
from owcd.discovery.store.claims import (
    GROUPS_FILE,
    OUTPUT_FILES,
    PREDICTIONS_FILE,
    check_folder,
    claim_folder,
)
from owcd.discovery.store.folder import RUNNING_FILE, Folder, holds_project
from owcd.discovery.store.tables import note_in_place
from owcd.errors import OwcdError
from owcd.fileio.atomic import require_closed, write_bytes, write_text
from owcd.fileio.tables import write_csv
from owcd.photos.labels import PhotoSet


def discover(
    photos: PhotoSet,
    path: Path,
    settings: Settings,
    further_groups: Path | None = None,
    forget_sheets: bool = False,
    say: Say = lambda text: None,
    progress: Reporter | None = None,
) -> dict[str, Any]:
    """Fill or update the discovery folder, and return its summary.

    ``further_groups`` is a groups.csv from elsewhere, and ``forget_sheets`` drops the labels of
    earlier sheets that are not behind ``photos``.
    """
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
    with closing(Folder(path, images=photos.root, lock=True)) as folder:
        claim_folder(path, photos.root, "discover")
        notes = take_edits(folder, settings.encoding, [*photos.classes], further_groups)
        steps, was_interrupted = Steps(folder, say, progress), (path / RUNNING_FILE).exists()
        write_text(path / RUNNING_FILE, "A run has begun, and has not ended.\n")
        try:
            steps.take_in(photos, settings)
        except OwcdError:
            if not was_interrupted:  # a refusal, after which the earlier results stand
                (path / RUNNING_FILE).unlink()
            raise
        catalogue = with_sheets(folder.table.catalogue, photos, path, forget_sheets)
        folder.record(sheet_edits(photos, folder.table, path, forget_sheets))
        if not folder.table.ledger.identity:
            folder.record([Identify(f"run-{fingerprint(folder.table)[:6]}")])
        # The user may have gone on editing during the long step.
        notes += [each for each in take_edits(folder, settings.encoding) if each not in notes]
        problems = [*catalogue.problems, *describe_labels(photos, folder.table, path), *notes]
        folder.change(catalogue=replace(catalogue, problems=problems))
        steps.fit()
        folder.save()
        (path / RUNNING_FILE).unlink()
        return publish(steps)


def publish(steps: Steps, may_compute: bool = True) -> dict[str, Any]:
    """Write the tables and the report anew, and return the summary.

    Unless it ``may_compute``, it takes the model as it is, and leaves out checks that are due.
    """
    from owcd.discovery.report import Report

    folder, revision, may_write = steps.folder, None, True
    folder.find_images()  # refuses before the long steps
    while revision != folder.table.ledger.revision:  # the user may be editing all the while
        revision = folder.table.ledger.revision
        if may_compute:
            steps.mend()
            steps.check()
            folder.save()
        report = Report(folder, steps.features(), is_hurried=not may_compute)
        try:
            for problem in take_edits(folder, folder.table.settings.encoding):
                if problem not in folder.table.catalogue.problems:
                    steps.say(f"Warning: {problem.message}")
        except OwcdError as error:
            steps.say(f"Warning: {error} Until then, both tables are left as they are.")
            may_write = False
    if may_write:
        write_csv(folder.path / GROUPS_FILE, groups_file.COLUMNS, report.groups(), for_editing=True)
        content, record = hand_out(folder.table, folder.path)
        write_bytes(folder.path / PREDICTIONS_FILE, content)
        note_in_place(record)
    steps.say("Writing the report")
    summary = report.write(steps.facts)
    if may_write:
        folder.mark_finished()
    return summary
