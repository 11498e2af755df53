"""The fit and the log of edits, as one table. Every file and every screen is a view of it.

Nothing here needs torch or the features, so it can be asked after every answer.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from owcd.discovery.check import MAX_CLASSES
from owcd.discovery.edits import KEPT, Given
from owcd.discovery.edits.decisions import Outcome, Pile, outcomes
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.store.state import Model, State
from owcd.errors import OwcdError
from owcd.fileio.cells import name_key, tidy
from owcd.photos.boxes import Aside
from owcd.photos.label_formats.records import MODEL, PERSON
from owcd.photos.regions import Box, file_of, split_box

SURE_CONFIDENCE = 0.7
MOST_CONFIDENCE = 0.999  # of the model, so that 1 marks a person's label
LEAST_COHESION = 0.83  # below it, a group is flagged as mixed


class Row(NamedTuple):
    """A photo, or a box in one."""

    path: str
    label: str  # empty if it is discarded or unreadable
    kind: str  # given, known, new or unreadable; with boxes also one of `ASIDE_KINDS`
    confidence: float
    unsure: bool
    group: str = ""
    note: str = ""  # for people to read
    fits_no_class: bool = False

    @property
    def file(self) -> str:
        return file_of(self.path)

    @property
    def box(self) -> Box | None:
        return split_box(self.path)[1]

    @property
    def labelled_by(self) -> str:
        return PERSON if self.kind == "given" else MODEL


class Table:
    """It never changes. Arrays of N follow the catalogue's photos, and of K the model's columns.

    What is above `model` can be asked before the first fit.
    """

    def __init__(self, state: State, ledger: Ledger) -> None:
        self.state, self.ledger = state, ledger
        self.settings, self.catalogue = state.settings, state.catalogue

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
        key, commonest = str if self.settings.keep_case else name_key, dict[str, str]()
        spelling = {name: commonest.setdefault(key(name), name) for name, _ in counts.most_common()}
        respelt = {each: each._replace(name=spelling[each.name]) for each in set(latest.values())}
        return {path: respelt[given] for path, given in latest.items() if given.text}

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
    def taught(self) -> list[tuple[str, str]]:
        """Each labelled photo's id, and its label."""
        return [(self.catalogue.ids[row], given.text) for row, given in self.given_rows.items()]

    @cached_property
    def known(self) -> list[str]:
        return sorted({given.name for given in self.given.values()} - {""})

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
        labels = [*map(Given, self.known), *(Given(group=group) for group in groups)]
        return dict(zip(labels, outcomes(self.known, groups, self.ledger.decisions), strict=True))

    def parse(self, name: str) -> Given:
        """Read a label as it was typed, and refuse one that cannot be."""
        if not (isinstance(name, str) and tidy(name)):
            raise OwcdError(f"A label is some text, or None for no label, not {name!r}.")
        given = Given.parse(tidy(name), self.members)
        may_be_full = given.name and len(self.ledger.names_used) >= MAX_CLASSES
        if may_be_full and len({given.name, *self.known}) > MAX_CLASSES:
            raise OwcdError(f"There are {MAX_CLASSES:,} classes already, which is the limit.")
        return given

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

    @property
    def has_model(self) -> bool:
        return self.state.model is not None and self.state.model.ids == self.catalogue.ids

    @property
    def model(self) -> Model:
        assert self.state.model is not None
        return self.state.model

    @property
    def bursts(self) -> np.ndarray:
        return self.model.fitted["groups"]

    @cached_property
    def columns(self) -> list[Outcome]:
        """What each of the model's classes is now."""
        known = [self.outcome_of(self._heir(name)) for name in self.model.known]
        return known + [self.outcomes[Given(group=each)] for each in self.state.grouping.groups]

    @cached_property
    def piles(self) -> dict[Pile, int]:
        """Those that a label or the model can put a photo in, each with its number."""
        given = map(self.outcome_of, sorted(set(self.given.values())))
        piles = dict.fromkeys(outcome.pile for outcome in (*self.columns, *given))
        return {pile: number for number, pile in enumerate(piles)}

    @cached_property
    def pile_of_column(self) -> np.ndarray:
        return np.array([self.piles[outcome.pile] for outcome in self.columns])

    @cached_property
    def pile_of_row(self) -> np.ndarray:
        piles = self.pile_of_column[self.model.columns]
        of_label = {
            each: self.piles[self.outcome_of(each).pile] for each in set(self.given.values())
        }
        piles[list(self.given_rows)] = [of_label[given] for given in self.given_rows.values()]
        return piles

    @cached_property
    def labels(self) -> list[str]:
        labels = [pile.label for pile in self.piles]
        return [labels[pile] for pile in self.pile_of_row.tolist()]

    @cached_property
    def doubted(self) -> dict[int, int]:
        """The rows whose label the others speak against, the worst first, and the rival column."""
        model, own = self.model, self.pile_of_row
        rivals = model.marks.rival if model.marks else np.full(len(own), -1)
        rows = np.flatnonzero((rivals >= 0) & self.is_given)
        # A doubt belongs to the label that the model saw, which may have been corrected since.
        rows = rows[self.pile_of_column[model.columns[rows]] == own[rows]]
        rows = rows[self.pile_of_column[rivals[rows]] != own[rows]]
        # The first label of a class has only other classes to be compared with.
        rows = rows[np.bincount(own[self.is_given])[own[rows]] > 1]
        rows = rows[np.argsort(-model.fitted["label_doubt"][rows], kind="stable")]
        return {
            row: int(rivals[row]) for row in rows.tolist() if self.given_rows[row].basis != KEPT
        }

    @cached_property
    def mixed_groups(self) -> list[str]:
        """The groups that seem to hold several classes."""
        cohesion = self.model.fitted["cohesion"][len(self.model.known) :]
        groups = zip(self.state.grouping.groups, cohesion, strict=True)
        return [group for group, value in groups if value < LEAST_COHESION]

    @cached_property
    def sorted_rows(self) -> list[Row]:
        """The N rows that went through the model."""
        model, catalogue = self.model, self.catalogue
        strange = model.marks.fits_no_class if model.marks else np.zeros(len(model.ids), dtype=bool)
        rows = self.judge(catalogue.paths, model.fitted["membership"], strange)
        for photo in dict(model.taught).keys() - dict(self.taught).keys():
            for row in catalogue.rows_of_id[photo]:  # until the next fit
                rows[row] = rows[row]._replace(unsure=True, note="its label was taken back")
        for row, given in self.given_rows.items():
            pile, kind, group = self.outcome_of(given)
            notes = ["discarded"] if pile.is_discarded else []
            if row in self.doubted:
                notes.append(f"looks like {_in_words(self.columns[self.doubted[row]].pile)}")
            rows[row] = Row(
                path=catalogue.paths[row],
                label=pile.label,
                kind=kind if pile.is_discarded else "given",
                confidence=1,
                unsure=row in self.doubted,
                group=group,
                note="; ".join(notes),
            )
        return rows

    @cached_property
    def rows(self) -> list[Row]:
        """A row for each photo or box, in the order of their paths."""
        return sorted(
            self.sorted_rows + unsorted_rows(self.catalogue.unreadable, self.catalogue.aside)
        )

    def chances(self, membership: np.ndarray) -> np.ndarray:
        """Pool the probabilities of the columns that share a pile: ``[n,K] -> [n,piles]``."""
        is_in_pile = self.pile_of_column[:, None] == np.arange(len(self.piles))
        return np.minimum(membership @ is_in_pile.astype(membership.dtype), 1)

    def judge(
        self, paths: Sequence[str], membership: np.ndarray, fits_no_class: np.ndarray
    ) -> list[Row]:
        """Return the model's rows for ``membership [n,K]``. A doubtful one says why."""
        columns, chances, piles = membership.argmax(axis=1), self.chances(membership), [*self.piles]
        own = np.arange(len(columns)), self.pile_of_column[columns]
        confidences = chances[own].tolist()
        chances[own] = -1
        rows = []
        for path, column, confidence, rival, is_strange in zip(
            paths, columns, confidences, chances.argmax(axis=1), fits_no_class.tolist(), strict=True
        ):
            pile, kind, group = self.columns[column]
            notes = ["discarded"] if pile.is_discarded else []
            if is_strange:
                notes.append("fits no class")
            elif confidence < SURE_CONFIDENCE:
                notes.append(f"could be {_in_words(piles[rival])}")
            unsure = is_strange or confidence < SURE_CONFIDENCE
            rounded, note = min(round(confidence, 3), MOST_CONFIDENCE), "; ".join(notes)
            rows.append(Row(path, pile.label, kind, rounded, unsure, group, note, is_strange))
        return rows

    def _heir(self, name: str) -> Given:
        """The model's class of a name that no label has any more goes where its labels went."""
        if Given(name) in self.outcomes:
            return Given(name)
        photos = {photo for photo, label in self.model.taught if label == name}
        now = [each for row, each in self.given_rows.items() if self.catalogue.ids[row] in photos]
        return Counter(now).most_common(1)[0][0] if now else Given(name)


def unsorted_rows(unreadable: Mapping[str, str], aside: Mapping[str, Aside]) -> list[Row]:
    """Return the rows that no model had a part in."""
    rows = [
        Row(path, "", "unreadable", confidence=0, unsure=True, note=cause)
        for path, cause in unreadable.items()
    ]
    return rows + [
        Row(path, each.label, each.kind, each.confidence, unsure=not each.label, note=each.note)
        for path, each in aside.items()
    ]


def _in_words(pile: Pile) -> str:
    return pile.label or "a discarded group"
