"""The one rule by which sub-folders give labels."""

import re
from collections import defaultdict
from collections.abc import Sequence

from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import name_key, tidy
from owcd.fileio.problems import Problem, summarise
from owcd.photos.photo_index import split_path

UNLABELLED_FOLDERS = ("unlabelled", "unlabeled", "unsorted", "unclassified", "unknown")
_LABELLED_FOLDERS = ("labelled", "labeled", "sorted", "classified", "known")
_SPLIT = re.compile(
    r"(train|training|val|valid|validation|dev|eval|test|testing|holdout)"
    r"[-_ ]?(set|data|images|\d+)?"
)


def read_class_folders(
    found: Sequence[str], unlabelled: str | None
) -> tuple[list[tuple[str, str]], str | None]:
    """Return (path, class) for the photos in class folders, and the unlabelled folder's name.

    Sub-folders alone are no labels, for they may be sites or dates. One of them must have a usual
    name for unlabelled photos or be named in ``unlabelled``, where "." stands for the loose photos.
    """
    folders = sorted({path.split("/")[0] for path in found if "/" in path})
    named = [each for each in folders if split_path(each) == split_path(unlabelled or "")[-1:]]
    pool = named + [each for each in folders if name_key(each).strip("_") in UNLABELLED_FOLDERS]
    if unlabelled and unlabelled != "." and not named:
        hint = suggest(unlabelled, folders)
        raise OwcdError(f"--unlabelled: no sub-folder '{unlabelled}' holds photos. {hint}")
    if not pool and not unlabelled:
        return [], None
    below = {path: _unwrapped(path.split("/")[:-1]) for path in found}
    below = {path: parts for path, parts in below.items() if parts and parts[0] not in pool}
    splits = _splits(list(below.values()))
    pairs = []
    for path, parts in below.items():
        if parts[0] in splits:
            parts = _unwrapped(parts[1:])
            if parts and name_key(parts[0]).strip("_") in UNLABELLED_FOLDERS[:-1]:
                continue
        if parts and tidy(parts[0]):
            pairs.append((path, parts[0]))
    return pairs, (unlabelled or pool[0]) if pairs else None


def describe_nesting(pairs: Sequence[tuple[str, str]]) -> list[Problem]:
    """Warn of classes like 2025/fox and 2026/fox, whose sub-folders may be the real ones."""
    holders: dict[str, set[str]] = defaultdict(set)
    for path, name in pairs:
        parts = path.split("/")[:-1]
        holders[name_key("".join(parts[parts.index(name) + 1 :][:1]))].add(name)
    if "" in holders:  # some photos lie in their class's folder itself
        return []
    shared = [name for name, classes in holders.items() if len(classes) > 1]
    return summarise(
        "nested_classes",
        "Sub-folders that recur inside the class folders (if they are the classes, move them up)",
        sorted(name for name in shared if not _SPLIT.fullmatch(name)),
    )


def _unwrapped(parts: list[str]) -> list[str]:
    """labelled/fox/ beside unlabelled/ is the class fox."""
    return parts[1:] if parts and name_key(parts[0]) in _LABELLED_FOLDERS else parts


def _splits(paths: Sequence[list[str]]) -> set[str]:
    """Return the folders such as train and val. A lone "train" beside "bus" is a class."""
    folders = {parts[0] for parts in paths}
    splits = {name for name in folders if _SPLIT.fullmatch(name_key(name))}
    has_classes = any(len(parts) > 1 for parts in paths if parts[0] in splits)
    return splits if len(splits) > 1 or (has_classes and splits == folders) else set()
