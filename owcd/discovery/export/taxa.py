"""Turn a label into what Camtrap DP calls the type of an observation, and its scientific name."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from owcd.discovery.edits.decisions import as_group
from owcd.fileio.cells import name_key
from owcd.fileio.problems import Problem, summarise
from owcd.photos.class_names import EMPTY, PERSON, VEHICLE, kind_of_word, stands_for_none

_TYPES = {EMPTY: "blank", PERSON: "human", VEHICLE: "vehicle"}


class Taxon(NamedTuple):
    type: str
    name: str = ""


def is_no_taxon(label: str) -> bool:
    return bool(as_group(label)) or stands_for_none(label) or kind_of_word(label) == EMPTY


class Taxa:
    """``listed`` is a package's ``taxonomic``, and ``further`` has scientific names by others."""

    def __init__(
        self, listed: Iterable[Mapping[str, Any]] = (), further: Mapping[str, str] | None = None
    ) -> None:
        self._latin = {name_key(name): latin for name, latin in (further or {}).items()}
        for taxon in listed:
            latin = taxon.get("scientificName", "")
            for name in (*(taxon.get("vernacularNames") or {}).values(), latin):
                self._latin[name_key(name)] = latin

    def of(self, label: str) -> Taxon:
        key, latin = name_key(label), self._latin.get(name_key(label))
        if kind := kind_of_word(latin or label):
            return Taxon(_TYPES[kind], latin or ("Homo sapiens" if key == "homo sapiens" else ""))
        if key in ("animal", "unknown animal", "unidentified animal", "other"):
            return Taxon("animal")
        return Taxon("unknown") if is_no_taxon(label) else Taxon("animal", latin or label)


def describe_common_names(names: Iterable[str]) -> list[Problem]:
    common = {name for name in names if name and name != name.capitalize()}
    headline = "Labels in scientificName that are not written like one (rename them in owcd review)"
    return summarise("common_names", headline, sorted(common))
