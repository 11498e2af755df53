"""Find the photo that a cell of a sheet means."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from owcd.fileio.cells import name_key, tidy
from owcd.photos.scan import RAW_SUFFIXES

Parts = tuple[str, ...]
# Label Studio puts eight hexadecimal digits before an uploaded file's name. A date is not those.
_UPLOADED = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)(.+)")
# What may follow a specimen's number in the name of one of its photos: _2, -dorsal, b.
_SUFFIX = re.compile(r"[-_. ](?!\()|(?<=\d)[a-z]$")


class Match(NamedTuple):
    """The photos that fit a cell: none, one, or several if it is ambiguous."""

    photos: tuple[str, ...] = ()
    by_name_alone: bool = False  # the cell's folders are not the photo's


def split_path(cell: str) -> Parts:
    """Split a path from any system into parts in which case and accents' encoding do not count."""
    text = tidy(cell).strip('"')
    if text.lower().startswith(("http:", "https:")) and "?d=" not in text:
        text = text.partition("?")[0]  # a signature, or a size
    if text.lower().startswith(("file:", "http:", "https:")):
        text = unquote(text)
    parts = re.split(r"[\\/]+", name_key(text))
    return tuple(part.strip() for part in parts if part not in ("", ".", ".."))


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _numbers_in(name: str) -> list[str]:
    """Return the starts of a file's name that may be a specimen's number."""
    starts = (name[: found.start()] for found in _SUFFIX.finditer(_stem(name)))
    return [start for start in starts if re.search(r"\d", start) and len(start) > 2]


def _is_absolute(cell: str) -> bool:
    return bool(re.match(r'"?([\\/~]|[a-z]+:[\\/])', tidy(cell), re.IGNORECASE))


