"""Spot class names that are probably one class spelt in two ways."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from owcd.fileio.cells import name_key, tidy
from owcd.fileio.problems import Problem, summarise

_MOST_NAMES_COMPARED = 1000
#: What programs write into a cell that has no value, and people where they cannot tell.
NO_LABEL_WORDS = (
    *("NA", "N/A", "<NA>", "nan", "NULL", "None", "-1", "-", "?"),
    *("unknown", "unlabelled", "unlabeled", "unidentified", "unsure", "todo", "tbd"),
)
EMPTY, PERSON, VEHICLE = "empty", "person", "vehicle"
_KIND_OF = {
    **dict.fromkeys(("empty", "blank", "nothing", "none", "no animal", "no animals"), EMPTY),
    **dict.fromkeys(("false trigger", "false detection", "misfire", "background"), EMPTY),
    **dict.fromkeys(("leer", "vide", "vacío", "vacía", "vazio", "leeg"), EMPTY),
    **dict.fromkeys(("person", "people", "human", "humans", "homo sapiens"), PERSON),
    **dict.fromkeys(("vehicle", "car", "truck", "bus", "motorcycle"), VEHICLE),
}
_BETWEEN_NAMES = re.compile(r"\s*[,;|+&/\n]\s*(?:and )?| and ")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_FORMULA = re.compile(r"=\s*([A-Z][A-Z.\d]*\(.*\)|\$?[A-Z]{1,3}\$?\d+\b.*)", re.IGNORECASE)


def stands_for_none(label: str, words: Iterable[str] | None = None) -> bool:
    """Tell whether a label is one of ``words``, in whatever case. -1.0 is -1, and ??? is ?."""

    def key(text: str) -> str:
        return re.sub(r"([-?])\1+", r"\1", name_key(_whole(text)))

    return key(label) in map(key, NO_LABEL_WORDS if words is None else words)


def says_cannot_tell(label: str) -> bool:
    """Tell the words of someone who has looked from those for a photo that is yet to be seen."""
    return stands_for_none(label, ("unknown", "unidentified", "unsure", "?"))


def kind_of_word(label: str) -> str:
    """Return `EMPTY`, `PERSON` or `VEHICLE` for a word that means that, and else ""."""
    return _KIND_OF.get(name_key(label.replace("_", " ")), "")


def split_lists(labels: Collection[str]) -> dict[str, list[str]]:
    """Return the parts of each label that only lists others of ``labels``."""
    known = set(map(name_key, labels))

    @cache
    def parts_of(label: str) -> list[str]:
        for found in _BETWEEN_NAMES.finditer(label):
            first, rest = label[: found.start()], label[found.end() :]
            if name_key(first) not in known:
                continue
            if others := parts_of(rest) or ([rest] if name_key(rest) in known else []):
                return [*(parts_of(first) or [first]), *others]
        return []

    lists = (label for label in labels if not re.fullmatch(r"[\d,. ]+", label) and len(label) < 200)
    return {label: parts for label in lists if (parts := parts_of(label))}


def unify_names(typed: Iterable[str], keep_case: bool) -> tuple[dict[str, str], list[Problem]]:
    """Map each typed label to its class: the commonest spelling, if case or spacing varies."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    typed = Counter(typed)
    plain = _without_decimals(typed)
    for label, count in typed.items():
        spellings[tidy(plain[label]) if keep_case else name_key(plain[label])][plain[label]] += (
            count
        )
    names, joined = {}, []
    for counts in spellings.values():
        name = Counter(map(tidy, counts.elements())).most_common(1)[0][0]
        names.update(dict.fromkeys(counts, name))
        distinct = dict.fromkeys(unicodedata.normalize("NFC", label) for label in counts)
        if len(distinct) > 1:
            joined.append(f"{', '.join(map(_quote, distinct))} are read as {_quote(name)}")
    classes = sorted(set(names.values()))
    return {label: names[plain[label]] for label in typed}, [
        *summarise("joined_names", "Names that differ only in case or spaces", joined),
        *summarise("similar_names", "Similar names, kept as separate classes", _similar(classes)),
        *summarise(
            "formula_labels",
            "Labels that count as a class, though they look like formulas that were never computed",
            [_quote(name) for name in classes if _FORMULA.fullmatch(name)],
        ),
    ]


def _whole(label: str) -> str:
    found = _WHOLE_NUMBER.fullmatch(label.strip())
    return found[1] if found else label


def _without_decimals(typed: Collection[str]) -> dict[str, str]:
    """pandas writes 3 as 3.0 in a column with gaps. But beside 3.1, 3.0 is a name of its own."""
    texts = {label.strip() for label in typed}
    has_fractions = any(map(_FRACTION.fullmatch, texts))
    return {
        label: _whole(label) if not has_fractions or _whole(label) in texts else label
        for label in typed
    }


def _quote(name: str) -> str:
    return f'"{name}"'


def _skeleton(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def _similar(classes: list[str]) -> list[str]:
    skeletons = {name: _skeleton(name) for name in classes[:_MOST_NAMES_COMPARED]}
    pairs = []
    for at, (name, ours) in enumerate(skeletons.items()):
        matcher = difflib.SequenceMatcher(b=ours)
        for other, theirs in list(skeletons.items())[at + 1 :]:
            # "type 11" and "type 12" are meant to differ.
            if not ours or re.findall(r"\d+", ours) != re.findall(r"\d+", theirs):
                continue
            matcher.set_seq1(theirs)
            plural = theirs in (ours + "s", ours + "es") or ours in (theirs + "s", theirs + "es")
            if plural or (matcher.quick_ratio() > 0.82 and matcher.ratio() > 0.82):
                pairs.append(f"{_quote(name)} and {_quote(other)}")
    return pairs
