"""groups.csv, which the user edits in the report or in a spreadsheet."""

import itertools
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from owcd.discovery.decisions import UNDECIDED, Decision, Decisions, final_group
from owcd.discovery.memory import Memory
from owcd.errors import OwcdError, suggest
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.sheets import Row, header_words, is_error_cell, name_key, read_sheets, tidy

GROUPS_FILE = "groups.csv"
COLUMNS = ("group", "name", "merge_into", "discard", "photos", "nearest_known", "example", "run")
_GROUP = re.compile(r"new[-_ ]?0*(\d+)", re.IGNORECASE)
# Excel translates TRUE and FALSE into the user's language.
YES = {"yes", "y", "x", "1", "true", "discard", "ja", "oui", "si", "sí", "wahr", "vrai"}
NO = {"", "no", "n", "0", "false", "keep", "nein", "non", "falsch", "faux", "-"}


def group_id(number: int) -> str:
    """Return an id that no spreadsheet mistakes for a number or a date."""
    return f"new-{number:02d}"


def unused_group_ids(used: Container[str]) -> Iterator[str]:
    return (group for group in map(group_id, itertools.count(1)) if group not in used)


def looks_like_group(text: str) -> bool:
    return bool(_as_group(text))


def reads_otherwise(name: str) -> bool:
    """Tell whether groups.csv would take this name for a group's id, or for a failed formula."""
    return looks_like_group(name) or is_error_cell(name)


def own_file(folder: Path) -> list[Path]:
    """Return a discovery folder's groups.csv, or nothing if it has none."""
    return [folder / GROUPS_FILE] if (folder / GROUPS_FILE).exists() else []


def decide(
    group: str, decision: Decision, memory: Memory, known: Sequence[str]
) -> dict[str, Decision]:
    """Return the stored decisions with one more, which is checked as a row of the file is."""
    where = f"Cannot change {group}"
    if group not in memory.members:
        raise OwcdError(f"There is no group '{group}'. {suggest(group, memory.members)}")
    cells = {
        "name": tidy(decision.name),
        "merge_into": tidy(decision.merge_into),
        "discard": "yes" if decision.discard else "",
    }
    names = [*known, *(each.name for each in memory.decisions.values() if each.name)]
    decisions = {**memory.decisions, group: _decision(cells, group, memory, names, where)}
    check_decisions(where, decisions)
    return decisions


def apply_edits(
    files: Sequence[Path], memory: Memory, known: Sequence[str], encoding: str | None = None
) -> tuple[dict[str, Decision], list[Problem]]:
    """Return the stored decisions with each file's edits applied in turn.

    A file names the run that wrote it, and only what differs from that run counts as an edit. So an
    old copy brings its own changes and undoes nothing that was decided since.
    """
    decisions, outdated = dict(memory.decisions), []
    for path in files:
        for group, (revision, entry) in _read(path, memory, known, encoding).items():
            base, *later = (past.get(group, UNDECIDED) for past in memory.history[revision:])
            entry = entry._replace(name=_undo_spreadsheet(entry.name, base.name, encoding))
            if entry != base and entry not in later:
                decisions[group] = entry
            elif later and entry != later[-1]:
                outdated.append(f"{group} in {path.name}")
        decisions = {group: each for group, each in decisions.items() if each != UNDECIDED}
        check_decisions(path, decisions)
    headline = "Rows from an older run, passed over in favour of later decisions"
    return decisions, summarise("older_groups_file", headline, outdated)


def needs_keeping(path: Path, encoding: str | None) -> str:
    """Say what would be lost if the file were written again, or return ""."""
    if has_own_columns(path, encoding):
        return "it has columns of your own"
    header, rows, read_as = _table(path, encoding)
    names = (row.cell(header.index("name")) for row in rows)
    if read_as == "cp1252" and not encoding and not all(name.isascii() for name in names):
        return (
            "it was read as Windows-1252. If its names come out garbled, run again with --groups "
            "and that file, and with --encoding and a name such as cp1251 or gbk"
        )
    return ""


def has_own_columns(path: Path, encoding: str | None = None) -> bool:
    """Tell whether the user has added columns, which writing the file again would lose."""
    header, rows, _ = _table(path, encoding)
    ours = {at for at, name in enumerate(header) if name in COLUMNS}
    return any(cell.strip() for row in rows for at, cell in enumerate(row.cells) if at not in ours)


def _as_group(cell: str) -> str:
    found = _GROUP.fullmatch(tidy(cell))
    return group_id(int(found[1][:9])) if found else ""


