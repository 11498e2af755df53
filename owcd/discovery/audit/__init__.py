"""A random sample of the predictions, answered blind, and what it says of all the others."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping
from functools import cached_property, partial
from itertools import accumulate, compress
from typing import Any

import numpy as np

from owcd.discovery.audit.estimates import (
    Answer,
    Estimate,
    estimate_accuracy,
    estimate_counts,
    sample_needed,
    spread_out,
)
from owcd.discovery.audit.events import AuditedEvents, FindEvents
from owcd.discovery.edits import Audit, Given, PhotoKey
from owcd.discovery.events import find_events, usual_gap
from owcd.discovery.sightings import with_sightings
from owcd.discovery.table import Row, Table
from owcd.errors import OwcdError
from owcd.fileio.cells import name_key
from owcd.fileio.problems import count_of
from owcd.photos.regions import file_of


def can_be_audited(table: Table, batch: int | None) -> np.ndarray:
    """Return the rows ``[N]`` whose label is a prediction."""
    is_discarded = np.array([pile.is_discarded for pile in table.piles])[table.pile_of_row]
    return table.in_batch(batch) & ~table.is_given & ~is_discarded


def draw_audit(table: Table, size: int, seed: int, batch: int | None) -> Audit:
    """Freeze the predictions as they are, and choose where the sample starts among them."""
    generator, labels, bursts = np.random.default_rng(seed), table.labels, table.bursts.tolist()
    rows = generator.permutation(np.flatnonzero(table.in_batch(batch)))
    predicted: dict[str, dict[int, list[PhotoKey]]] = defaultdict(lambda: defaultdict(list))
    for row in rows[can_be_audited(table, batch)[rows]].tolist():
        predicted[labels[row]][bursts[row]].append(table.catalogue.photos[row][:2])
    total = sum(len(burst) for own in predicted.values() for burst in own.values())
    if not total:
        raise OwcdError("There is nothing to audit: every photo has a label or is discarded.")
    return Audit(
        predicted={label: list(own.values()) for label, own in predicted.items()},
        given=dict(Counter(labels[row] for row in rows[table.is_given[rows]] if labels[row])),
        start=int(generator.integers(total)),
        size=min(size, total),
        batch=batch,
    )


def audit_figures(table: Table) -> dict[str, Any] | None:
    """Return `Sample.quality`, or None if there is no audit with an answer."""
    sample = table.ledger.audit and Sample(table)
    return sample.quality() if sample and sample.answered else None


def _corrected(
    answers: list[Answer], sizes: Mapping[str, int], given: Mapping[str, int]
) -> dict[str, Estimate]:
    """The labels that the user had ``given`` before the audit are certain."""
    counts = estimate_counts(answers, sizes)
    return {
        name: Estimate(*(given.get(name, 0) + end for end in counts.get(name, (0, 0, 0))))
        for name in sorted({*given, *counts})
    }


class Sample:
    """The latest audit of a table, and the answers that it has had.

    Its predictions and its answers both follow a class that is renamed or merged.
    """

    def __init__(self, table: Table) -> None:
        if table.ledger.audit is None:
            raise OwcdError("No audit has been started. Call start_audit, and answer its photos.")
        self._entry, self.audit, self.size = table.ledger.audit
        self._table = table
        self._spellings = {table.spelling_key(pile.key): pile.key for pile in table.piles}
        labels = {*self.audit.predicted, *self.audit.given}
        self._now = {
            label: self._label_now(Given.parse(label, table.members), self._entry)
            for label in sorted(labels)
        }
        bursts = [(label, each) for label, own in self.audit.predicted.items() for each in own]
        # Label by label and burst by burst, so that an even spread asks about few frames of each.
        # The log gives the keys back as lists.
        self._photos = [
            (label, (path, photo), burst) for label, burst in bursts for path, photo in burst
        ]
        self.total = len(self._photos)
        places = spread_out(self.total, self.audit.start, self.size)
        self._sample = [self._photos[place] for place in places]

    def paths(self, first: int = 0) -> list[str]:
        """Return where the sample's photos are now, from the ``first`` on. Some may have gone."""
        return [path for _, key, _ in self._sample[first:] if (path := self._path_of(key))]

    def open_paths(self) -> list[str]:
        """Return those of `paths` that have had neither an answer nor a "can't tell"."""
        keys = [key for _, key, _ in self._sample if key[1] not in self.blind_labels]
        return list(filter(None, map(self._path_of, keys)))

    @cached_property
    def blind_labels(self) -> dict[str, Given]:
        """By photo id, the labels that were given to the sample's photos or bursts alone.

        One that came with others, as when a whole group is confirmed, follows the prediction.
        """
        asked = {photo for _, _, burst in self._sample for _, photo in burst}
        found = {}
        for action in self._table.ledger.actions:
            labels = action.answers if action.audit == self._entry else []
            is_blind = not any(edit.basis for edit in labels)
            if is_blind and all(photo in asked for edit in labels for _, photo in edit.photos):
                for edit in labels:
                    given = self._table.ledger.renamed(Given(edit.name, edit.group), action.entry)
                    found.update({photo: given for _, photo in edit.photos})
        return found

    @cached_property
    def answers(self) -> list[Answer]:
        """The sample as far as the user has come, with None where he passed a photo over."""
        answers = []
        for label, (_, photo), _ in self._sample:
            given = self.blind_labels.get(photo, Given())
            truth = self._label_now(given, self._table.ledger.revision) if given.text else None
            answers.append(Answer(self._now[label], truth))
        # A stray label far down the list does not mean that all before it were passed over.
        lead = list(accumulate((-1 if truth is None else 1 for _, truth in answers), initial=0))
        return answers[: max(range(len(lead)), key=lambda place: (lead[place], place))]

    @property
    def answered(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.truth is not None]

    @property
    def accuracy(self) -> Estimate:
        """A group that had no name counts as wrong. One given since may come from these answers."""
        answers = [
            answer._replace(predicted="")
            if label in self._table.members and self.blind_labels.get(photo, Given()).name
            else answer
            for (label, (_, photo), _), answer in zip(self._sample, self.answers, strict=False)
        ]
        return estimate_accuracy(answers, self.total)

    @cached_property
    def _given_before(self) -> Counter[str]:
        counts = Counter[str]()
        for label, count in self.audit.given.items():
            counts[self._now[label]] += count
        return counts

    def quality(self) -> dict[str, Any]:
        if not self.answered:
            raise OwcdError("The audit has no answers yet. Label its photos, in their order.")
        sizes = Counter(self._now[label] for label, _, _ in self._photos)
        counts = _corrected(self.answers, sizes, self._given_before)
        # An unnamed group whose answers all name a class is no class itself.
        groups = self._table.members
        counts = {
            name: each for name, each in counts.items() if each.estimate or name not in groups
        }
        events = self._usual_events()
        outdated, waiting = self._outdated_by(), len(self.open_paths())
        provisional = (
            f"The audit is under way, with {waiting:,} of {count_of(len(self._sample), 'photo')} "
            "still to answer, so its figures are provisional."
        )
        return {
            "accuracy": self.accuracy,
            "counts": counts,
            "whole_counts": {name: count.rounded() for name, count in counts.items()},
            "events": events
            and {name: events[name].rounded() for name in counts if name in events},
            "uncorrected": dict(sizes + self._given_before),
            "audited": self.total,
            "asked": len(self._sample),
            "answered": len(self.answered),
            "passed_over": len(self.answers) - len(self.answered),
            "outdated": outdated,
            "provisional": provisional if waiting else None,
            "batch": self.audit.batch,
        }

    def counts_in_parts(self, part_of: Mapping[str, Hashable]) -> dict[Any, dict[str, Estimate]]:
        """Correct the counts in each part of the collection, by the answers that fell into it.

        ``part_of`` gives each path's part, such as its site.
        """
        sizes: dict[Hashable, Counter[str]] = defaultdict(Counter)
        given: dict[Hashable, Counter[str]] = defaultdict(Counter)
        answers, audited = defaultdict(list), set()
        for label, key, _ in self._photos:
            audited.add(path := self._path_of(key))
            sizes[part_of.get(path)][self._now[label]] += 1
        for (_, key, _), answer in zip(self._sample, self.answers, strict=False):
            answers[part_of.get(self._path_of(key))].append(answer)
        for path, label in zip(self._table.catalogue.paths, self._table.labels, strict=True):
            if label and path not in audited:
                given[part_of.get(path)][label] += 1
        return {
            part: _corrected(answers[part], sizes[part], given[part])
            for part in set(part_of.values())
        }

    def events(self, find: FindEvents, files: Container[str]) -> AuditedEvents:
        """Return the events of some ``files``, as the audited predictions made them."""
        frozen = {
            key: Row(path, self._now[label], "audited", confidence=0, unsure=False)
            for label, key, _ in self._photos
            if file_of(path := self._path_of(key)) in files
        }
        answers = {
            frozen[key]: answer.truth
            for (_, key, _), answer in zip(self._sample, self.answers, strict=False)
            if key in frozen
        }
        row_of = self._table.catalogue.row_of
        audited = {self._table.sorted_rows[row_of[row.path]] for row in frozen.values()}
        others = [row for row in with_sightings(self._table) if row.file in files]
        certain = [row for row in others if row not in audited]
        return AuditedEvents(list(frozen.values()), certain, answers, find)

    def answers_needed(self, width: float) -> int:
        if not width > 0:
            raise OwcdError(f"An interval's width is a number of points above 0, not {width!r}.")
        accuracy = self.accuracy.estimate  # with no answer, the worst case
        return max(sample_needed(accuracy, self.total, width) - len(self.answered), 0)

    def _usual_events(self) -> dict[str, Estimate] | None:
        table, catalogue = self._table, self._table.catalogue
        if not catalogue.occasions.are_of_a_survey:
            return None
        occasions = catalogue.occasions.by_file
        find = partial(find_events, occasions=occasions, table=table, gap_minutes=usual_gap(table))
        files = set(map(file_of, compress(catalogue.paths, table.in_batch(self.audit.batch))))
        return self.events(find, files).estimates().get(None, {})

    def _label_now(self, given: Given, since: int) -> str:
        """Follow a label of the revision ``since`` through all renames, names and merges."""
        pile = self._table.outcome_of(self._table.ledger.renamed(given, since)).pile
        name = pile.name or pile.key
        return self._spellings.setdefault(self._table.spelling_key(name), name)

    def _path_of(self, key: PhotoKey) -> str:
        catalogue = self._table.catalogue
        return next((catalogue.paths[row] for row in catalogue.rows_of(key)), "")

    def _outdated_by(self) -> str | None:
        """Say what has changed since the audit began, other than by its own answers."""
        table, answered = self._table, self.blind_labels
        labels, ids = table.labels, table.catalogue.ids
        now = dict(zip(ids, labels, strict=True))
        if gone := sum(photo not in now for _, (_, photo), _ in self._photos):
            return f"{count_of(gone, 'audited photo')} left the collection. Start a new audit."
        # Copies of a photo share its id, and one of them may have had a label.
        audited, others = Counter(photo for _, (_, photo), _ in self._photos), Counter[str]()
        rows = np.flatnonzero(table.in_batch(self.audit.batch))
        for row in rows[np.argsort(table.is_given[rows], kind="stable")].tolist():
            audited[ids[row]] -= 1
            if audited[ids[row]] < 0 and labels[row]:
                others[labels[row]] += 1
        if others != self._given_before:
            return "Photos outside the audit were added, removed or relabelled. Start a new audit."
        if revised := {
            ids[row]
            for row, given in table.given_rows.items()
            if given.basis
            and (answer := answered.get(ids[row], Given())).text
            and name_key(answer.text) != name_key(given.text)
        }:
            return (
                f"You have since changed the label of {count_of(len(revised), 'photo')} that the "
                "audit asked about. Its figures rest on your first answers."
            )
        # A group that has been named since is such a change, and a class's new name is none.
        audited_as = {
            label: label if label in table.members and name not in table.members else name
            for label, name in self._now.items()
        }
        unanswered = [
            (label, photo) for label, (_, photo), _ in self._photos if photo not in answered
        ]
        if changed := sum(now[photo] != audited_as[label] for label, photo in unanswered):
            return (
                f"The label of {count_of(changed, 'photo')} has changed since the audit began. The "
                "counts still hold, but the accuracy is that of the earlier labels."
            )
        return None
