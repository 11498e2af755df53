"""Tell from the folders at which site each photo was taken."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import pairwise

from owcd.fileio.cells import name_key
from owcd.photos.capture import moment_of
from owcd.photos.class_folders import LABELLED_FOLDERS, UNLABELLED_FOLDERS
from owcd.photos.scan import VIDEO_SUFFIXES

_MONTH = (
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?"
)
_DAY = (
    r"20\d\d[-_. ]?[01]\d([-_. ]?[0-3]\d)?|[0-3]?\d[-_.][0-3]?\d[-_.](20)?\d\d"
    rf"|(\d\d?[-_ ]?)?{_MONTH}([-_ ]?\d\d\d?\d?)?|20\d\d[-_ ]?{_MONTH}"
)
_VISIT = re.compile(
    rf"({_DAY})([-_ ]+(to[-_ ]+)?({_DAY}))?"
    rf"|(visit|check|service|round|session|season|week|download|retrieval)[-_ ]*(\d+|[a-z]|{_DAY})"
)
_CAMERA_FOLDER = re.compile(r"[1-9]\d\d([A-Z_][A-Z\d_]{4})")  # as the DCF standard has them

Parts = tuple[str, ...]
Span = tuple[float, float]


def sites_of_folders(
    spans: Mapping[str, Span | None], classes: Collection[str] = (), level: int | None = None
) -> dict[str, str]:
    """Return each folder's site, given the first and the last time of its photos.

    A site is the way to a folder, less what cameras, visits and sorting have added. With a
    ``level``, it ends at that folder from the top.
    """
    paths = {folder: tuple(filter(None, folder.split("/"))) for folder in spans}
    if level is not None:
        sites = {
            folder: (
                *(part for part in parts[:level][:-1] if not _is_visit(part, spans[folder])),
                *parts[:level][-1:],
            )
            for folder, parts in paths.items()
        }
        return {folder: "/".join(parts) or "." for folder, parts in sites.items()}
    sorting = {*map(name_key, classes), *LABELLED_FOLDERS, *UNLABELLED_FOLDERS}
    paths = {
        folder: tuple(
            part
            for part in parts
            if name_key(part).strip("_") not in sorting and not is_video(part)
        )
        for folder, parts in paths.items()
    }
    cards = _without_camera_folders(paths)
    sites = {
        folder: tuple(part for part in parts if not _is_visit(part, spans[folder]))
        for folder, parts in cards.items()
    }
    # With no site above them, folders that were filled at the same time are several cameras'.
    loose = {folder: paths[folder][:1] for folder, parts in sites.items() if not parts}
    if _overlap(_spans_of(loose, spans).values()):
        sites |= loose
    if _ends_in_visits(sites, spans, are_cards=all(cards[each] != paths[each] for each in paths)):
        deepest = max(map(len, sites.values()))
        sites = {folder: parts[: deepest - 1] for folder, parts in sites.items()}
    return {folder: "/".join(parts) or "." for folder, parts in sites.items()}


@cache
def site_key(name: str) -> str:
    """Return what two spellings of one site share. A spreadsheet turns the site 01 into 1."""
    key = name_key(unicodedata.normalize("NFKC", name)).rstrip(".")
    return key.lstrip("0") or "0" if key.isdecimal() else key


def is_video(name: str) -> bool:
    """Tell whether a folder is named after the video whose frames it holds."""
    return f".{re.split('[._]', name)[-1].lower()}" in VIDEO_SUFFIXES and not name.isalpha()


def _without_camera_folders(paths: Mapping[str, Parts]) -> dict[str, Parts]:
    """Cameras count their folders from 100, which tells 101RECNX from the site 101NORTH."""
    names = {part for parts in paths.values() for part in parts}

    def is_cameras(part: str, above: str) -> bool:
        found = _CAMERA_FOLDER.match(part)
        is_counted = found is not None and f"100{found[1]}" in names
        return (
            part.upper() == "DCIM"
            or (above.upper() == "DCIM" and part[:3].isdecimal())
            or is_counted
        )

    return {
        folder: tuple(part for above, part in pairwise(("", *parts)) if not is_cameras(part, above))
        for folder, parts in paths.items()
    }


def _is_visit(name: str, span: Span | None) -> bool:
    if re.fullmatch(r"20\d\d", name):  # which may be a station's number
        return span is None or abs(moment_of(span[0]).year - int(name)) <= 1
    return bool(_VISIT.fullmatch(name_key(name)))


def _ends_in_visits(
    sites: Mapping[str, Parts], spans: Mapping[str, Span | None], are_cards: bool
) -> bool:
    """Tell whether the innermost folders, whatever their names, follow each other in time."""
    deepest = max(map(len, sites.values()), default=0)
    inner = _spans_of({at: parts for at, parts in sites.items() if len(parts) == deepest}, spans)
    siblings = defaultdict(list)
    for parts, span in inner.items():
        siblings[parts[:-1]].append(span)
    if not 1 < len(siblings) < len(inner) or any(map(_overlap, siblings.values())):
        return False
    return are_cards or max(Counter(parts[-1] for parts in inner).values()) > 1


def _spans_of(sites: Mapping[str, Parts], spans: Mapping[str, Span | None]) -> dict[Parts, Span]:
    ends = defaultdict[Parts, list[float]](list)
    for folder, parts in sites.items():
        ends[parts] += spans[folder] or ()
    return {parts: (min(own), max(own)) for parts, own in ends.items() if own}


def _overlap(spans: Iterable[Span]) -> bool:
    return any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans)))
