"""Join the photos of one visit into one independent event."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from posixpath import dirname

from scipy.cluster.hierarchy import DisjointSet

from owcd.discovery.export.results import Results
from owcd.discovery.table import Row


def first_of_events(
    results: Results, items: Sequence[Row], kinds: Sequence[Hashable], gap_seconds: float
) -> set[str]:
    """Return the path that begins each event.

    Items of one kind are of one event if they share a photo, a burst or a sequence, or follow each
    other at one site within ``gap_seconds``. Where no sheet gives a site, the folder is the site.
    """
    table, row_of = results.table, results.catalogue.row_of
    occasions = [results.occasions[item.file] for item in items]
    events = DisjointSet(range(len(items)))
    first: dict[Hashable, int] = {}
    timed = defaultdict(list)
    for at, (item, kind, occasion) in enumerate(zip(items, kinds, occasions, strict=True)):
        place = occasion.site or dirname(item.file)
        ties: list[Hashable] = [("photo", item.file)]
        if occasion.sequence:
            ties.append(("sequence", occasion.sequence))
        # A camera's night shots can look alike on different nights, so the clock outranks that.
        is_timed = gap_seconds and occasion.time is not None
        if table and item.path in row_of and not is_timed:
            ties.append(("burst", int(table.bursts[row_of[item.path]])))
        for tie in ties:
            events.merge(at, first.setdefault((kind, tie), at))
        if gap_seconds and occasion.time is not None:
            timed[kind, place].append((occasion.time, at))
    for listed in timed.values():
        for (earlier, before), (later, after) in pairwise(sorted(listed)):
            if later - earlier <= gap_seconds:
                events.merge(before, after)

    def order(at: int) -> tuple[bool, float, int]:
        return occasions[at].time is None, occasions[at].time or 0, at

    return {items[min(event, key=order)].path for event in events.subsets()}
