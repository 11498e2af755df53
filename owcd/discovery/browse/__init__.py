"""What each screen of the review page shows, as plain data: views of the table."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from owcd.discovery.audit import Sample, audit_figures, can_be_audited
from owcd.discovery.audit.estimates import wilson
from owcd.discovery.browse.order import cosines, order_questions, stacked
from owcd.discovery.table import Table

CARDS, DOUBT_CARDS = 12, 3  # that are sent at a time
OPTIONS = 9
NEIGHBOURS = 20  # whose labels are the options for a doubted one
MOST_FRAMES = 30
MOST_SIMILAR = 300
AUDIT_SIZES = (50, 100, 400)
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
        # A group that only labels held together goes at the next fit, once those are taken back.
        leaving = {label for _, label in table.learned}.intersection(table.members)
        leaving -= set(table.settled)
        for pile, number in table.piles.items():
            if pile.key in leaving:
                continue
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
            "audit": self.audit_entry,
            "tallies": table.tallies,
            "batches": [
                {"date": date, "photos": int(table.in_batch(number).sum())}
                for number, (date, _) in enumerate(table.catalogue.batches)
            ],
        }

    def questions(self, batch: int | None = None, first: str = "") -> Json:
        """The photo at the path ``first`` comes first, if it is still to be asked about."""
        table, (rows, _) = self.table, self.open_rows(batch)
        is_discarded = np.array([pile.is_discarded for pile in self._piles])
        rows = self._led_by(first, rows[~is_discarded[table.pile_of_row[rows]]])
        chances = table.chances(table.model.fitted["membership"][rows[:CARDS]])
        return {"cards": list(map(self._card, rows.tolist(), chances)), "left": len(rows)}

    def doubts(self, batch: int | None = None, first: str = "") -> Json:
        table, shown, cards = self.table, self._shown(batch), []
        rows = self._led_by(first, np.array([row for row in table.doubted if shown[row]], int))
        for row in rows[:DOUBT_CARDS].tolist():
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

    @property
    def audit_entry(self) -> int:
        """The number by which the latest audit is known, or 0."""
        return self.table.ledger.audit.entry if self.table.ledger.audit else 0

    def audit(self, batch: int | None = None) -> Json:
        """While photos wait for an answer, this holds no prediction of theirs, and no figure."""
        table = self.table
        about: Json = {"audit": self.audit_entry, "has_earlier": len(table.ledger.audits) > 1}
        if waiting := self._awaiting_audit:
            cards = [{"path": self._paths[row], "id": self._ids[row]} for row in waiting[:CARDS]]
            size = Sample(table).size
            return {**about, "state": "open", "cards": cards, "left": len(waiting), "size": size}
        total = int(can_be_audited(table, batch).sum())
        about |= {"total": total, "sizes": _audit_sizes(total)}
        if (figures := audit_figures(table)) is None:
            return {**about, "state": "none"}
        # Where one number of answers reaches several widths, the narrowest stands.
        widths = dict(zip(map(Sample(table).answers_needed, WIDTHS), WIDTHS, strict=True))
        needed = [(width, more) for more, width in widths.items() if more]
        return {**about, "state": "done", "figures": figures, "needed": needed}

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

    def _led_by(self, path: str, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(rows != self.table.catalogue.row_of.get(path, -1), kind="stable")]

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


def _audit_sizes(total: int) -> list[tuple[int, int]]:
    """Return sizes for an audit of ``total`` predictions, each with its margin at worst."""
    sizes = sorted({min(size, total) for size in AUDIT_SIZES} - {0})
    return [(size, round(100 * wilson(size / 2, size, total)[1] - 50)) for size in sizes]
