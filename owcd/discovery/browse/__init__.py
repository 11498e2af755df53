"""What each screen of the review page shows, as plain data: views of the table."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from owcd.discovery.audit import Sample, audit_figures
from owcd.discovery.browse.order import cosines, order_questions, stacked
from owcd.discovery.table import Table

CARDS, DOUBT_CARDS = 12, 3  # that are sent at a time
OPTIONS = 5
NEIGHBOURS = 20  # whose labels are the options for a doubted one
MOST_FRAMES = 30
MOST_SIMILAR = 300
MOST_MOVES = 8
WIDTHS = (20, 15, 10, 5)  # of the accuracy's interval, in points

Json = dict[str, Any]


class Screens:
    """A ``batch`` limits a screen to the photos that were added at one time."""

    def __init__(self, table: Table, features: Callable[[], np.ndarray]) -> None:
        self.table, self._features, self._piles = table, features, list(table.piles)
        self._paths, self._ids = table.catalogue.paths, table.catalogue.ids

    def overview(self, batch: int | None = None) -> Json:
        table, guesses = self.table, self.table.state.checks.guesses or {}
        in_batch, shown, piles = table.in_batch(batch), self._shown(), []
        for pile, number in table.piles.items():
            inside, groups = table.pile_of_row == number, table.groups_in(pile.key)
            given, covers = (
                int((inside & in_batch & table.is_given).sum()),
                np.flatnonzero(inside & shown),
            )
            piles.append(
                {
                    "key": pile.key,
                    "name": pile.name,
                    "discarded": pile.is_discarded,
                    "photos": int((inside & in_batch).sum()),
                    "given": given,
                    "mixed": not given and not set(groups).isdisjoint(table.mixed_groups),
                    "guesses": guesses.get("groups", {}).get(pile.key, []),
                    "cover": self._cover(covers),
                }
            )
        return {
            "names": table.settings.names,
            "verdict": guesses.get("verdict", ""),
            "piles": sorted(piles, key=lambda pile: (-pile["photos"], pile["key"])),
            "doubts": int(self._shown(batch)[list(table.doubted)].sum()),
            "held": len(set(self._awaiting_audit)),
            "batches": [
                {"date": date, "photos": len(ids)} for date, ids in table.catalogue.batches
            ],
        }

    def questions(self, batch: int | None = None) -> Json:
        table, (rows, _) = self.table, self.open_rows(batch)
        is_discarded = np.array([pile.is_discarded for pile in self._piles])
        rows = rows[~is_discarded[table.pile_of_row[rows]]]
        chances = table.chances(table.model.fitted["membership"][rows[:CARDS]])
        return {"cards": list(map(self._card, rows.tolist(), chances)), "left": len(rows)}

    def doubts(self, batch: int | None = None) -> Json:
        table, shown, cards = self.table, self._shown(batch), []
        rows = [row for row in table.doubted if shown[row]]
        for row in rows[:DOUBT_CARDS]:
            nearest, _ = self._nearest(row, table.bursts != table.bursts[row], NEIGHBOURS)
            votes = np.bincount(table.pile_of_row[nearest], minlength=len(table.piles))
            cards.append(self._card(row, votes / max(len(nearest), 1)))
        return {"cards": cards, "left": len(rows)}

    def pile(self, key: str, given: bool, batch: int | None = None) -> Json:
        """Show a pile from typical to doubtful: its labelled photos, or the others."""
        table, features = self.table, self._features()
        numbers = [number for pile, number in table.piles.items() if pile.key == key]
        members = np.flatnonzero(np.isin(table.pile_of_row, numbers))
        rows = members[self._shown(batch)[members] & (table.is_given[members] == given)]
        score = cosines(features, rows, like=members)
        if not given:
            score += 4 * table.chances(table.model.fitted["membership"][rows])[:, numbers].sum(
                axis=1
            )
        return self._grid(rows, score)

    def similar(self, photo_id: str, batch: int | None = None) -> Json:
        row = self.table.catalogue.row_of_id(photo_id)
        return self._grid(*self._nearest(row, self._shown(batch), MOST_SIMILAR))

    def audit(self) -> Json:
        """While photos wait for an answer, this holds no prediction of theirs, and no figure."""
        if waiting := self._awaiting_audit:
            cards = [{"path": self._paths[row], "id": self._ids[row]} for row in waiting[:CARDS]]
            size = self.table.ledger.audit_size
            return {"state": "open", "cards": cards, "left": len(waiting), "size": size}
        if (figures := audit_figures(self.table)) is None:
            return {"state": "none"}
        needed = zip(WIDTHS, map(Sample(self.table).answers_needed, WIDTHS), strict=True)
        return {"state": "done", "figures": figures, "needed": [pair for pair in needed if pair[1]]}

    def open_rows(self, batch: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to ask about, the most useful first, and those he could not tell."""
        table, shown = self.table, self._shown(batch)
        is_passed = np.zeros(len(shown), dtype=bool)
        for key, _ in table.ledger.answers_since(0):
            is_passed[table.catalogue.rows_of(key)] = True
        is_passed &= ~table.is_given
        order = order_questions(table, is_open=~table.is_given & ~is_passed)
        return order[shown[order]], np.flatnonzero(is_passed & shown)

    @cached_property
    def _awaiting_audit(self) -> list[int]:
        paths = Sample(self.table).open_paths() if self.table.ledger.audit else []
        return [self.table.catalogue.row_of[path] for path in paths]

    def _shown(self, batch: int | None = None) -> np.ndarray:
        """Return the rows ``[N]`` whose predictions may be seen: none that an audit waits for."""
        shown = self.table.in_batch(batch)
        shown[self._awaiting_audit] = False
        return shown

    def _cover(self, rows: np.ndarray) -> str | None:
        return self._ids[rows[self.table.model.sureness[rows].argmax()]] if len(rows) else None

    def _nearest(self, row: int, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(among)
        score = cosines(self._features(), rows, like=np.array([row]))
        nearest = np.argsort(-score, kind="stable")[:count]
        return rows[nearest], score[nearest]

    def _card(self, row: int, shares: np.ndarray) -> Json:
        table, piles = self.table, self._piles
        frames = np.flatnonzero((table.bursts == table.bursts[row]) & self._shown()).tolist()
        likeliest = np.argsort(-shares, kind="stable").tolist()
        named = [at for at in likeliest if piles[at].name and not piles[at].is_discarded]
        return {
            "path": self._paths[row],
            "id": self._ids[row],
            "pile": piles[table.pile_of_row[row]].key,
            "options": [[piles[at].key, round(float(shares[at]), 3)] for at in named[:OPTIONS]],
            "frames": sorted((self._paths[at], self._ids[at]) for at in frames[:MOST_FRAMES]),
        }

    def _grid(self, rows: np.ndarray, score: np.ndarray) -> Json:
        """Each photo is its path, its id, its place in ``piles``, and whether it is labelled."""
        piles, given = self.table.pile_of_row.tolist(), self.table.is_given.tolist()
        return {
            "piles": [pile.key for pile in self._piles],
            "stacks": [
                [(self._paths[row], self._ids[row], piles[row], given[row]) for row in stack]
                for stack in stacked(self.table, rows, score)
            ],
        }


def describe_change(before: Table, after: Table) -> Json:
    """Say how many photos came and went, and which ones the model has moved."""
    old, new = (
        dict(zip(each.catalogue.paths, each.labels, strict=True)) for each in (before, after)
    )
    moves = Counter(
        (old[path], label) for path, label in new.items() if old.get(path, label) != label
    )
    return {
        "added": len(new.keys() - old.keys()),
        "gone": len(old.keys() - new.keys()),
        "unreadable": len(after.catalogue.unreadable.keys() - before.catalogue.unreadable.keys()),
        "moved": moves.total(),
        "moves": [[*pair, count] for pair, count in moves.most_common(MOST_MOVES)],
    }
