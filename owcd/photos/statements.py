"""Put together what all sheets and annotators say that each photo shows."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from owcd.fileio.problems import Problem, summarise
from owcd.photos.class_names import EMPTY, kind_of_word, split_lists, unify_names
from owcd.photos.regions import file_of

#: The classes that a person saw in a photo, each with its individuals, or 0 if he gave no count.
Sightings = dict[str, int]
CANNOT_TELL = ""  # in the place of a class


class Statement(NamedTuple):
    path: str  # of a photo, or of a box in one
    name: str
    individuals: int = 0
    annotator: str = ""
    source: Hashable = None  # the sheet


def in_one_spelling(
    typed: Sequence[Statement], keep_case: bool
) -> tuple[list[Statement], list[Problem]]:
    """Make a statement of each name in a cell that lists several, and unify the names."""
    lists = split_lists({each.name for each in typed})
    single = []
    for each in typed:
        parts = [each._replace(name=name, individuals=0) for name in lists.get(each.name, ())]
        single += parts or [each]
    names, problems = unify_names((each.name for each in single), keep_case)
    return [each._replace(name=names[each.name]) for each in single], problems


def sightings_by_file(statements: Iterable[Statement]) -> dict[str, Sightings]:
    """Two names from one annotator are two animals. From two who differ, they are neither."""
    accounts: dict[str, dict[Hashable, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for each in statements:
        file = file_of(each.path)
        account = accounts[file][each.source, each.annotator]
        account[each.name] += each.individuals or int(each.path != file)
    agreed = {}
    for file, own in accounts.items():
        names = sorted(set().union(*own.values()))
        is_possible = len(names) == 1 or EMPTY not in map(kind_of_word, names)
        if is_possible and any(len(account) == len(names) for account in own.values()):
            agreed[file] = {name: max(each[name] for each in own.values()) for name in names}
    return agreed


def one_label_each(
    statements: Iterable[Statement], sightings: Mapping[str, Sightings]
) -> tuple[dict[str, str], list[Problem]]:
    """Return the labels that the model can learn from."""
    names: dict[str, set[str]] = defaultdict(set)
    for each in statements:
        names[each.path].add(each.name)
    labels, together, torn = {}, [], []
    for path, own in sorted(names.items()):
        if len(own) == 1:
            labels[path] = min(own)
        elif path in sightings:
            together.append(f"{path} ({' and '.join(sorted(own))})")
        else:
            torn.append(f"{path} ({' or '.join(sorted(own))})")
    headline = "Photos with several classes, which count for each but do not teach the model"
    return labels, [
        *summarise("conflicting_rows", "Photos whose labels disagree, left unlabelled", torn),
        *summarise("conflicting_rows", headline, together),
    ]
