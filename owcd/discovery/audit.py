"""A random sample of the predictions, answered blind, and what it says of all the others."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import accumulate
from numbers import Integral
from typing import Any

import numpy as np

from owcd.discovery.decisions import outcomes
from owcd.discovery.edits import Audit, Given, PhotoKey
from owcd.discovery.estimates import (
    Answer,
    Estimate,
    estimate_accuracy,
    estimate_counts,
    sample_needed,
    spread_out,
)
from owcd.discovery.grouping import Rows
from owcd.discovery.memory import Memory
from owcd.discovery.results import labels_of
from owcd.discovery.said import Said
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.fileio.sheets import name_key


def require_size(n: Any) -> int:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise OwcdError(f"An audit asks about a whole number of photos from 1 up, not {n!r}.")
    return int(n)


def draw_audit(rows: Rows, memory: Memory, size: int, seed: int) -> Audit:
    """Freeze the predictions as they are, and choose where the sample starts among them."""
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise OwcdError(f"A seed is a whole number from 0 up, not {seed!r}.")
    generator = np.random.default_rng(seed)
    labels, bursts = labels_of(rows, memory), memory.model["groups"].tolist()
    is_given = _is_given(rows)
    predicted: dict[str, dict[int, list[PhotoKey]]] = defaultdict(lambda: defaultdict(list))
    for row in generator.permutation(len(labels)).tolist():
        if labels[row] and not is_given[row]:
            predicted[labels[row]][bursts[row]].append((rows.paths[row], rows.hashes[row]))
    total = sum(len(burst) for own in predicted.values() for burst in own.values())
    if not total:
        raise OwcdError("There is nothing to audit: every photo has a label or is discarded.")
    return Audit(
        predicted={label: list(own.values()) for label, own in predicted.items()},
        given=dict(Counter(label for row, label in enumerate(labels) if label and is_given[row])),
        start=int(generator.integers(total)),
        size=min(size, total),
    )


def _is_given(rows: Rows) -> np.ndarray:
    is_given = rows.given >= 0
    for pinned in rows.pinned.values():
        is_given[pinned] = True
    return is_given


class AuditState:
    """The latest audit of a log, and the answers that it has had."""

    def __init__(self, said: Said, memory: Memory) -> None:
        if said.audit is None:
            raise OwcdError("No audit has been started. Call start_audit, and answer its photos.")
        self.audit, self._said, self._memory = said.audit, said, memory
        bursts = [(label, each) for label, own in self.audit.predicted.items() for each in own]
        # Label by label and burst by burst, so that an even spread asks about few frames of each.
        self._photos = [(label, key, burst) for label, burst in bursts for key in burst]
        places = spread_out(len(self._photos), self.audit.start, said.audit_size)
        self._sample = [self._photos[place] for place in places]

    @property
    def total(self) -> int:
        return len(self._photos)

    def paths(self, first: int = 0) -> list[str]:
        """Return where the sample's photos are now, from the ``first`` on. Some may have gone."""
        present = set(self._memory.photo_keys)
        moved = {photo: path for path, photo in self._memory.photo_keys}
        keys = [(path, photo) for _, (path, photo), _ in self._sample[first:]]
        return [key[0] if key in present else moved[key[1]] for key in keys if key[1] in moved]

    def answers(self) -> list[Answer]:
        """Return the sample as far as the user has come, with None where he passed a photo over."""
        found = self._blind_labels()
        name_of = self._namer()
        answers = [
            Answer(label, name_of(found[photo]) if photo in found else None)
            for label, (_, photo), _ in self._sample
        ]
        # A stray label far down the list does not mean that all before it were passed over.
        lead = list(accumulate((-1 if truth is None else 1 for _, truth in answers), initial=0))
        return answers[: max(range(len(lead)), key=lambda place: (lead[place], place))]

    def _blind_labels(self) -> dict[str, Given]:
        """Return by photo id the labels that were given to the sample's photos or bursts alone.

        One that came with others, as when a whole group is confirmed, follows the prediction.
        """
        asked = {photo for _, _, burst in self._sample for _, photo in burst}
        found = {}
        for entry in self._said.labels_since_audit():
            if all(photo in asked for edit in entry for _, photo in edit.photos):
                for edit in entry:
                    found.update({photo: Given(edit.name, edit.group) for _, photo in edit.photos})
        return found

    def _namer(self) -> Callable[[Given], str | None]:
        """Spell an answer as the prediction would be spelt."""
        memory = self._memory
        key = str if memory.keep_case else name_key
        spelling = {key(name): name for name in (*self.audit.given, *self.audit.predicted)}

        def name_of(given: Given) -> str | None:
            name = given.name
            if given.group:  # the id stands for the group as it was audited, or else as it is now
                (now,) = outcomes([], [given.group], memory.decisions)
                name = given.group if given.group in self.audit.predicted else now.label
            return spelling.setdefault(key(name), name) if name else None

        return name_of

    def quality(self, rows: Rows) -> dict[str, Any]:
        answers = self.answers()
        answered = sum(truth is not None for _, truth in answers)
        if not answered:
            raise OwcdError("The audit has no answers yet. Label its photos, in their order.")
        sizes = Counter(label for label, _, _ in self._photos)
        counts, given = estimate_counts(answers, sizes), self.audit.given
        corrected = {
            name: Estimate(*(given.get(name, 0) + end for end in counts.get(name, (0, 0, 0))))
            for name in {**given, **counts}
        }
        # An unnamed group whose answers all name a class is no class itself.
        groups = corrected.keys() & self._memory.members.keys()
        emptied = {group for group in groups if not corrected[group].estimate}
        return {
            "accuracy": estimate_accuracy(answers, self.total),
            "counts": {name: corrected[name] for name in sorted(corrected.keys() - emptied)},
            "audited": self.total,
            "asked": len(self._sample),
            "answered": answered,
            "passed_over": len(answers) - answered,
            "outdated": self._outdated_by(rows),
        }

    def answers_needed(self, width: float) -> int:
        if not width > 0:
            raise OwcdError(f"An interval's width is a number of points above 0, not {width!r}.")
        answers = [answer for answer in self.answers() if answer.truth is not None]
        accuracy = estimate_accuracy(answers, self.total).estimate  # 50% with none, the worst case
        return max(sample_needed(accuracy, self.total, width) - len(answers), 0)

    def _outdated_by(self, rows: Rows) -> str | None:
        """Say what has changed since the audit began, other than by its own answers."""
        labels = labels_of(rows, self._memory)
        now, answered = dict(zip(rows.hashes, labels, strict=True)), self._blind_labels()
        if gone := sum(photo not in now for _, (_, photo), _ in self._photos):
            return f"{count_of(gone, 'audited photo')} left the collection. Start a new audit."
        # Copies of a photo share its id, and one of them may have had a label.
        audited, others = Counter(photo for _, (_, photo), _ in self._photos), Counter[str]()
        for row in np.argsort(_is_given(rows), kind="stable").tolist():
            audited[rows.hashes[row]] -= 1
            if audited[rows.hashes[row]] < 0 and labels[row]:
                others[labels[row]] += 1
        if others != Counter(self.audit.given):
            return "Photos outside the audit were added, removed or relabelled. Start a new audit."
        changed = sum(
            now[photo] != label and photo not in answered for label, (_, photo), _ in self._photos
        )
        if changed:
            return (
                f"The label of {count_of(changed, 'photo')} has changed since the audit began. The "
                "counts still hold, but the accuracy is that of the earlier labels."
            )
        return None
