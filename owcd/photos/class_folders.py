"""The one rule by which sub-folders give labels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import name_key, tidy
from owcd.photos.photo_index import split_path

UNLABELLED_FOLDERS = ("unlabelled", "unlabeled", "unsorted", "unclassified", "unknown")
LABELLED_FOLDERS = ("labelled", "labeled", "sorted", "classified", "known")
_SPLIT = re.compile(
    r"(train|training|val|valid|validation|dev|eval|test|testing|holdout)"
    r"[-_ ]?(set|data|images|\d+)?"
)
# A date, or a place with a number or a letter: 2025, 2025-06, June 2025, site 3, cam_A, 100RECNX.
_OCCASION = re.compile(
    r"([a-z]+[-_ ]?)?(19|20)\d\d([-_. ]?\d\d?){0,2}|day|night|dcim|1\d\d[a-z_]{5}"
    r"|(site|station|camera|cam|trap|plot|card|batch|visit|season|week|day)[-_ ]?([a-z]|[a-z]?\d+)"
)


def read_class_folders(
    found: Sequence[str], unlabelled: str | None, level: int | None = None
) -> tuple[list[tuple[str, str]], str | None]:
    """Return (path, class) for the photos in class folders, and the unlabelled folder's name.

    Sub-folders alone are no labels, for they may be sites or dates. One of them must have a usual
    name for unlabelled photos or be named in ``unlabelled``, where "." stands for the loose photos.
    The ``level`` is 1 if the outer folders are the classes, and 2 if those inside them are.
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
    for path, parts in below.items():
        if parts[0] in splits:
            below[path] = _unwrapped(parts[1:])
    below = {path: parts for path, parts in below.items() if parts}
    at = (level or _class_level(below.values())) - 1
    pairs = [
        (path, parts[at])
        for path, parts in below.items()
        if tidy("".join(parts[at : at + 1]))
        and name_key(parts[at]).strip("_") not in UNLABELLED_FOLDERS
    ]
    return pairs, (unlabelled or pool[0]) if pairs else None


def _class_level(paths: Collection[list[str]]) -> int:
    """Tell 2025/fox from fox/2025. Where the names do not say which is the class, stop."""
    if not paths or any(len(parts) < 2 for parts in paths):
        return 1
    outer, inner = ({name_key(parts[level]) for parts in paths} for level in (0, 1))
    if all(map(_OCCASION.fullmatch, inner)) or all(map(_SPLIT.fullmatch, inner)):
        return 1
    if all(map(_OCCASION.fullmatch, outer)):
        return 2
    holders = Counter(inside for _, inside in {(parts[0], name_key(parts[1])) for parts in paths})
    if recurring := sorted(name for name, count in holders.items() if count > 1):
        raise OwcdError(
            f"Both the outer folders, such as '{min(outer)}', and the inner ones, such as "
            f"'{recurring[0]}', could be the classes. Say which with --class-level 1 for the outer "
            "ones, or --class-level 2."
        )
    return 1


def _unwrapped(parts: list[str]) -> list[str]:
    """labelled/fox/ beside unlabelled/ is the class fox."""
    return parts[1:] if parts and name_key(parts[0]) in LABELLED_FOLDERS else parts


def _splits(paths: Sequence[list[str]]) -> set[str]:
    """Return the folders such as train and val. A lone "train" beside "bus" is a class."""
    folders = {parts[0] for parts in paths}
    splits = {name for name in folders if _SPLIT.fullmatch(name_key(name))}
    has_classes = any(len(parts) > 1 for parts in paths if parts[0] in splits)
    return splits if len(splits) > 1 or (has_classes and splits == folders) else set()
