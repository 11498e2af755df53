"""When and where each photo was taken, from all that its camera, its folder and the sheets say."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from posixpath import basename, dirname
from typing import NamedTuple

from owcd.errors import OwcdError, suggest
from owcd.fileio.problems import Problem, count_of, summarise
from owcd.photos.capture import clock_text, moment_of, seconds_of
from owcd.photos.clocks import find_reset, is_first_day, parse_shift
from owcd.photos.origins import Origins
from owcd.photos.sites import is_video, site_key, sites_of_folders

_FRAME_OF = re.compile(
    r"(.*[^\W_])[-_. ]*frame[-_ ]?\d+\.\w+|(.+\.(?:avi|mp4|mov))[-_.]\d+\.\w+", re.I
)
_YEAR = 365 * 86400


class Placing(NamedTuple):
    """What the user has said on sites and clocks."""

    site_level: int | None = None  # of the folders, from the top
    shifts: Mapping[str, str] = {}  # by site, folder or photo, as `parse_shift` takes them
    classes: Sequence[str] = ()  # those that are names of folders too, which are then no sites


class Occasion(NamedTuple):
    time: float | None  # as `capture_time` gives it; None too if the clock had lost its setting
    site: str
    sequence: str  # as a sheet gave it, or the video that the photo was cut from
    clock: float | None  # tells the pauses between photos, even where it does not tell the date


class Occasions:
    """Everything is by file. ``times`` has the camera's for each photo, or None."""

    def __init__(
        self, times: Mapping[str, float | None], origins: Origins, placing: Placing
    ) -> None:
        self._files, self._origins, self._placing = sorted(times), origins, placing
        # A sheet's time wins, since that is where a camera's wrong clock gets corrected.
        self._times = {file: time for file, time in times.items() if time is not None} | {
            file: seconds_of(datetime.fromisoformat(time))
            for file, time in origins.times.items()
            if file in times
        }
        self._reset = find_reset(self._times)

    @cached_property
    def by_file(self) -> dict[str, Occasion]:
        found = {}
        for file in self._files:
            time = clock = self._times.get(file)
            if time is not None and file in self._shifts:
                time = clock = time + self._shifts[file]
            elif time is not None and file in self._reset:
                # A clock without a battery starts its first day anew whenever the camera wakes.
                clock = None if is_first_day(moment_of(time)) else time
                time = None
            sequence = self._origins.sequences.get(file) or _video_of(file)
            found[file] = Occasion(time, self._sites[file], sequence, clock)
        return found

    @property
    def are_timed(self) -> bool:
        """Tell whether most photos have a time. Otherwise events and nights mean nothing."""
        return 2 * len(self._times) > len(self._files)

    @property
    def are_of_a_survey(self) -> bool:
        return self.are_timed or bool(self._listed_sites)

    @cached_property
    def folder_sites(self) -> dict[str, str]:
        """Each folder's site, whatever the sheets say."""
        times: dict[str, list[float]] = {dirname(file): [] for file in self._files}
        for file, time in self._times.items():
            times[dirname(file)] += [] if file in self._reset else [time]
        spans = {folder: (min(own), max(own)) if own else None for folder, own in times.items()}
        return sites_of_folders(spans, self._placing.classes, self._placing.site_level)

    @property
    def problems(self) -> list[Problem]:
        unset = sorted(self._reset - self._shifts.keys())
        headline = (
            "Photos without a date, since the camera's clock had lost its setting (give the true "
            'time of one with --shift-clock "PHOTO=2026-05-31 14:30")'
        )
        cases = [f"{file} ({clock_text(self._times[file])})" for file in unset]
        return summarise("reset_clock", headline, cases)

    def describe_sites(self) -> str:
        """Say what was taken for the sites. It is empty for photos that have no use for any."""
        sites, listed = count_of(len({*self._sites.values()} - {""}), "site"), self._listed_sites
        unlisted = [file for file, site in self._sites.items() if site and site not in listed]
        if not unlisted:
            return f"{sites}, from the sheet."
        if not self._times or (len(self.folder_sites) == 1 and not self._listed_sites):
            return ""
        file = max(unlisted, key=lambda file: file.count("/"))
        site, parts = self._sites[file], file.split("/")[:-1]
        level = parts.index(basename(site)) + 1 if basename(site) in parts else 0
        source = "the sheet and else " if self._listed_sites else ""
        return (
            f"{sites}, from {source}the folders of level {level}, such as '{site}'. "
            "--site-level N takes another level."
        )

    @cached_property
    def _listed_sites(self) -> set[str]:
        return set(self._spellings.values())

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """A sheet's "north" and "North" are one site, in the commoner spelling."""
        usual: dict[str, str] = {}
        counts = Counter(self._origins.sites.values()).most_common()
        return {site: usual.setdefault(site_key(site), site) for site, _ in counts}

    @cached_property
    def _sites(self) -> dict[str, str]:
        """A sheet may list the labelled photos alone. Their neighbours are at the same site."""
        own = {file: self.folder_sites[dirname(file)] for file in self._files}
        spelling, typed = self._spellings, self._origins.sites
        listed = {file: spelling[site] for file, site in typed.items() if file in own}
        for place in (dirname, own.__getitem__):
            named = defaultdict(set)
            for file, site in listed.items():
                named[place(file)].add(site)
            agreed = {at: min(sites) for at, sites in named.items() if len(sites) == 1}
            listed = {file: agreed[place(file)] for file in own if place(file) in agreed} | listed
        # Beside a sheet's sites, the top folder is no further one.
        return {file: "" if listed and site == "." else site for file, site in own.items()} | listed

    @cached_property
    def _shifts(self) -> dict[str, float]:
        """The seconds to add to each time."""
        shifts: dict[str, float] = {}
        for place, text in self._placing.shifts.items():
            seconds, is_time = parse_shift(text)
            if is_time and place in self._times:
                seconds -= self._times[place]
                is_reset = place in self._reset
                files = [
                    file
                    for file in self._at(self._sites[place] if is_reset else dirname(place))
                    if (file in self._reset) == is_reset
                ]
            else:
                files = [] if is_time else self._at(place)
                if seconds > _YEAR:  # which is not meant for the photos from before the reset
                    files = [file for file in files if file in self._reset] or files
            shifts |= dict.fromkeys(files, seconds)
        return shifts

    def _at(self, place: str) -> list[str]:
        """Return the photos of a site, or below a folder."""
        return [
            file
            for file in self._times
            if site_key(self._sites[file]) == site_key(place)
            or file.startswith(f"{place}/")
            or place in (file, dirname(file))
        ]

    def require_places(self, shifts: Mapping[str, str]) -> None:
        for place, text in shifts.items():
            if not text:
                continue
            if parse_shift(text)[1] and place not in self._times:
                raise OwcdError(
                    f"--shift-clock: a time goes with the path of a photo that has one, and "
                    f"'{place}' is none. For a site, give a shift such as +1h."
                )
            if not self._at(place):
                hint = suggest(place, sorted(set(self._sites.values())))
                raise OwcdError(f"--shift-clock: no photo with a time is at '{place}'. {hint}")


def _video_of(file: str) -> str:
    folder, name = dirname(file), basename(file)
    if is_video(basename(folder)):
        return folder
    found = _FRAME_OF.fullmatch(name)
    return f"{folder}/{found[1] or found[2]}" if found else ""
