"""The fit and the log of edits, as one table. Every file and every screen is a view of it.

Nothing here needs torch or the features, so it can be asked after every answer.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from owcd.discovery.edits import CHOSEN, KEPT, MOVED, Given
from owcd.discovery.edits.decisions import Outcome, Pile
from owcd.discovery.labelling import Labelling
from owcd.discovery.store.state import Model
from owcd.photos.boxes import CHANGED, Aside
from owcd.photos.class_names import EMPTY, kind_of_word
from owcd.photos.label_formats.records import MODEL, PERSON
from owcd.photos.regions import Box, file_of, split_box

SURE_CONFIDENCE = 0.7
MOST_CONFIDENCE = 0.999  # of the model, so that 1 marks a person's label
LEAST_COHESION = 0.83  # below it, a group is flagged as mixed
# How clearly the other labels must speak against a label. It takes more against an answer that was
# given with that one photo in view, since the model asks about those that it finds hardest.
LEAST_DOUBT, LEAST_DOUBT_OF_ANSWERS = 0.15, 0.55
# Where classes are hard to tell apart, most right labels pass that too. So only the worst count.
MOST_DOUBTED_SHARE, ALWAYS_DOUBTABLE = 0.25, 5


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


class Table(Labelling):
    """It never changes. Arrays of N follow the catalogue's photos, and of K the model's columns."""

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
    def learned(self) -> list[tuple[str, str]]:
        """What the model was `taught`, under today's names."""
        now = {name: self._renamed(name).text for name in self.model.known}
        return [(photo, now.get(label, label)) for photo, label in self.model.taught]

    @cached_property
    def revived(self) -> dict[int, Given]:
        """The rows of groups that the user spoke of just after a fit had dissolved them.

        They are back in their group at once, as they will be after the next fit.
        """
        living = self.state.grouping.groups
        if set(self.settled) <= set(living):
            return {}
        group_of: dict[str, str] = {}
        for group in sorted(self.settled, key=lambda group: group not in living):
            group_of = dict.fromkeys(self.members[group], group) | group_of
        return {
            row: Given(group=group)
            for photo, group in group_of.items()
            for row in self.catalogue.rows_of_id.get(photo, ())
            if group not in living and row not in self.given_rows
        }

    @cached_property
    def columns(self) -> list[Outcome]:
        """What each of the model's classes is now."""
        known = [self.outcome_of(self._heir(name)) for name in self.model.known]
        return known + [self.outcomes[Given(group=each)] for each in self.state.grouping.groups]

    @cached_property
    def piles(self) -> dict[Pile, int]:
        """Those that a label or the model can put a photo in, each with its number."""
        given = map(self.outcome_of, sorted({*self.given.values(), *self.revived.values()}))
        piles = dict.fromkeys(outcome.pile for outcome in (*self.columns, *given))
        return {pile: number for number, pile in enumerate(piles)}

    @cached_property
    def pile_of_column(self) -> np.ndarray:
        return np.array([self.piles[outcome.pile] for outcome in self.columns])

    @cached_property
    def pile_of_row(self) -> np.ndarray:
        piles, placed = self.pile_of_column[self.model.columns], self.revived | self.given_rows
        of_label = {each: self.piles[self.outcome_of(each).pile] for each in set(placed.values())}
        piles[list(placed)] = [of_label[given] for given in placed.values()]
        return piles

    @property
    def stacks(self) -> np.ndarray:
        """A number ``[N]`` that the frames of one burst share if they are in one pile."""
        return self.bursts * len(self.piles) + self.pile_of_row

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
        doubts = model.fitted["label_doubt"]
        leads = {row: doubts[row] - self._least_doubt(row) for row in rows.tolist()}
        worst_first = sorted(leads, key=leads.__getitem__, reverse=True)
        return {row: int(rivals[row]) for row in worst_first if leads[row] > 0}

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
        for row, given in self.revived.items():
            pile, kind, group = self.outcome_of(given)
            note = "discarded" if pile.is_discarded else "back in its group since the last fit"
            rows[row] = Row(catalogue.paths[row], pile.label, kind, 0, True, group, note)
        for row, given in self.given_rows.items():
            rows[row] = self._given_row(catalogue.paths[row], given, rival=self.doubted.get(row))
        return rows

    @cached_property
    def typed_rows(self) -> list[Row]:
        """The rows that were set aside, and that a person has labelled all the same."""
        return [self._given_row(path, given) for path, given in self.given_aside.items()]

    @cached_property
    def rows(self) -> list[Row]:
        """A row for each photo or box, in the order of their paths."""
        unsorted = unsorted_rows(self.catalogue.unreadable, self.catalogue.aside)
        unlabelled = [row for row in unsorted if row.path not in self.given_aside]
        return sorted(self.sorted_rows + self.typed_rows + unlabelled)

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
        empty_piles = {
            pile for pile in piles if self.catalogue.empties and kind_of_word(pile.label) == EMPTY
        }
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
            # The crop may have missed what changed, and its burst may have outvoted it.
            if is_changed := pile in empty_piles:
                notes.append(CHANGED)
            unsure = is_strange or is_changed or confidence < SURE_CONFIDENCE
            rounded, note = min(round(confidence, 3), MOST_CONFIDENCE), "; ".join(notes)
            rows.append(Row(path, pile.label, kind, rounded, unsure, group, note, is_strange))
        return rows

    def _given_row(self, path: str, given: Given, rival: int | None = None) -> Row:
        """``rival`` is the column that the other labels speak for, if they doubt this one."""
        pile, kind, group = self.outcome_of(given)
        notes = ["discarded"] if pile.is_discarded else []
        if rival is not None:
            notes.append(f"looks like {_in_words(self.columns[rival].pile)}")
        return Row(
            path=path,
            label=pile.label,
            kind=kind if pile.is_discarded else "given",
            confidence=1,
            unsure=rival is not None,
            group=group,
            note="; ".join(notes),
        )

    def _least_doubt(self, row: int) -> float:
        given = self.given_rows[row]
        pile = self.outcome_of(given).pile
        # The first label of a class has only other classes to be compared with. The last one that
        # is left after the others were corrected is no such case.
        if given.basis == KEPT or pile.is_discarded or len(self._ever_labelled[pile]) < 2:
            return math.inf
        return max(
            self._usual_doubt, LEAST_DOUBT_OF_ANSWERS if self._is_answer(row) else LEAST_DOUBT
        )

    def _is_answer(self, row: int) -> bool:
        is_asked = self.given_rows[row].basis in (CHOSEN, MOVED)
        return is_asked or self.catalogue.ids[row] in self._audit_answers

    @cached_property
    def _usual_doubt(self) -> float:
        """What all but the most doubted labels stay within. A burst's frames share one value."""
        rows = [row for row in self.given_rows if not self._is_answer(row)]
        doubts = self.model.fitted["label_doubt"][rows]
        worst_first = np.unique(doubts[~np.isnan(doubts)])[::-1]
        count = max(int(MOST_DOUBTED_SHARE * len(worst_first)), ALWAYS_DOUBTABLE)
        return float(worst_first[count]) if count < len(worst_first) else 0

    @cached_property
    def _ever_labelled(self) -> dict[Pile, set[str]]:
        """The ids of the photos that have had each label, whether or not they still have it."""
        photos: dict[Given, set[str]] = defaultdict(set)
        piles: dict[Pile, set[str]] = defaultdict(set)
        for (_, photo), given in self.ledger.labels():
            photos[given].add(photo)
        for given, own in photos.items():
            piles[self.outcome_of(self.respelt(given)).pile] |= own
        return piles

    @cached_property
    def _audit_answers(self) -> set[str]:
        labels = (edit for each in self.ledger.actions if each.audit for edit in each.answers)
        return {photo for edit in labels if not edit.basis for _, photo in edit.photos}

    def _renamed(self, name: str) -> Given:
        """Return what a class of the model is called now."""
        return self.respelt(self.ledger.renamed(Given(name), since=self.model.revision))

    def _heir(self, name: str) -> Given:
        """The model's class of a name that no label has any more goes where its labels went."""
        if (renamed := self._renamed(name)) in self.outcomes:
            return renamed
        photos = {photo for photo, label in self.model.taught if label == name}
        now = [each for row, each in self.given_rows.items() if self.catalogue.ids[row] in photos]
        return Counter(now).most_common(1)[0][0] if now else renamed


def unsorted_rows(unreadable: Mapping[str, str], aside: Mapping[str, Aside]) -> list[Row]:
    """Return the rows that no model had a part in."""
    rows = [
        Row(path, "", "unreadable", confidence=0, unsure=True, note=cause)
        for path, cause in unreadable.items()
    ]
    return rows + [
        Row(
            path,
            each.label,
            each.kind,
            each.confidence,
            unsure=each.unsure or not each.label,
            note=each.note,
        )
        for path, each in aside.items()
    ]


def _in_words(pile: Pile) -> str:
    return pile.label or "a discarded group"
