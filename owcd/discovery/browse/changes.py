"""Say what edits and fits have changed."""

from collections import Counter
from typing import Any

from owcd.discovery.edits import Count, DiscardClass, Dissolve, Given, Label, Rename
from owcd.discovery.edits.ledger import Action
from owcd.discovery.table import Table
from owcd.fileio.problems import count_of

MOST_MOVES = 12


def describe_change(before: Table, after: Table) -> dict[str, Any]:
    """Say how many photos came and went, and which ones have another label. A rename is none."""
    since, renamed = before.ledger.revision, after.ledger.renamed
    now = {label: after.respelt(renamed(Given(label), since)).text for label in set(before.labels)}
    old = dict(zip(before.catalogue.paths, map(now.get, before.labels), strict=True))
    new = dict(zip(after.catalogue.paths, after.labels, strict=True))
    moves = Counter(
        (old[path], label) for path, label in new.items() if old.get(path, label) != label
    )
    added, earlier_ids = new.keys() - old.keys(), before.catalogue.rows_of_id
    return {
        "added": len(added),
        "copies": sum(after.catalogue.key_of(path)[1] in earlier_ids for path in added),
        "gone": len(old.keys() - new.keys()),
        "unreadable": len(after.catalogue.unreadable.keys() - before.catalogue.unreadable.keys()),
        "moved": moves.total(),
        "moves": [[*pair, count] for pair, count in moves.most_common(MOST_MOVES)],
    }


def describe_progress(start: Table, now: Table) -> dict[str, Any]:
    """Say what has been answered since the ``start`` of a review, and what came of it."""
    earlier = [each for each in now.ledger.actions if each.entry <= start.ledger.revision]
    return {
        **describe_change(start, now),
        "answers": len(now.ledger.actions) - len(earlier),
        "earlier_answers": len(earlier),
        "labelled": [len(start.given), len(now.given)],
        "last_earlier": _in_words(earlier[-1]) if earlier else None,
    }


def _in_words(action: Action) -> dict[str, Any]:
    phrases = []
    for group, (_, new) in action.changes.items():
        label = new.name or new.merge_into or group
        phrases.append(f"{group} discarded" if new.discard else f"{group} is now {label}")
    for edit in action.edits:
        match edit:
            case Label(photos, name, group):
                subject = photos[0][0] if len(photos) == 1 else count_of(len(photos), "photo")
                phrases.insert(0, f"{subject} labelled as {name or group or 'no class'}")
            case Count((path, _)):
                phrases.insert(0, f"a count for {path}")
            case Rename(spellings, name, group):
                phrases.insert(0, f"{spellings[0]} is now {name or group}")
            case DiscardClass(name, discard):
                phrases.insert(0, f"{name} {'discarded' if discard else 'restored'}")
            case Dissolve():
                phrases.insert(0, "discarded photos restored")
    return {"entry": action.entry, "text": phrases[0] if phrases else "a decision on a group"}
