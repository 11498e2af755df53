"""The log of edits, laid over the photos. It can be asked before the first fit."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from owcd.discovery.check import MAX_CLASSES
from owcd.discovery.edits import SINGLED_OUT, Given
from owcd.discovery.edits.decisions import Outcome, Pile, outcomes
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.store.state import State
from owcd.errors import OwcdError
from owcd.fileio.cells import name_key, tidy


class Tally(NamedTuple):
    individuals: int  # of the photo's own class, or 0
    others: dict[str, int]  # by today's label


class Labelling:
    """It never changes. Arrays of N follow the catalogue's photos."""

    def __init__(self, state: State, ledger: Ledger) -> None:
        self.state, self.ledger = state, ledger
        self.settings, self.catalogue = state.settings, state.catalogue

    def spelling_key(self, name: str) -> str:
        """Return what the spellings of one name have in common."""
        return name if self.settings.keep_case else name_key(name)

    @cached_property
    def given(self) -> dict[str, Given]:
        """A person's labels by path. Names that differ in case alone get their commonest form."""
        catalogue = self.catalogue
        latest = {
            catalogue.paths[row]: given
            for key, given in self.ledger.labels()
            for row in catalogue.rows_of(key)
        }
        counts = Counter(given.name for given in latest.values())
        key, commonest = self.spelling_key, dict[str, str]()
        spelling = {name: commonest.setdefault(key(name), name) for name, _ in counts.most_common()}
        respelt = {each: each._replace(name=spelling[each.name]) for each in set(latest.values())}
        return {path: respelt[given] for path, given in latest.items() if given.text}

    @cached_property
    def given_aside(self) -> dict[str, Given]:
        """By path, the labels that a person has typed for rows that the model does not sort."""
        paths_of_id, spelt = defaultdict(list), dict[str, str]()
        latest: dict[str, Given] = {}
        for path, each in self.catalogue.aside.items():
            paths_of_id[each.id].append(path)
        for (path, photo), given in self.ledger.labels():
            # What a sheet says of such a row is read anew in each run, as a sighting.
            if not given.sheet and (paths := paths_of_id.get(photo)):
                name = spelt.setdefault(self.spelling_key(given.name), self.respelt(given).name)
                latest |= dict.fromkeys(
                    [path] if path in paths else paths, given._replace(name=name)
                )
        return {path: given for path, given in latest.items() if given.text}

    @cached_property
    def given_rows(self) -> dict[int, Given]:
        return dict(
            sorted((self.catalogue.row_of[path], each) for path, each in self.given.items())
        )

    @cached_property
    def is_given(self) -> np.ndarray:
        is_given = np.zeros(len(self.catalogue.photos), dtype=bool)
        is_given[list(self.given_rows)] = True
        return is_given

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """What a person has counted, by path. The model learns nothing from it."""
        tallies, spelt = {}, dict[str, str]()
        for entry, count in self.ledger.counts():
            others = Counter[str]()
            for name, number in count.others.items():
                given = self.ledger.renamed(Given.parse(name, self.members), entry)
                if label := self.outcome_of(self.respelt(given)).pile.label:
                    others[spelt.setdefault(self.spelling_key(label), label)] += number
            for row in self.catalogue.rows_of(count.photo):
                tallies[self.catalogue.paths[row]] = Tally(count.individuals, dict(others))
        return {path: tally for path, tally in tallies.items() if any(tally)}

    @cached_property
    def teaching_rows(self) -> dict[int, Given]:
        """Those of `given_rows` that a fit learns from."""
        return {row: each for row, each in self.given_rows.items() if each.basis != SINGLED_OUT}

    @cached_property
    def taught(self) -> list[tuple[str, str]]:
        """The id and the label of each of those."""
        return [(self.catalogue.ids[row], given.text) for row, given in self.teaching_rows.items()]

    @cached_property
    def known(self) -> list[str]:
        """The classes that a fit learns."""
        return sorted({given.name for given in self.teaching_rows.values()} - {""})

    @cached_property
    def names(self) -> list[str]:
        """The classes that some photo is labelled with."""
        return sorted({given.name for given in self.given.values()} - {""})

    @cached_property
    def discarded(self) -> set[str]:
        """The classes that have been discarded as a whole."""
        keys = set(map(self.spelling_key, self.ledger.discarded_classes))
        names = {*self.names, *(each.name for each in self.ledger.decisions.values())}
        return {name for name in names if self.spelling_key(name) in keys}

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """The ids of the photos of every group that there ever was."""
        return {**self.ledger.members, **self.state.grouping.members}

    @cached_property
    def settled(self) -> list[str]:
        """The groups that a later fit must keep, since the user has spoken of them."""
        decisions = self.ledger.decisions
        joined = {decision.merge_into for decision in decisions.values()}
        return sorted({*decisions, *joined, *(each.group for each in self.given.values())} - {""})

    @cached_property
    def outcomes(self) -> dict[Given, Outcome]:
        """Of the known classes, then of the model's groups, and then of all earlier groups."""
        groups = list(dict.fromkeys([*self.state.grouping.groups, *self.members]))
        labels = [*map(Given, self.names), *(Given(group=group) for group in groups)]
        found = outcomes(self.names, groups, self.ledger.decisions, self.discarded)
        return dict(zip(labels, found, strict=True))

    def parse(self, name: str) -> Given:
        """Read a label as it was typed, and refuse one that cannot be."""
        if not (isinstance(name, str) and tidy(name)):
            raise OwcdError(f"A label is some text, or None for no label, not {name!r}.")
        given = Given.parse(tidy(name), self.members)
        may_be_full = given.name and len(self.ledger.names_used) >= MAX_CLASSES
        if may_be_full and len({given.name, *self.names}) > MAX_CLASSES:
            raise OwcdError(f"There are {MAX_CLASSES:,} classes already, which is the limit.")
        return given

    def respelt(self, given: Given) -> Given:
        """Return a label with its class's name as that is spelt now."""
        return given._replace(name=self._spellings.get(self.spelling_key(given.name), given.name))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {self.spelling_key(name): name for name in self.names}

    def outcome_of(self, given: Given) -> Outcome:
        unheard_of = Outcome(Pile(given.name, given.name))
        return self.outcomes.get(Given(given.name, given.group), unheard_of)

    def groups_in(self, key: str) -> list[str]:
        return [
            each.group for each in self.outcomes.values() if each.group and each.pile.key == key
        ]

    def in_batch(self, batch: int | None) -> np.ndarray:
        """Return which rows ``[N]`` came with that batch of added photos. None stands for all."""
        if batch is None:
            return np.ones(len(self.catalogue.photos), dtype=bool)
        if not 0 <= batch < len(self.catalogue.batches):
            raise OwcdError(f"There is no batch {batch} of added photos.")
        added = set(self.catalogue.batches[batch].ids)
        return np.array([photo in added for photo in self.catalogue.ids])
