"""What a person says of a photo beyond one label for each row: further classes, and counts."""

from collections import Counter, defaultdict

from owcd.discovery.labelling import Tally
from owcd.discovery.table import Row, Table
from owcd.fileio.cells import name_key
from owcd.photos.class_names import kind_of_word
from owcd.photos.statements import CANNOT_TELL, Sightings


def with_sightings(table: Table) -> list[Row]:
    """Return the table's rows, and one more for each class that a person saw and no row shows.

    What the model or the detector said of such a photo as a whole gives way.
    """
    rows = defaultdict(list)
    for row in table.rows:
        rows[row.file].append(row)
    answered = {row.file for row in table.rows if _is_answered(table, row)}
    for file, seen in _sightings(table).items():
        if file in answered or all(row.kind == "given" for row in rows[file]) and len(seen) < 2:
            continue
        own = [row for row in rows[file] if row.box or row.kind == "given" or _agrees(row, seen)]
        shown = {_meaning(row.label) for row in own}
        unshown = [name for name in seen if _meaning(name) not in shown]
        rows[file] = own + [Row(file, name, "given", 1, unsure=False) for name in unshown]
    for row, tally in _tallied(table):
        shown = {_meaning(each.label) for each in rows[row.file]}
        unshown = [name for name in tally.others if _meaning(name) not in shown]
        rows[row.file] += [Row(row.file, name, "given", 1, unsure=False) for name in unshown]
    return sorted(row for own in rows.values() for row in own)


def stated_individuals(table: Table) -> dict[tuple[str, str], int]:
    """Return the counts of the review, or else of the sheets, by file and label."""
    sightings = _sightings(table)
    counts = {
        (file, name): count
        for file, seen in sightings.items()
        for name, count in seen.items()
        if count
    }
    for row in table.rows:  # a count outlasts the correction of the photo's only label
        if len(seen := sightings.get(row.file, {})) == 1 and not row.box and max(seen.values()):
            counts[row.file, row.label] = max(seen.values())
    for row, tally in _tallied(table):
        counts |= {(row.file, row.label): tally.individuals} if tally.individuals else {}
        counts |= {(row.file, name): count for name, count in tally.others.items()}
    return counts


def unidentifiable(table: Table) -> set[str]:
    """Return the files that a sheet calls "unknown", unless that is its word for all the rest."""
    sightings, keys = table.catalogue.origins.sightings, table.catalogue.keys_of_files
    rest = {row.file for row in table.rows if row.kind in ("known", "new")}
    files = {file for file in rest if CANNOT_TELL in sightings.get(keys[file], ())}
    return files if 2 * len(files) <= len(rest) else set()


def _tallied(table: Table) -> list[tuple[Row, Tally]]:
    """A photo that has been discarded takes its counts along."""
    rows = [table.sorted_rows[table.catalogue.row_of[path]] for path in table.tallies]
    return [(row, table.tallies[row.path]) for row in rows if row.label]


def _is_answered(table: Table, row: Row) -> bool:
    given = table.given.get(row.path) or table.given_aside.get(row.path)
    return given is not None and not given.sheet


def _agrees(row: Row, seen: Sightings) -> bool:
    return row.kind == "empty" and any(_meaning(name) == row.kind for name in seen)


def _meaning(label: str) -> str:
    return kind_of_word(label) or name_key(label)


def _sightings(table: Table) -> dict[str, Sightings]:
    """By file, and under the names that the sheets' classes have been given since."""
    catalogue, became = table.catalogue, defaultdict[str, Counter[str]](Counter)
    for key, written in table.ledger.sheet_labels.items():
        for row in map(table.sorted_rows.__getitem__, catalogue.rows_of(key)):
            if not (row.label and _is_answered(table, row)):
                became[written.text][row.label] += 1
    names = {name: counts.most_common(1)[0][0] for name, counts in became.items()}
    return {
        file: {names.get(name, name): count for name, count in seen.items()}
        for file, key in catalogue.keys_of_files.items()
        if (seen := catalogue.origins.sightings.get(key)) and CANNOT_TELL not in seen
    }
