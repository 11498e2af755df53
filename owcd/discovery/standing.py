"""Every photo's label as it stands: the last fit, overlaid with all that the user has said since.

Nothing here fits a model or needs torch, so it can be asked after every answer.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from owcd.discovery.audit import AuditState
from owcd.discovery.catalogue import Photo
from owcd.discovery.decisions import UNDECIDED, final_group, outcomes
from owcd.discovery.edits import Given
from owcd.discovery.memory import Memory
from owcd.discovery.rows import order_by_id
from owcd.discovery.said import Said
from owcd.errors import OwcdError


class Sorting:
    """What one fit said of each photo. Lists and arrays of N are in the order of its rows."""

    def __init__(self, memory: Memory, labels: Mapping[str, Given]) -> None:
        self.model, self.fitted = memory.model, memory.fitted
        self.files = memory.files
        self.places = np.array(order_by_id(memory.files, labels))  # [N], in `files`
        photos = [memory.files[place] for place in self.places.tolist()]
        self.paths = [photo.path for photo in photos]
        self.ids = [photo.id for photo in photos]
        self.keys = set(memory.photo_keys)
        self.row_of = {path: row for row, path in enumerate(self.paths)}
        self.row_of_id = {photo: row for row, photo in enumerate(self.ids)}
        self.membership = self.fitted["membership"]  # [N,K]
        self.columns = self.membership.argmax(axis=1)  # [N]
        self.sureness = self.membership.max(axis=1)  # [N]
        self.bursts = self.fitted["groups"]  # [N]

    def is_of(self, memory: Memory) -> bool:
        return self.model is memory.model and self.files is memory.files

    def photo(self, row: int) -> Photo:
        return self.files[self.places[row]]


class Pile(NamedTuple):
    """All photos with one label, whether they came to it by a class or by several groups."""

    key: str  # the label, or for discarded photos the id of their group
    name: str  # empty while it has none
    is_discarded: bool

    @property
    def label(self) -> str:
        return "" if self.is_discarded else self.key


class _Overlay(NamedTuple):
    piles: list[Pile]
    of_column: np.ndarray  # [K], the pile of each of the model's columns
    of_row: np.ndarray  # [N]
    is_given: np.ndarray  # [N]


class Standing:
    """It does not change with later edits or fits, and so can be read from any thread."""

    def __init__(
        self, sorting: Sorting, memory: Memory, said: Said, features: Callable[[], np.ndarray]
    ) -> None:
        self.sorting, self.memory, self.said = sorting, memory, said
        self._features = features

    def with_edits_of(self, later: "Standing") -> "Standing":
        """Return this model's predictions, overlaid with the edits of a ``later`` standing."""
        memory = replace(self.memory, members=later.memory.members, history=later.memory.history)
        return Standing(self.sorting, memory, later.said, self._features)

    @cached_property
    def given(self) -> dict[str, Given]:
        """The labels that the user has given, by path."""
        return self.said.labels(self.sorting.keys, self.memory.keep_case)

    @property
    def piles(self) -> list[Pile]:
        return self._overlay.piles

    @property
    def pile_of_row(self) -> np.ndarray:
        return self._overlay.of_row

    @property
    def pile_of_column(self) -> np.ndarray:
        return self._overlay.of_column

    @property
    def is_given(self) -> np.ndarray:
        return self._overlay.is_given

    @cached_property
    def labels(self) -> list[str]:
        """Each row's label, which is empty if it is discarded."""
        labels = [pile.label for pile in self.piles]
        return [labels[pile] for pile in self.pile_of_row.tolist()]

    @cached_property
    def pile_of_group(self) -> dict[str, Pile]:
        """For every group that there ever was."""
        decisions = self.said.decisions
        # As in the tables, the model's groups have the first say in how a name is spelt.
        groups = list(dict.fromkeys([*self.memory.groups, *self.memory.members]))
        known = sorted({given.name for given in self.given.values()} - {""})
        piles = {}
        for label, _, group in outcomes(known, groups, decisions)[len(known) :]:
            final = final_group(group, decisions)
            name = decisions.get(final, UNDECIDED).name
            piles[group] = Pile(label or final, name and (label or name), is_discarded=not label)
        return piles

    @cached_property
    def audit(self) -> AuditState | None:
        return None if self.said.audit is None else AuditState(self.said, self.memory)

    @cached_property
    def awaiting_audit(self) -> list[int]:
        """The rows that wait for an audit's answer, in its order. Their predictions stay unseen."""
        paths = self.audit.open_paths() if self.audit else []
        return [self.sorting.row_of[path] for path in paths]

    def pile_of(self, given: Given) -> Pile:
        return self.pile_of_group[given.group] if given.group else _named(given.name)

    def in_batch(self, batch: int | None) -> np.ndarray:
        """Return which rows ``[N]`` came with that batch of added photos. None stands for all."""
        if batch is None:
            return np.ones(len(self.sorting.ids), dtype=bool)
        if not 0 <= batch < len(self.memory.batches):
            raise OwcdError(f"There is no batch {batch} of added photos.")
        added = set(self.memory.batches[batch]["photos"])
        return np.array([photo in added for photo in self.sorting.ids])

    def features(self, rows: np.ndarray) -> np.ndarray:
        """``[n] -> [n,D]``."""
        return self._features()[rows]

    @cached_property
    def _overlay(self) -> _Overlay:
        index: dict[Pile, int] = {}

        def place(pile: Pile) -> int:
            return index.setdefault(pile, len(index))

        of_given = {given: place(self.pile_of(given)) for given in sorted(set(self.given.values()))}
        names = {given.name for given in of_given}
        columns = [
            _named(name) if name in names else self._heir(name) for name in self.memory.known
        ]
        columns += [self.pile_of_group[group] for group in self.memory.groups]
        of_column = np.array([place(pile) for pile in columns])
        of_row = of_column[self.sorting.columns]
        rows = [self.sorting.row_of[path] for path in self.given]
        of_row[rows] = [of_given[given] for given in self.given.values()]
        is_given = np.zeros(len(of_row), dtype=bool)
        is_given[rows] = True
        return _Overlay(list(index), of_column, of_row, is_given)

    def _heir(self, name: str) -> Pile:
        """The model's class of a name that no label has any more goes where its labels went."""
        sorting = self.sorting
        rows = [sorting.row_of_id[photo] for photo, label in self.memory.taught if label == name]
        now = Counter(
            self.given[path] for row in rows if (path := sorting.paths[row]) in self.given
        )
        if now:
            return self.pile_of(now.most_common(1)[0][0])
        return _named(name)


def _named(name: str) -> Pile:
    return Pile(name, name, is_discarded=False)
