"""Take up what a person has changed in the two tables of a discovery folder."""

from collections.abc import Sequence
from pathlib import Path

from owcd.discovery.labels.groups_file import read_groups
from owcd.discovery.labels.predictions_file import read_typed
from owcd.discovery.store import tables
from owcd.discovery.store.claims import GROUPS_FILE, PREDICTIONS_FILE
from owcd.discovery.store.folder import Folder
from owcd.fileio.atomic import write_bytes
from owcd.fileio.problems import Problem


def take_edits(
    folder: Folder, encoding: str | None, names: Sequence[str] = (), further: Path | None = None
) -> list[Problem]:
    """Read the folder's two tables, and a ``further`` groups.csv.

    A group can be merged into ``names`` too, which are classes that the log has yet to learn.
    """
    problems, path, lags = [], folder.path / PREDICTIONS_FILE, not folder.is_finished
    content = path.read_bytes() if path.exists() else b""
    if content and not tables.is_unchanged(folder.path, content):
        typed = read_typed(path, folder.table, encoding, folder.is_finished)
        folder.record(typed.edits)
        problems += typed.problems + _keep(folder, path, typed.losses)
        if folder.is_locked and typed.version:
            tables.note_in_place(tables.note_version(folder.path, content, typed.version))
    if (path := folder.path / GROUPS_FILE).exists():
        decided = read_groups(path, folder.table, encoding, names, lags)
        folder.record(decided.edits)
        problems += decided.problems + _keep(folder, path, decided.losses)
    if further:
        decided = read_groups(further, folder.table, encoding, names)
        folder.record(decided.edits)
        problems += decided.problems
    return problems


def _keep(folder: Folder, path: Path, losses: Sequence[str]) -> list[Problem]:
    if not (losses and folder.is_locked):
        return []
    content = path.read_bytes()
    copy = path.with_stem(f"{path.stem}-{tables.digest_of(content)[:8]}")
    if copy.exists():
        return []
    write_bytes(copy, content)
    message = f"Your {path.name} is kept as {copy}, since {losses[0]}."
    return [Problem("kept_table", message, tuple(losses))]
