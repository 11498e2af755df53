"""Tell which of a table's columns holds the labels, or that only the user can."""

import re
from collections.abc import Collection

from owcd.errors import OwcdError
from owcd.fileio.cells import Row, is_json_cell, name_key
from owcd.photos.photo_table import FOLDER_NAMES, LABEL_WORDS, Table, looks_like_photo
from owcd.photos.taxon_names import EPITHET, GENUS

_DATE_OR_MEASURE = re.compile(r"\d+[-/.:]\d+[-/.:]\d+.*|\d+:\d\d|[-+]?\d*[.,]\d+")
_OTHER_WORDS = {
    *FOLDER_NAMES,
    *("note", "notes", "remark", "remarks", "comment", "comments", "date", "time", "timestamp"),
    *("site", "station", "location", "camera", "observer", "photographer", "annotator", "by"),
    *("count", "confidence", "score", "checked", "split", "index", "width", "height"),
}
# Words that leave a header's meaning as it is: "true_label" and "Bird species", but not "AgeClass".
_FILLERS = {
    *("name", "names", "id", "ids", "code", "no", "nr", "number", "idx", "text", "str", "1"),
    *("the", "of", "my", "our", "main", "primary", "final", "true", "correct", "actual", "target"),
    *("gt", "ground", "truth", "manual", "human", "expert", "verified", "validated", "confirmed"),
    *("common", "scientific", "latin", "english", "vernacular", "observed", "identified"),
    *("image", "img", "photo", "picture", "object", "item", "product", "cell"),
    *("bird", "mammal", "fish", "insect", "bat", "plant", "tree"),
}
# Headers that are too unlike "label" to be chosen for it, but like enough to raise a doubt.
_RIVAL_WORDS = {
    *("common", "scientific", "latin", "vernacular", "commonname", "scientificname", "sp", "spp"),
    *("art", "artname", "tierart", "soort", "espèce", "espece", "especie", "espécie", "specie"),
    *("laji", "gatunek", "druh", "вид", "identification", "determination"),
}
_TAXON_NAMES = ("scientificname", "latinname", "commonname", "vernacularname")
_NUMBER_WORDS = {"id", "ids", "no", "nr", "number", "idx", "code"}
_KEY = re.compile(r"[\d.]+|[\da-f-]{32,}")
_MACHINE_WORDS = {"predicted", "prediction", "pred", "ai", "model", "machine", "auto", "suggested"}
_UNMARKED = {"", "0", "0.0", "false", "no", "n", "-", "na", "nan", "falsch", "faux"}
_MARKED = {"1", "1.0", "true", "yes", "y", "x", "wahr", "vrai"}
_COUNT = re.compile(r"\d+(\.0)?")


def find_label_column(table: Table, taken: Collection[int | None]) -> int | None:
    """Return the one plausible column of those not ``taken``, or None if there is none."""
    others = [at for at in table.all if at != table.photos and at not in taken]
    plausible = [at for at in others if not _OTHER_WORDS & set(table.words(at))]
    hinted = [at for at in plausible if LABEL_WORDS & set(table.words(at))]
    named = _best_names(table, [at for at in hinted if _is_named_as_labels(table, at)], plausible)
    if rivals := [at for at in named if table.words(at) == ["label"]] or named:
        rivals = [at for at in rivals if table.values(at)] or rivals[:1]
        if table.words(rivals[0]) != ["label"]:
            doubtful = [at for at in plausible if _RIVAL_WORDS & set(table.words(at))]
            rivals += [at for at in doubtful if at not in rivals and _differ(table, at, rivals[0])]
    else:
        filled = [at for at in plausible if table.values(at)]
        rivals = [at for at in filled if not _holds_no_names(table.values(at))]
        if table.header and not table.name(0) and 0 in rivals and _is_row_number(table.values(0)):
            rivals.remove(0)  # as R and pandas number the rows
        if len(rivals) > 1:
            rivals = [at for at in rivals if not _is_row_number(table.values(at))] or rivals
        if not all(
            holds_marks(table, at) for at in rivals
        ):  # so "animal" only says if there is one
            rivals = [at for at in rivals if not _is_flag(table, at)]
        rivals = rivals or hinted[:1]
    if len(rivals) > 1:
        raise table.ambiguity(sorted(rivals), "labels", "--label-column", _hint(table, rivals))
    return rivals[0] if rivals else None


