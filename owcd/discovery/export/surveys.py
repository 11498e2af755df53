"""A camera-trap survey: at which site each photo counts, and when each site was watched."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property
from posixpath import basename, dirname

from owcd.discovery.events import Event, find_events, shows_something
from owcd.discovery.export import ExportOptions
from owcd.discovery.export.outputs import find_occasions, gap_of
from owcd.discovery.export.results import Results
from owcd.discovery.table import Row
from owcd.errors import OwcdError, suggest
from owcd.fileio.problems import Problem, count_of, summarise
from owcd.photos.capture import clock_text, moment_of
from owcd.photos.deployments import Deployment, Period, read_deployments
from owcd.photos.occasions import Occasion
from owcd.photos.sites import site_key

_DAY = timedelta(days=1)


class Survey:
    """Every table of events, rates or detections is made from this, so that all of them agree."""

    def __init__(self, results: Results, options: ExportOptions) -> None:
        self._results, self._options = results, options
        self._found, self.gap = find_occasions(results, options), gap_of(results, options)
        sheet = options.deployments
        self.deployments = read_deployments(sheet, results.encoding) if sheet else []
        self.is_timed = bool(sheet) or self._found.are_timed

    @cached_property
    def occasions(self) -> dict[str, Occasion]:
        """By file. A sheet of deployments has the last word on the sites."""
        if not self.deployments:
            return self._found.by_file
        site_of = cache(self._listed_site)
        return {
            file: each._replace(site=site_of(each.site, dirname(file)))
            for file, each in self._found.by_file.items()
        }

    @cached_property
    def left_out(self) -> set[str]:
        """The files from when no camera ran at their site, as while it was carried there."""
        periods = defaultdict[str, list[Period]](list)
        for each in self.deployments:
            periods[self._site_named[site_key(each.site)]] += each.possible_periods()
        return {
            file
            for file, (seconds, site, *_) in (self.occasions.items() if periods else ())
            if seconds is not None
            and not any(start <= moment_of(seconds) <= end for start, end in periods[site])
        }

    @cached_property
    def rows(self) -> list[Row]:
        return [row for row in self._results.rows if row.label and row.file not in self.left_out]

    def events(
        self, parts: Mapping[str, Hashable] | None = None, rows: Sequence[Row] | None = None
    ) -> list[Event]:
        """By default, of the survey's own rows."""
        rows = self.rows if rows is None else rows
        return find_events(rows, self.occasions, self._results.table, self.gap, parts)

    @cached_property
    def detections(self) -> list[Event]:
        return list(filter(shows_something, self.events()))

    @cached_property
    def nights(self) -> dict[str, dict[date, float]]:
        """For each site, the days on which a camera ran, and for which share of each."""
        periods = defaultdict[str, list[Period]](list)
        for each in self.deployments:
            periods[self._site_named[site_key(each.site)]] += each.periods()
        if not self.deployments:
            times = defaultdict[str, list[float]](list)
            for seconds, site, *_ in self.occasions.values():
                times[site] += [] if seconds is None else [seconds]
            for site, own in times.items():
                periods[site] = [(moment_of(min(own)), moment_of(max(own) + 1))] if own else []
        return {site: _by_day(own) for site, own in sorted(periods.items())}

    @property
    def problems(self) -> list[Problem]:
        cases = [f"{at} ({clock_text(self.occasions[at].time)})" for at in sorted(self.left_out)]
        headline = "Photos left out, as no camera ran at their site then (is its clock right?)"
        return [*self._found.problems, *summarise("outside_deployment", headline, cases)]

    def describe(self, events: Sequence[Event]) -> str:
        pause = "1 minute" if self.gap == 1 else f"{self.gap:g} minutes"
        rule = f"one burst, or one site with pauses of under {pause}" if self.gap else "one burst"
        files = {row.file for event in events for row in event.rows}
        sites = "" if self.deployments else self._found.describe_sites()
        return (
            f"{count_of(len(files), 'photo')} in {count_of(len(events), 'event')}. An event is a "
            f"class's photos from {rule}. {sites}"
        ).rstrip()

    def describe_nights(self) -> str:
        total = sum(sum(own.values()) for own in self.nights.values())
        effort = f"{total:,.1f} trap-nights at {count_of(len(self.nights), 'site')}"
        if sheet := self._options.deployments:
            return f"{effort}, by {sheet.name}."
        return (
            f"{effort}, from each site's first photo to its last. The cameras ran longer than "
            "that: give their dates with --deployments."
        )

    @cached_property
    def _site_named(self) -> dict[str, str]:
        """A site's own name outranks the same word as the id of another's deployment."""
        own = {site_key(each.site): each.site for each in reversed(self.deployments)}
        further = {
            site_key(name): own[site_key(each.site)]
            for each in self.deployments
            for name in each.names
        }
        return further | own

    def _listed_site(self, site: str, folder: str) -> str:
        """Find what the sheet calls a site, or else the one folder on the way that it names."""
        named, sheet = self._site_named, self._options.deployments
        is_chosen = (self._options.placing or self._results.catalogue.placing).site_level
        ways = ([site], [basename(site)] if is_chosen else [], folder.split("/"))
        for names in (*ways, named if site == "." and len({*named.values()}) == 1 else []):
            if (
                len(sites := {named[site_key(name)] for name in names if site_key(name) in named})
                == 1
            ):
                return sites.pop()
            if sites:
                raise OwcdError(
                    f"By {sheet}, the photos in {folder} could be at {' or '.join(sorted(sites))}. "
                    "Say with --site-level which folders are the sites."
                )
        raise OwcdError(
            f"{sheet} has no row for the site '{site or '.'}' of the photos in {folder or '.'}. "
            f"{suggest(basename(site), sorted({*named.values()}))}"
        )


def at_site(deployments: Iterable[Deployment], site: str) -> list[Deployment]:
    return [each for each in deployments if site_key(each.site) == site_key(site)]


def _by_day(periods: Iterable[Period]) -> dict[date, float]:
    """Two cameras that watch one site at the same time add no nights."""
    nights, reached = defaultdict[date, float](float), datetime.min
    for start, end in sorted(periods):
        reached = max(reached, start)
        while reached < end:
            stop = min(end, datetime.combine(reached, time()) + _DAY)
            nights[reached.date()] += (stop - reached) / _DAY
            reached = stop
    return dict(nights)
