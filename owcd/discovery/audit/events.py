"""Estimate how many independent events each class has, from answers about single photos.

An answer is taken to hold for the whole predicted event of its photo. A photo is drawn the more
surely the larger its event is, so each counts as one over that event's size.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from scipy.special import betaincinv

from owcd.discovery.audit.estimates import Estimate, add_up
from owcd.discovery.events import Event, shows_something
from owcd.discovery.table import Row
from owcd.photos.class_names import EMPTY, kind_of_word

FindEvents = Callable[[Sequence[Row]], list[Event]]
_NOTHING = 1e-12  # but for rounding


class _Photo(NamedTuple):
    """A prediction whose event holds no photo that is certain."""

    label: str
    weight: float  # its share of that event
    is_asked: bool
    truth: str | None  # None if it was passed over, or not asked about
    gain: float  # the events that the true class gets if this event is of that class


class AuditedEvents:
    """The ``predicted`` rows have had ``answers``, or None for one. Others are ``certain``."""

    def __init__(
        self,
        predicted: Sequence[Row],
        certain: Sequence[Row],
        answers: Mapping[Row, str | None],
        find: FindEvents,
    ) -> None:
        self._find, self._certain = find, set(certain)
        if len(answers) == len(predicted) and all(answers.values()):
            self._certain |= {row._replace(label=str(answers[row])) for row in predicted}
            predicted, answers = [], {}
        self._answers, self._events = answers, find([*predicted, *self._certain])

    def estimates(
        self, part_of: Callable[[Event], Hashable] = lambda event: None
    ) -> dict[Hashable, dict[str, Estimate]]:
        """Return the events of each class in each part. Empty frames make no event."""
        sightings, gains = list(filter(shows_something, self._events)), self._gains()
        usual_size = sum(len(event.rows) for event in sightings) / len(sightings or [None]) or 1
        sure: dict[Hashable, Counter[str]] = defaultdict(Counter)
        photos: dict[Hashable, list[_Photo]] = defaultdict(list)
        for event in self._events:
            size: float = len(event.rows)
            if not shows_something(event):  # what was missed in a long wait came and went as usual
                size = min(size, usual_size)
            elif not self._certain.isdisjoint(event.rows):
                sure[part_of(event)][event.label] += 1
                continue
            photos[part_of(event)] += [
                _Photo(row.label, 1 / size, row in gains, self._answers.get(row), gains.get(row, 0))
                for row in event.rows
                if row not in self._certain
            ]
        return {part: _estimate(photos[part], sure[part]) for part in {*sure, *photos}}

    def _gains(self) -> dict[Row, float]:
        """A wrong event adds nothing to a class that was seen around then. Or else it shares one
        event with those of other labels around it, which are likely the same animal too.
        """
        rows = [row for event in self._events for row in event.rows]
        mended = {
            row: row._replace(label=truth, kind="mended")
            for row, truth in self._answers.items()
            if truth and truth != row.label
        }
        joined = {
            row
            for event in self._find([*rows, *mended.values()])
            if any(row.kind != "mended" for row in event.rows)
            for row in event.rows
        }
        firsts = {event.rows[0].path for event in self._events}
        shown = [row for event in filter(shows_something, self._events) for row in event.rows]
        rivals: dict[str, int] = {}
        for visit in self._find([row._replace(label="any") for row in shown]):
            paths = {row.path for row in visit.rows}
            rivals |= dict.fromkeys(paths, max(len(paths & firsts), 1))
        return dict.fromkeys(self._answers, 1.0) | {
            row: (each not in joined) / rivals.get(row.path, 1) for row, each in mended.items()
        }


def _estimate(photos: list[_Photo], sure: Counter[str]) -> dict[str, Estimate]:
    by_label = defaultdict(list)
    for photo in photos:
        by_label[photo.label].append(photo)
    strata = {label: _Stratum.of(own) for label, own in by_label.items()}
    estimates = {}
    for name in sorted({*sure, *strata, *(photo.truth for photo in photos if photo.truth)}):
        homes = {label for label, own in strata.items() if label == name or own.is_mostly(name)}
        count = sum(own.events * own.share(name, label == name) for label, own in strata.items())
        pooled = [
            _Stratum.joined([own for label, own in strata.items() if (label in homes) == at_home])
            for at_home in (True, False)
        ]
        low, high = add_up([(own.events, own.interval(name)) for own in pooled])
        ends = count, min(low, count), max(high, count)
        estimates[name] = Estimate(*(sure[name] + end for end in ends))
    return {name: each for name, each in estimates.items() if kind_of_word(name) != EMPTY}


class _Stratum(NamedTuple):
    photos: int
    events: float
    squares: float  # the sum of the squared weights
    asked: list[_Photo]

    @classmethod
    def of(cls, photos: list[_Photo]) -> "_Stratum":
        weights, asked = [each.weight for each in photos], [one for one in photos if one.is_asked]
        return cls(len(photos), sum(weights), sum(each**2 for each in weights), asked)

    @classmethod
    def joined(cls, strata: list["_Stratum"]) -> "_Stratum":
        return cls(
            photos=sum(each.photos for each in strata),
            events=sum(each.events for each in strata),
            squares=sum(each.squares for each in strata),
            asked=[photo for each in strata for photo in each.asked],
        )

    def is_mostly(self, name: str) -> bool:
        hits = sum(photo.truth == name for photo in self.asked)
        return hits > 1 and 2 * hits >= len(self.asked)

    def share(self, name: str, unanswered: float) -> float:
        answered = sum(photo.weight for photo in self.asked if photo.truth)
        return self._hits(name) / answered if answered else unanswered

    def interval(self, name: str) -> Estimate:
        """Clopper and Pearson's, for the number of equal answers that the unequal ones are worth.

        It takes no credit for a large sample: the rest of an event stays unseen even then.
        """
        if not self.asked:
            return Estimate(0.5, 0, 1)
        total = sum(photo.weight for photo in self.asked)
        passed = sum(photo.weight for photo in self.asked if not photo.truth)
        least, most = (min((self._hits(name) + more) / total, 1) for more in (0, passed))
        variance = sum(
            (photo.weight / total * (photo.gain * (photo.truth == name) - least)) ** 2
            for photo in self.asked
        )
        # The first allows for small events that the sample has missed.
        worth = len(self.asked) * self.events**2 / self.squares / self.photos
        if min(variance, least, 1 - least) > _NOTHING:
            worth = min(worth, least * (1 - least) / variance)
        low = betaincinv(least * worth, (1 - least) * worth + 1, 0.025) if least else 0
        high = betaincinv(most * worth + 1, (1 - most) * worth, 0.975) if most < 1 else 1
        return Estimate(self.share(name, unanswered=0.5), float(low), float(high))

    def _hits(self, name: str) -> float:
        return sum(photo.weight * photo.gain for photo in self.asked if photo.truth == name)
