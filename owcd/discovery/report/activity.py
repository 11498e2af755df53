"""At which hours of the day each class was seen."""

from collections import defaultdict

from owcd.discovery.events import events_of
from owcd.discovery.table import Table
from owcd.photos.capture import moment_of


def daily_activity(table: Table) -> list[tuple[str, list[int]]]:
    """Return each label, the commonest first, and how many of its events began in each hour."""
    hours = defaultdict[str, list[int]](lambda: [0] * 24)
    for event in events_of(table) if table.catalogue.occasions.are_timed else ():
        if event.start is not None:
            hours[event.label][moment_of(event.start).hour] += 1
    return sorted(hours.items(), key=lambda pair: (-sum(pair[1]), pair[0]))
