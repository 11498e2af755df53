"""Join the photos of one visit into one independent event."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from owcd.discovery.export import USUAL_GAP_MINUTES
from owcd.discovery.sightings import stated_individuals, with_sightings
from owcd.discovery.table import Row, Table
from owcd.photos.class_names import EMPTY, kind_of_word
from owcd.photos.label_formats import ecotaxa
from owcd.photos.occasions import Occasion


class Event(NamedTuple):
    label: str
    site: str
    start: float | None
    end: float | None
    rows: list[Row]  # the earliest first
    individuals: int  # the most that one photo shows

    @property
    def name(self) -> str:
        return self.rows[0].file

    @property
    def id(self) -> str:
        """Unlike a number, this stays when other events come and go."""
        return f"{self.label}: {self.name}"


def shows_something(event: Event) -> bool:
    return kind_of_word(event.label) != EMPTY


def events_of(table: Table) -> list[Event]:
    """Return the events that an export without options lists."""
    occasions = table.catalogue.occasions.by_file
    events = find_events(with_sightings(table), occasions, table, usual_gap(table))
    return list(filter(shows_something, events))


def usual_gap(table: Table | None) -> float:
    """All of an EcoTaxa sample has one time, and would be one event."""
    sheets = table.catalogue.sheets if table else ()
    return 0 if any(sheet.format == ecotaxa.FORMAT for sheet in sheets) else USUAL_GAP_MINUTES


def find_events(
    rows: Sequence[Row],
    occasions: Mapping[str, Occasion],
    table: Table | None,
    gap_minutes: float,
    parts: Mapping[str, Hashable] | None = None,
) -> list[Event]:
    """Return the events of the ``rows`` that have a label. None joins files of several ``parts``.

    Rows with one label are of one event if they share a photo, a burst or a sequence, or follow
    each other at one site after less than the gap.
    """
    rows = [row for row in rows if row.label]
    files, row_of = [row.file for row in rows], table.catalogue.row_of if table else {}
    joined = DisjointSet(range(len(rows)))
    first: dict[Hashable, int] = {}
    timed = defaultdict(list)
    for at, (row, file) in enumerate(zip(rows, files, strict=True)):
        _, site, sequence, clock = occasions[file]
        kind = row.label, parts and parts[file]
        ties: list[Hashable] = [("photo", file)]
        if sequence:
            ties.append(("sequence", site, sequence))
        if gap_minutes and clock is not None:
            timed[kind, site].append((clock, at))
        # A camera's night shots can look alike on different nights, so the clock outranks that.
        elif table and row.path in row_of:
            ties.append(("burst", site, int(table.bursts[row_of[row.path]])))
        for tie in ties:
            joined.merge(at, first.setdefault((kind, tie), at))
    for listed in timed.values():
        for (earlier, before), (later, after) in pairwise(sorted(listed)):
            if later - earlier < 60 * gap_minutes:
                joined.merge(before, after)

    def order(at: int) -> tuple[bool, float, int]:
        time = occasions[files[at]].time
        return time is None, time or 0, at

    stated, events = stated_individuals(table) if table else {}, []
    for members in (sorted(subset, key=order) for subset in joined.subsets()):
        label, boxes = rows[members[0]].label, Counter(files[at] for at in members)
        times = [time for file in boxes if (time := occasions[file].time) is not None]
        events.append(
            Event(
                label=label,
                site=occasions[files[members[0]]].site,
                start=min(times, default=None),
                end=max(times, default=None),
                rows=[rows[at] for at in members],
                individuals=max(stated.get((file, label), count) for file, count in boxes.items()),
            )
        )
    return sorted(events, key=lambda each: (each.site, each.start or 0, each.label, each.name))
