"""groups.csv, which the user edits in the report or in a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from owcd.discovery.edits import Edit, decision_edits
from owcd.discovery.edits.decisions import UNDECIDED, Decision, as_group, check_decisions
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.labels.spreadsheets import NO, YES, Edited, Line, read_edited, undo_spreadsheet
from owcd.discovery.table import Table
from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import is_error_cell, name_key, tidy
from owcd.fileio.problems import Problem, summarise

COLUMNS = ("group", "name", "merge_into", "discard", "photos", "nearest_known", "example", "run")


class Decided(NamedTuple):
    """What a person has changed in a groups.csv."""

    edits: list[Edit]
    problems: list[Problem]
    losses: list[str]  # what writing the file anew would lose


def decide(
    table: Table, group: str, name: str = "", into: str = "", discard: str = ""
) -> list[Edit]:
    """Return the edits for one decision, which is checked as a row of the file is."""
    where, before = f"Cannot change {group}", table.ledger.decisions
    if group not in table.members:
        raise OwcdError(f"There is no group '{group}'. {suggest(group, table.members)}")
    cells = {"name": tidy(name), "merge_into": tidy(into), "discard": discard}
    names = [*table.known, *(each.name for each in before.values() if each.name)]
    decisions = {**before, group: _decision(table, cells, group, names, where)}
    check_decisions(where, decisions)
    return decision_edits(before, decisions, table.members)


def read_groups(
    path: Path,
    table: Table,
    encoding: str | None,
    more_names: Sequence[str] = (),
    lags: bool = False,
) -> Decided:
    """A file names the run that wrote it, and only what differs from that run counts as an edit.

    So an old copy brings its own changes, and undoes nothing that was decided since. That is
    no news for the untouched rows of a folder's own file, while it ``lags`` behind the log.
    """
    sheet = read_edited(path, ("group", "name"), lambda cell: bool(as_group(cell)), encoding)
    before, history = table.ledger.decisions, table.ledger.history
    decisions, outdated = dict(before), []
    for group, (revision, entry) in _entries(path, sheet, table, more_names).items():
        base, *later = (past.get(group, UNDECIDED) for past in history[revision:])
        entry = entry._replace(name=undo_spreadsheet(entry.name, base.name, encoding))
        if entry != base and entry not in later:
            decisions[group] = entry
        elif later and entry != later[-1] and not (lags and entry == base):
            outdated.append(f"{group} in {path.name}")
    check_decisions(path, decisions)
    headline = "Rows from an older run, passed over in favour of later decisions"
    return Decided(
        edits=decision_edits(before, decisions, table.members),
        problems=summarise("older_groups_file", headline, outdated),
        losses=sheet.losses(COLUMNS, typed="".join(line["name"] for _, line in sheet.lines)),
    )


def _entries(
    path: Path, sheet: Edited, table: Table, more_names: Sequence[str]
) -> dict[str, tuple[int, Decision]]:
    """Return each listed group's decision, and the revision that its row was written at."""
    names = [*table.known, *more_names, *(tidy(line["name"]) for _, line in sheet.lines)]
    entries: dict[str, tuple[int, Decision]] = {}
    for number, line in sheet.lines:
        cells = {column: tidy(cell) for column, cell in line.items()}
        where, group = f"{path}, row {number}", as_group(cells["group"])
        revision = _revision(cells.get("run", ""), table.ledger, path) if group else 0
        if group not in table.members and not any(map(cells.get, Decision._fields)):
            continue  # a remark or a total
        if group not in table.members:
            hint = suggest(cells["group"], table.members)
            raise OwcdError(f"{where}: there is no group '{cells['group']}'. {hint}")
        base = table.ledger.history[revision].get(group, UNDECIDED)
        # A deleted column changes nothing.
        cells = {"merge_into": base.merge_into, "discard": "yes" if base.discard else "", **cells}
        if cells["merge_into"] not in ("", base.merge_into) and cells["name"] == base.name:
            cells["name"] = ""  # a merge replaces an old name
        entry = revision, _decision(table, cells, group, list(filter(None, names)), where)
        if entries.setdefault(group, entry)[1] != entry[1]:
            raise OwcdError(f"{where}: {group} is listed twice, with different decisions.")
    return entries


def _revision(run: str, ledger: Ledger, path: Path) -> int:
    latest = len(ledger.history) - 1
    found = re.fullmatch(r"(run-\w+)-(\d{1,9})", run.lower())
    if found and found[1] != ledger.identity:
        raise OwcdError(
            f"{path} belongs to another discovery folder, where the same ids mean other photos. "
            "Use it with that folder, or move it away."
        )
    return min(int(found[2]), latest) if found else latest


def _decision(table: Table, cells: Line, group: str, names: list[str], where: str) -> Decision:
    name, target, discard = cells["name"], cells["merge_into"], cells["discard"].casefold()
    if discard not in YES | NO:
        raise OwcdError(f"{where}: discard is '{cells['discard']}'. Write yes, or leave it empty.")
    if is_error_cell(name):
        raise OwcdError(f"{where}: the name is {name}, which a failed formula leaves.")
    if not target and as_group(name) in table.members:  # named after a group: a merge
        name, target = "", name
    if as_group(target) in table.members:
        target = "" if as_group(target) == group else as_group(target)
    elif target:  # merged into a class by its name
        if name_key(target) not in map(name_key, names):
            hint = suggest(target, [*names, *table.members])
            raise OwcdError(f"{where}: there is no group or class '{target}' to join. {hint}")
        if name and name_key(name) != name_key(target):
            raise OwcdError(f"{where}: {group} is named '{name}' but joins '{target}'. Clear one.")
        name, target = target, ""
    return Decision(name, target, discard in YES)
