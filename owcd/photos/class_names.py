"""Spot class names that are probably one class spelt in two ways."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from owcd.fileio.problems import Problem, summarise
from owcd.fileio.sheets import name_key, tidy

_MOST_NAMES_COMPARED = 1000
_PLACEHOLDERS = {"", "unknown", "unlabelled", "unlabeled", "unidentified", "unsure", "todo", "tbd"}


def unify_names(typed: Iterable[str], keep_case: bool) -> tuple[dict[str, str], list[Problem]]:
    """Map each typed label to its class: the commonest spelling, if case or spacing varies."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label in typed:
        spellings[tidy(label) if keep_case else name_key(label)][label] += 1
    names, joined = {}, []
    for counts in spellings.values():
        name = Counter(map(tidy, counts.elements())).most_common(1)[0][0]
        names.update(dict.fromkeys(counts, name))
        distinct = dict.fromkeys(unicodedata.normalize("NFC", label) for label in counts)
        if len(distinct) > 1:
            joined.append(f"{', '.join(map(_quote, distinct))} are read as {_quote(name)}")
    classes = sorted(set(names.values()))
    vague = [_quote(name) for name in classes if name_key(name).strip("?-") in _PLACEHOLDERS]
    return names, [
        *summarise("joined_names", "Names that differ only in case or spaces", joined),
        *summarise("similar_names", "Similar names, kept as separate classes", _similar(classes)),
        *summarise(
            "placeholder_names",
            "Labels that count as a class (leave the cell empty if the photo has no label)",
            vague,
        ),
    ]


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