class PhotoIndex:
    """The photos below ``root``, as relative paths with forward slashes."""

    def __init__(self, root: str | Path, photos: Sequence[str]) -> None:
        self._folder, self._root = Path(root).resolve(), split_path(os.path.abspath(root))
        self._parts = {photo: split_path(photo) or (photo,) for photo in photos}
        self._folders = {folder for parts in self._parts.values() for folder in parts[:-1]}
        self._by_ending: dict[Parts, list[str]] = defaultdict(list)
        self._by_path: dict[Parts, list[str]] = defaultdict(list)
        self._names_of_stem: dict[str, set[str]] = defaultdict(set)
        for photo, parts in self._parts.items():
            self._by_path[parts].append(photo)
            self._names_of_stem[_stem(parts[-1])].add(parts[-1])
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(photo)
        names = {parts[-1] for parts in self._parts.values()}
        self._names_are_unique = len(names) == len(photos)

    def rate(self, cell: str) -> int:
        """Return 2 if the cell ends in a photo's name, 1 if that has more to it, else 0."""
        name = self._split(cell)[-1:]
        if not name or name in self._by_ending:
            return 2 * len(name)
        return int(name[0] in self._names_of_stem or name[0] in self._names_of_specimen)

    def path_of(self, file: Path) -> str:
        """Return a file's path from the root, or "" if it lies elsewhere."""
        file = file.parent.resolve() / file.name
        is_inside = file.is_relative_to(self._folder)
        path = file.relative_to(self._folder).as_posix() if is_inside else ""
        return path if path in self._parts else ""

    def views(self, cells: Sequence[str]) -> list[list[str]]:
        """Return all photos of each cell that is a specimen's number, if any adds a suffix.

        A photo goes to the longest number that fits it.
        """
        paths = [self._split(cell) for cell in cells]
        listed = {parts[-1] for parts in paths if parts}
        found = []
        for parts in paths:
            names = self._names_of_specimen.get(parts[-1], ()) if parts else ()
            further = [
                photo
                for name in sorted(names)
                if max(listed & {name, *_numbers_in(name), _stem(name)}, key=len) == parts[-1]
                for photo in self._fit((*parts[:-1], name))
            ]
            photos = [*self._candidates(parts), *further] if further else []
            # Where a name occurs twice, these are several cameras' photos.
            is_one = len({_stem(self._parts[photo][-1]) for photo in photos}) == len(photos)
            found.append(photos if is_one else [])
        return found

    @cached_property
    def _names_of_specimen(self) -> dict[str, set[str]]:
        names = defaultdict(set)
        for *_, name in self._parts.values():
            for number in _numbers_in(name):
                names[number].add(name)
        return dict(names)

    def has_ending(self, cell: str) -> bool:
        return split_path(cell) in self._by_ending

    def match(self, cells: Sequence[str]) -> list[Match]:
        """Match a column of paths as a whole: its other rows show how a doubtful one is meant."""
        paths = [self._split(cell) for cell in cells]
        found = [self._candidates(parts) for parts in paths]
        placed = [
            (parts, self._parts[photos[0]])
            for parts, photos in zip(paths, found, strict=True)
            if len(photos) == 1
        ]
        omits_folders = any(len(written) < len(real) for written, real in placed)
        gives_folders = any(min(len(written), len(real)) > 1 for written, real in placed)
        matches = []
        for cell, parts, photos in zip(cells, paths, found, strict=True):
            if len(photos) > 1 and not omits_folders and (gives_folders or len(parts) > 1):
                photos = self._by_path.get(parts, photos)  # it is a whole path, not an ending
            if len(photos) > 1:
                photos = self._same_case(cell, photos)
            if not photos and (_is_absolute(cell) or not gives_folders):
                matches.append(self._match_by_name(parts))
            else:
                matches.append(Match(tuple(photos)))
        return self._drop_contested(paths, matches)

    def _split(self, cell: str) -> Parts:
        """Take a file that was renamed on its upload by its old name. It has lost its folders."""
        parts = split_path(cell)
        if parts and parts[-1:] not in self._by_ending and parts[-1][-4:] in RAW_SUFFIXES:
            return (*parts[:-1], _stem(parts[-1]))  # its JPEG stands for it
        if (
            parts
            and parts[-1:] not in self._by_ending
            and (found := _UPLOADED.fullmatch(parts[-1]))
        ):
            if (found[1],) in self._by_ending:
                return (found[1],)
            if len(names := self._names_as_uploaded.get(found[1], ())) == 1:
                return tuple(names)
        return parts

    @cached_property
    def _names_as_uploaded(self) -> dict[str, set[str]]:
        names = defaultdict(set)
        for *_, name in self._parts.values():
            names[re.sub(r"[^-\w.]", "", name.replace(" ", "_"))].add(name)
        return names

    def _candidates(self, parts: Parts) -> list[str]:
        if not parts:
            return []
        names = [parts[-1]] if parts[-1:] in self._by_ending else self._names_of_stem.get(parts[-1])
        return [photo for name in sorted(names or ()) for photo in self._fit((*parts[:-1], name))]

    def _fit(self, parts: Parts) -> list[str]:
        """Return the photos whose path ends with ``parts``, or else with which ``parts`` ends."""
        if parts in self._by_ending:
            return self._by_ending[parts]
        starts = [start for start in range(1, len(parts)) if parts[start:] in self._by_path]
        for start in starts:
            # "site2/a.jpg" is not the loose "a.jpg" if there is a folder "site2" here.
            above = parts[start - 1]
            if start < len(parts) - 1 or above not in self._folders or above in self._root[-1:]:
                return self._by_path[parts[start:]]
        return []

    def _same_case(self, cell: str, photos: list[str]) -> list[str]:
        """Settle between files whose paths differ in case alone."""
        if len({self._parts[photo] for photo in photos}) > 1:
            return photos
        written = "/" + tidy(cell).replace("\\", "/")
        exact = [
            photo
            for photo in photos
            if written.endswith("/" + tidy(photo)) or ("/" + tidy(photo)).endswith(written)
        ]
        return exact or photos

    def _match_by_name(self, parts: Parts) -> Match:
        photos = tuple(self._by_ending.get(parts[-1:], ()))
        # Cameras repeat their numbers, so a name alone is trusted only where none repeats.
        if len(photos) == 1 and self._names_are_unique:
            return Match(photos, by_name_alone=True)
        return Match(photos if len(photos) > 1 else ())

    def _drop_contested(self, paths: list[Parts], matches: list[Match]) -> list[Match]:
        """Where "a/1.jpg" and "b/1.jpg" lead to one photo, keep only a path that is truly its."""
        folders: dict[tuple[str, ...], set[Parts]] = defaultdict(set)
        for parts, match in zip(paths, matches, strict=True):
            if len(match.photos) == 1 and len(parts) > 1:
                folders[match.photos].add(parts[-2:-1])
        kept = []
        for parts, match in zip(paths, matches, strict=True):
            if len(parts) > 1 and len(folders.get(match.photos, ())) > 1:
                real = (*self._root, *self._parts[match.photos[0]])
                match = match if real[-2:-1] == parts[-2:-1] else Match()
            kept.append(match)
        return kept
