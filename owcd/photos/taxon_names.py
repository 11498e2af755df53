"""Put a species' name together where a table has its genus and its epithet apart."""

import re

from owcd.fileio.cells import is_error_cell, name_key, tidy
from owcd.photos.class_names import stands_for_none
from owcd.photos.photo_table import Table

GENUS = ("genus", "taxongenus", "genusname", "gattung")
EPITHET = ("specificepithet", "epithet", "speciesepithet")
_SPECIES = ("species", "taxonspecies", "speciesname", "sp", "art")
_CAPITALISED_NAME = re.compile(r"[A-Z]\S* .+")  # "Red Fox", "Lepus europaeus", "L. europaeus"


def whole_names(table: Table, label: int) -> list[str]:
    """Return each row's label. Genera share epithets, so one alone would join their species."""
    cells, genus = [row.cell(label) for row in table.rows], table.find(*GENUS)
    if genus is None or "".join(table.words(label)) not in (*EPITHET, *_SPECIES):
        return cells
    pairs = [(tidy(row.cell(genus)), tidy(row.cell(label))) for row in table.rows]
    if not _are_epithets({pair for pair in pairs if all(map(_is_name, pair))}):
        return cells
    whole = {pair: _joined(*pair) for pair in set(pairs)}
    return [whole[pair] for pair in pairs]


def _is_name(cell: str) -> bool:
    return bool(cell) and not (stands_for_none(cell) or is_error_cell(cell))


def _are_epithets(pairs: set[tuple[str, str]]) -> bool:
    """The column may hold "Badger" or "Red Fox" instead."""
    names = [name for _, name in pairs]
    is_shared = len({name_key(genus) + name_key(name) for genus, name in pairs}) > len(
        set(map(name_key, names))
    )
    return is_shared or 2 * sum(name.islower() for name in names) >= len(names)


def _joined(genus: str, name: str) -> str:
    if not _is_name(genus) or is_error_cell(name):
        return name
    if not _is_name(name):
        return genus
    is_whole = name_key(name).startswith(f"{name_key(genus)} ") or _CAPITALISED_NAME.fullmatch(name)
    return name if is_whole else f"{genus} {name}"
