"""What each screen shows, as plain data for the page."""

from typing import Any

import numpy as np

from owcd.discovery import browsing
from owcd.discovery.audit import audit_figures
from owcd.discovery.standing import Standing

CARDS = 12  # questions that are sent at a time
OPTIONS = 5
MOST_FRAMES = 30
MOST_SIMILAR = 300
WIDTHS = (20, 15, 10, 5)  # of the accuracy's interval, in points

Json = dict[str, Any]


def overview(standing: Standing, batch: int | None) -> Json:
    ids, guesses = standing.sorting.ids, standing.memory.guesses or {}
    return {
        "names": standing.memory.names,
        "verdict": guesses.get("verdict", ""),
        "piles": [
            {
                "key": tally.pile.key,
                "name": tally.pile.name,
                "discarded": tally.pile.is_discarded,
                "photos": tally.photos,
                "given": tally.given,
                "mixed": tally.is_mixed,
                "guesses": guesses.get("groups", {}).get(tally.pile.key, []),
                "cover": None if tally.cover is None else ids[tally.cover],
            }
            for tally in browsing.tallies(standing, batch)
        ],
        "doubts": len(browsing.doubted(standing, batch)),
        "held": len(set(standing.awaiting_audit)),
        "batches": [
            {"date": each["date"], "photos": len(each["photos"])}
            for each in standing.memory.batches
        ],
    }


def questions(standing: Standing, batch: int | None) -> Json:
    rows, shown = browsing.questions(standing, batch), browsing.visible(standing)
    is_discarded = np.array([pile.is_discarded for pile in standing.piles])
    rows = rows[~is_discarded[standing.pile_of_row[rows]]]
    cards = [
        _card(standing, row, shown, browsing.chances(standing, row))
        for row in rows[:CARDS].tolist()
    ]
    return {"cards": cards, "left": len(rows)}


def doubts(standing: Standing, batch: int | None) -> Json:
    rows, shown = browsing.doubted(standing, batch), browsing.visible(standing)
    cards = [
        _card(standing, row, shown, browsing.neighbours_piles(standing, row)) for row in rows[:3]
    ]
    return {"cards": cards, "left": len(rows)}


def pile(standing: Standing, key: str, given: bool, batch: int | None) -> Json:
    return _grid(standing, browsing.stacks(standing, key, given, batch))


def similar(standing: Standing, row: int, batch: int | None) -> Json:
    return _grid(standing, browsing.similar(standing, row, MOST_SIMILAR, batch))


def audit(standing: Standing) -> Json:
    """While photos wait for an answer, this holds nothing of their predictions, and no figure."""
    state, sorting = standing.audit, standing.sorting
    if state is None:
        return {"state": "none"}
    if waiting := standing.awaiting_audit:
        cards = [{"path": sorting.paths[row], "id": sorting.ids[row]} for row in waiting[:CARDS]]
        size = standing.said.audit_size
        return {"state": "open", "cards": cards, "left": len(waiting), "size": size}
    if (figures := audit_figures(standing)) is None:
        return {"state": "none"}
    return {
        "state": "done",
        "figures": figures,
        "needed": [[width, more] for width in WIDTHS if (more := state.answers_needed(width))],
    }


def _card(standing: Standing, row: int, shown: np.ndarray, shares: np.ndarray) -> Json:
    sorting, piles = standing.sorting, standing.piles
    frames = np.flatnonzero((sorting.bursts == sorting.bursts[row]) & shown).tolist()
    likeliest = np.argsort(-shares, kind="stable").tolist()
    named = [at for at in likeliest if piles[at].name and not piles[at].is_discarded]
    return {
        "path": sorting.paths[row],
        "id": sorting.ids[row],
        "pile": piles[standing.pile_of_row[row]].key,
        "options": [[piles[at].key, round(float(shares[at]), 3)] for at in named[:OPTIONS]],
        "frames": sorted((sorting.paths[at], sorting.ids[at]) for at in frames[:MOST_FRAMES]),
    }


def _grid(standing: Standing, stacks: list[list[int]]) -> Json:
    """Each photo is its path, its id, its pile's place in ``piles``, and whether it is labelled."""
    paths, ids = standing.sorting.paths, standing.sorting.ids
    piles, given = standing.pile_of_row.tolist(), standing.is_given.tolist()
    return {
        "piles": [pile.key for pile in standing.piles],
        "stacks": [
            [(paths[row], ids[row], piles[row], given[row]) for row in stack] for stack in stacks
        ],
    }