def _table(path: Path, encoding: str | None) -> tuple[list[str], list[Row], str]:
    """Return the header, the rows below it, and the encoding that they were read in."""

    def is_key(cell: str) -> bool:
        return bool(_as_group(cell)) or name_key(cell) == "group"

    for sheet in read_sheets(path, is_key, encoding):
        for at, row in enumerate(sheet.rows):
            header = ["_".join(header_words(cell)) for cell in row.cells]
            if "group" in header and "name" in header:
                return header, sheet.rows[at + 1 :], sheet.encoding
    raise OwcdError(
        f"{path} has no header with the columns 'group' and 'name'. Put it back, or delete the "
        "file: earlier decisions are remembered."
    )


def _read(
    path: Path, memory: Memory, known: Sequence[str], encoding: str | None
) -> dict[str, tuple[int, Decision]]:
    """Return each listed group's decision, and the revision that its row was written at."""
    header, rows, _ = _table(path, encoding)
    table = [
        (row.number, {name: tidy(row.cell(header.index(name))) for name in header}) for row in rows
    ]
    names = [*known, *(cells["name"] for _, cells in table if cells["name"])]
    entries: dict[str, tuple[int, Decision]] = {}
    for number, cells in table:
        where = f"{path}, row {number}"
        group = _as_group(cells["group"])
        revision = _revision(cells.get("run", ""), memory, path) if group else 0
        if group not in memory.members and not any(map(cells.get, Decision._fields)):
            continue  # a remark or a total
        if group not in memory.members:
            hint = suggest(cells["group"], memory.members)
            raise OwcdError(f"{where}: there is no group '{cells['group']}'. {hint}")
        base = memory.history[revision].get(group, UNDECIDED)
        # A deleted column changes nothing.
        cells = {"merge_into": base.merge_into, "discard": "yes" * base.discard, **cells}
        if cells["merge_into"] != base.merge_into and cells["name"] == base.name:
            cells["name"] = "" if cells["merge_into"] else base.name  # a merge replaces an old name
        entry = revision, _decision(cells, group, memory, names, where)
        if entries.setdefault(group, entry)[1] != entry[1]:
            raise OwcdError(f"{where}: {group} is listed twice, with different decisions.")
    return entries


def _revision(run: str, memory: Memory, path: Path) -> int:
    latest = len(memory.history) - 1
    found = re.fullmatch(r"(run-\w+)-(\d{1,9})", run.lower())
    if not found:
        return latest
    if found[1] != memory.identity:
        raise OwcdError(
            f"{path} belongs to another discovery folder, where the same ids mean other photos. "
            "Use it with that folder, or move it away."
        )
    return min(int(found[2]), latest)


def _decision(
    cells: dict[str, str], group: str, memory: Memory, names: list[str], where: str
) -> Decision:
    name, target, discard = cells["name"], cells["merge_into"], cells["discard"].casefold()
    if discard not in YES | NO:
        raise OwcdError(f"{where}: discard is '{cells['discard']}'. Write yes, or leave it empty.")
    if is_error_cell(name):
        raise OwcdError(f"{where}: the name is {name}, which a failed formula leaves.")
    if not target and _as_group(name) in memory.members:  # named after a group: a merge
        name, target = "", name
    if _as_group(target) in memory.members:
        target = "" if _as_group(target) == group else _as_group(target)
    elif target:  # merged into a class by its name
        if name_key(target) not in map(name_key, names):
            hint = suggest(target, [*names, *memory.members])
            raise OwcdError(f"{where}: there is no group or class '{target}' to join. {hint}")
        if name and name_key(name) != name_key(target):
            raise OwcdError(f"{where}: {group} is named '{name}' but joins '{target}'. Clear one.")
        name, target = target, ""
    return Decision(name, target, discard in YES)


def _undo_spreadsheet(name: str, before: str, encoding: str | None) -> str:
    """Saving in Excel turns 007 into 7, and letters that the file's encoding lacks into ?."""
    damaged = [before.encode(each, "replace").decode(each) for each in ("cp1252", encoding) if each]
    damaged += [before.lstrip("0")] if before.isdecimal() else []
    return before if name and name in damaged else name


def check_decisions(path: Path | str, decisions: Decisions) -> None:
    """Refuse merges that go in a circle, and a merged group with a name of its own."""
    for group, decision in decisions.items():
        try:
            final = final_group(group, decisions)
        except OwcdError as error:
            raise OwcdError(f"{path}: {error}") from error
        theirs = decisions.get(final, UNDECIDED).name
        if decision.name and name_key(decision.name) != name_key(theirs):
            raise OwcdError(
                f"{path}: {group} is named '{decision.name}' but also merged into {final}. "
                f"Clear one of the two cells; a merged group takes the name of {final}."
            )
