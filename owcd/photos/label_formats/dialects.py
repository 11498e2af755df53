"""How a program's table is recognised, and what its columns mean.

A module of this package that has a ``DIALECT`` is a format. Nothing else has to know of it.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from owcd.fileio.cells import name_key
from owcd.photos.photo_table import Table

Names = tuple[str, ...]  # of columns, in lower case and without spaces; the first that is there
#: Gives the cell of one row in the first of these columns that is there, or "".
Cell = Callable[..., str]

_YES = {"true", "1", "1.0", "yes", "y", "x", "t", "wahr", "vrai", "verdadero", "ja", "oui", "sí"}


@dataclass(frozen=True)
class Dialect:
    """The defaults are those of a sheet that follows no program's rules."""

    name: str = ""
    signs: tuple[Names, ...] = ()  # the table has a column of each
    labels: Names = ()  # without any, the column is looked for among those that are not ``own``
    own: Names = ()
    folders: Names = ()  # which are put before the file's name where that finds the photo
    sequences: Names = (
        *("seqid", "sequenceid", "burstid", "eventid", "sequence", "seq", "burst"),
        *("event", "episode"),
    )
    sites: Names = (
        *("site", "siteid", "sitename", "station", "stationid", "location", "locationid"),
        *("locationname", "placename", "camera", "cameraid", "deploymentid", "deployment"),
    )
    # "timestamp" is not among them, since it is as often the time at which the row was written.
    times: Names = (
        *("datetime", "datetimeoriginal", "datecaptured", "capturetime", "capturedate"),
        *("capturedat", "datetaken", "dateandtime"),
    )
    counts: Names = (
        *("count", "individuals", "individualcount", "nindividuals", "numberofindividuals"),
        *("numberofanimals", "numberofobjects", "animalcount", "groupsize", "anzahl"),
    )
    #: Who labelled a row. Where two of them differ, neither is taken.
    annotators: Names = ("annotationid", "annotator", "observer", "labeller", "labeler")
    #: Without this, `owcd.photos.label_formats.guesses` goes by the usual signs.
    is_by_a_person: Callable[[Cell], bool] | None = None
    no_labels: Names = ()  # what the program writes where it has none, in lower case
    has_counters: bool = False  # which must not be taken for the classes' names

    def fits(self, table: Table) -> bool:
        return all(table.find(*names) is not None for names in self.signs)


def is_yes(cell: str) -> bool:
    return name_key(cell) in _YES


def dialect_of(table: Table) -> Dialect:
    fitting = [dialect for dialect in _dialects() if dialect.fits(table)]
    return max(fitting, key=lambda dialect: len(dialect.signs), default=Dialect())


@cache
def _dialects() -> list[Dialect]:
    package = import_module(__package__)
    names = (f"{__package__}.{each.name}" for each in pkgutil.iter_modules(package.__path__))
    return [module.DIALECT for module in map(import_module, names) if hasattr(module, "DIALECT")]