def _best_names(table: Table, named: list[int], plausible: list[int]) -> list[int]:
    """A taxon's number is no name, and nor is its class in a table of ranks."""
    taxa = [
        at
        for at in map(table.find, _TAXON_NAMES)
        if at in plausible and at is not None and table.values(at)
    ]
    epithet = table.find(*EPITHET)
    if table.find(*GENUS) is not None:
        taxa += [epithet] if epithet is not None else []
        ranks = {table.find("class"), table.find("taxonclass")}
        named = [at for at in named if at not in ranks] if taxa or {*named} - ranks else named
    worded = [
        at
        for at in named
        if not (_NUMBER_WORDS & set(table.words(at)) and all(map(_KEY.fullmatch, table.values(at))))
    ]
    return worded or (taxa[:1] if named or epithet in taxa else []) or named


def seems_predicted(table: Table, column: int) -> bool:
    return bool(_MACHINE_WORDS & set(table.words(column)))


def spread_over(table: Table, wanted: str) -> list[int]:
    """Return the columns of "fox,hare", if those are columns and the whole is not."""
    names = [name_key(table.name(at)) for at in table.all]
    parts = [part for part in wanted.split(",") if part.strip()]
    if "," not in wanted or name_key(wanted) in names:
        return []
    return [table.named(part.strip(), "--label-column") for part in parts]


def gather_marks(table: Table, columns: list[int]) -> Table:
    """Add two columns, with a marked column's header and its mark. Each mark makes a row."""
    width, rows = len(table.all), []
    for row in table.rows:
        marked = []
        for at in columns:
            if not _is_mark(key := name_key(row.cell(at))):
                raise OwcdError(
                    f"{table.path}, row {row.number}: {table.title(at)} holds "
                    f"'{row.cell(at)[:40]}'. With a column for each class, a cell must be a count, "
                    "TRUE, FALSE, x or empty."
                )
            marked += [[table.name(at), key]] if key not in _UNMARKED else []
        cells = [row.cell(at) for at in range(width)]
        rows += [Row(row.number, [*cells, *mark]) for mark in marked or [["", ""]]]
    return Table(table.path, table.header, rows, table.photos)


def holds_marks(table: Table, column: int) -> bool:
    """Tell whether a column holds ticks or counts alone."""
    return all(_is_mark(name_key(value)) for value in set(table.values(column)))


def holds_json(table: Table, column: int) -> bool:
    values = table.values(column)
    return 2 * sum(map(is_json_cell, values)) > len(values)


def _is_flag(table: Table, column: int) -> bool:
    return table.words(column) == ["animal"] and holds_marks(table, column)


def _is_mark(key: str) -> bool:
    return key in _UNMARKED or key in _MARKED or bool(_COUNT.fullmatch(key))


def _is_named_as_labels(table: Table, column: int) -> bool:
    words = set(table.words(column))
    if words & LABEL_WORDS == {"animal"}:  # it often says whether there is one, or which one
        return words <= {"animal", "name"} and not holds_marks(table, column)
    return words <= LABEL_WORDS | _FILLERS


def _differ(table: Table, rival: int, chosen: int) -> bool:
    """Two columns that are only two names for each class sort the photos alike."""
    pairs = {(name_key(row.cell(rival)), name_key(row.cell(chosen))) for row in table.rows}
    if any(theirs and not ours for theirs, ours in pairs):
        return True
    pairs = {pair for pair in pairs if all(pair)}
    return any(len(set(names)) < len(pairs) for names in zip(*pairs, strict=True))


def _hint(table: Table, rivals: list[int]) -> str:
    names = [table.name(at) for at in rivals if holds_marks(table, at) and table.name(at)]
    names = [name for name in names if name_key(name) != "animal"]
    if len(names) < 2:
        return ""
    return (
        " If each class has a column of its own, list those, as in "
        f'--label-column "{",".join(names[:12])}".'
    )


def _holds_no_names(values: list[str]) -> bool:
    odd = sum(bool(_DATE_OR_MEASURE.fullmatch(each)) or looks_like_photo(each) for each in values)
    return odd > len(values) / 2


def _is_row_number(values: list[str]) -> bool:
    return (
        all(map(str.isdecimal, values))
        and len(set(values)) == len(values)
        and not set(values) <= {"0", "1"}
    )
