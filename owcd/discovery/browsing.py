"""Choose and order the photos that the user goes through. Everything here returns rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from owcd.discovery.edits import KEPT
from owcd.discovery.rows import unit_length
from owcd.discovery.standing import Pile, Standing

CLEAR_DOUBT = 0.3
LEAST_COHESION = 0.83  # below it, a group is flagged as mixed
BLOCK_ROWS = 4096  # so that no second copy of all features is made


class Tally(NamedTuple):
    pile: Pile
    photos: int
    given: int  # those of them that the user has labelled
    bursts: int
    cover: int | None  # a row to show for it
    is_mixed: bool


def order_questions(fitted: Mapping[str, np.ndarray], is_open: np.ndarray) -> np.ndarray:
    """Return the rows that are ``is_open [N]``, the most useful to label first."""
    # The model does not ask about the photos that stand in as labels for a named group.
    suggested, bursts = fitted["questions"], fitted["groups"]
    order = np.concatenate([suggested, np.setdiff1d(np.arange(len(is_open)), suggested)])
    order = order[is_open[order]]
    is_answered = np.isin(bursts[order], bursts[~is_open])
    return order[np.argsort(is_answered, kind="stable")]


def visible(standing: Standing, batch: int | None = None) -> np.ndarray:
    """Return the rows ``[N]`` of the batch whose predictions may be shown: none of an audit's."""
    shown = standing.in_batch(batch)
    shown[standing.awaiting_audit] = False
    return shown


def passed_over(standing: Standing) -> np.ndarray:
    """Return the rows ``[N]`` to which the user's last answer was that he cannot tell."""
    row_of, passed = standing.sorting.row_of, np.zeros(len(standing.is_given), dtype=bool)
    answers = standing.said.answers_since(0)
    passed[[row_of[path] for path in answers if path in row_of]] = True
    return passed & ~standing.is_given


def questions(standing: Standing, batch: int | None = None) -> np.ndarray:
    """Return the rows to ask about. Those that the user could not tell are not among them."""
    order = order_questions(standing.sorting.fitted, ~standing.is_given & ~passed_over(standing))
    return order[visible(standing, batch)[order]]


def chances(standing: Standing, row: int) -> np.ndarray:
    """Return the model's probability of each pile for one photo."""
    shares = standing.sorting.membership[row]
    return np.bincount(standing.pile_of_column, shares, minlength=len(standing.piles))


def tallies(standing: Standing, batch: int | None = None) -> list[Tally]:
    """Describe each pile, the largest first."""
    sorting, shown = standing.sorting, visible(standing)
    in_batch, sureness = standing.in_batch(batch), sorting.sureness
    is_loose = sorting.fitted["cohesion"] < LEAST_COHESION
    is_loose[: len(standing.memory.known)] = False
    found = []
    for index, pile in enumerate(standing.piles):
        members = np.flatnonzero(standing.pile_of_row == index)
        own, candidates = members[in_batch[members]], members[shown[members]]
        given = int(standing.is_given[own].sum())
        found.append(
            Tally(
                pile=pile,
                photos=len(own),
                given=given,
                bursts=len(np.unique(sorting.bursts[own])),
                cover=int(candidates[sureness[candidates].argmax()]) if len(candidates) else None,
                is_mixed=bool(is_loose[standing.pile_of_column == index].any()) and not given,
            )
        )
    return sorted(found, key=lambda tally: (-tally.photos, tally.pile.key))


def stacks(standing: Standing, key: str, given: bool, batch: int | None = None) -> list[list[int]]:
    """Return a pile's bursts from typical to doubtful: the labelled photos, or the others."""
    piles = [index for index, pile in enumerate(standing.piles) if pile.key == key]
    members = np.flatnonzero(np.isin(standing.pile_of_row, piles))
    if not len(members):
        return []
    centre = sum(unit_length(standing.features(block)).sum(axis=0) for block in _blocks(members))
    rows = members[visible(standing, batch)[members] & (standing.is_given[members] == given)]
    score = _cosines(standing, rows, unit_length(np.asarray(centre)))
    if not given:
        own_columns = np.flatnonzero(np.isin(standing.pile_of_column, piles))
        score += 4 * standing.sorting.membership[np.ix_(rows, own_columns)].sum(axis=1)
    return _stacked(standing, rows, score)


def similar(standing: Standing, row: int, most: int, batch: int | None = None) -> list[list[int]]:
    """Return the ``most`` photos that look most like one, as bursts, the nearest first."""
    rows = np.flatnonzero(visible(standing, batch))
    score = _cosines(standing, rows, unit_length(standing.features(np.array([row]))[0]))
    nearest = np.argsort(-score, kind="stable")[:most]
    return _stacked(standing, rows[nearest], score[nearest])


def doubted(standing: Standing, batch: int | None = None) -> list[int]:
    """Return the labelled rows that the other labels speak clearly against, the worst first."""
    sorting, doubt = standing.sorting, standing.sorting.fitted["label_doubt"]
    rows = np.flatnonzero((doubt > CLEAR_DOUBT) & standing.is_given & visible(standing, batch))
    # A doubt belongs to the label that the model saw, which may have been corrected since.
    rows = rows[standing.pile_of_column[sorting.columns[rows]] == standing.pile_of_row[rows]]
    # The first label of a class has only other classes to be compared with.
    labels_of_pile = np.bincount(standing.pile_of_row[standing.is_given])
    rows = rows[labels_of_pile[standing.pile_of_row[rows]] > 1]
    rows = rows[np.argsort(-doubt[rows], kind="stable")]
    return [row for row in rows.tolist() if standing.given[sorting.paths[row]].basis != KEPT]


def neighbours_piles(standing: Standing, row: int, count: int = 20) -> np.ndarray:
    """Return each pile's share among the photos most like one, other than those of its burst."""
    rows = np.flatnonzero(standing.sorting.bursts != standing.sorting.bursts[row])
    score = _cosines(standing, rows, unit_length(standing.features(np.array([row]))[0]))
    nearest = rows[np.argsort(-score)[:count]]
    votes = np.bincount(standing.pile_of_row[nearest], minlength=len(standing.piles))
    return votes / max(len(nearest), 1)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // BLOCK_ROWS + 1)


def _cosines(standing: Standing, rows: np.ndarray, direction: np.ndarray) -> np.ndarray:
    parts = [unit_length(standing.features(block)) @ direction for block in _blocks(rows)]
    return np.concatenate(parts)


def _stacked(standing: Standing, rows: np.ndarray, score: np.ndarray) -> list[list[int]]:
    """Join the rows of each burst that share a pile. The best stack and its best row come first."""
    keys = standing.sorting.bursts[rows] * len(standing.piles) + standing.pile_of_row[rows]
    stack = np.unique(keys, return_inverse=True)[1]
    means = np.bincount(stack, score) / np.bincount(stack) if len(rows) else score
    order = np.lexsort((-score, stack, -means[stack]))
    joined: dict[int, list[int]] = {}
    for number, row in zip(stack[order].tolist(), rows[order].tolist(), strict=True):
        joined.setdefault(number, []).append(row)
    return list(joined.values())
