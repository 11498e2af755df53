"""A random sample of the predictions, answered blind, and what it says of all the others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from itertools import accumulate
from numbers import Integral
from typing import TYPE_CHECKING, Any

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
from owcd.discovery.memory import Memory
from owcd.discovery.said import Said
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.fileio.sheets import name_key

if TYPE_CHECKING:
    from owcd.discovery.standing import Standing


def require_size(n: Any) -> int:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise OwcdError(f"An audit asks about a whole number of photos from 1 up, not {n!r}.")
    return int(n)


def draw_audit(standing: "Standing", size: int, seed: int, batch: int | None = None) -> Audit:
    """Freeze the predictions as they are, and choose where the sample starts among them."""
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise OwcdError(f"A seed is a whole number from 0 up, not {seed!r}.")
    generator, sorting = np.random.default_rng(seed), standing.sorting
    labels, bursts = standing.labels, sorting.bursts.tolist()
    rows = generator.permutation(np.flatnonzero(standing.in_batch(batch)))
    predicted: dict[str, dict[int, list[PhotoKey]]] = defaultdict(lambda: defaultdict(list))
    for row in rows[~standing.is_given[rows]].tolist():
        if labels[row]:
            predicted[labels[row]][bursts[row]].append((sorting.paths[row], sorting.ids[row]))
    total = sum(len(burst) for own in predicted.values() for burst in own.values())
    if not total:
        raise OwcdError("There is nothing to audit: every photo has a label or is discarded.")
    return Audit(
        predicted={label: list(own.values()) for label, own in predicted.items()},
        given=dict(Counter(labels[row] for row in rows[standing.is_given[rows]] if labels[row])),
        start=int(generator.integers(total)),
        size=min(size, total),
        batch=batch,
    )


def audit_figures(standing: "Standing") -> dict[str, Any] | None:
    """Return `AuditState.quality`, or None if there is no audit with an answer."""
    state = standing.audit
    if state is None or not any(truth for _, truth in state.answers()):
        return None
    return state.quality(standing)


def _with_given(counts: Mapping[str, Estimate], given: Mapping[str, int]) -> dict[str, Estimate]:
    """The labels that the user gave before the audit are certain."""
    return {
        name: Estimate(*(given.get(name, 0) + end for end in counts.get(name, (0, 0, 0))))
        for name in {**given, **counts}
    }


class AuditState:
    """The latest audit of a log, and the answers that it has had."""

    def __init__(self, said: Said, memory: Memory) -> None:
        if said.audit is None:
            raise OwcdError("No audit has been started. Call start_audit, and answer its photos.")
        self.audit, self._said, self._memory = said.audit, said, memory
        bursts = [(label, each) for label, own in self.audit.predicted.items() for each in own]
        # Label by label and burst by burst, so that an even spread asks about few frames of each.
        # The log gives the keys back as lists.
        self._photos = [
            (label, (path, photo), burst) for label, burst in bursts for path, photo in burst
        ]
        places = spread_out(len(self._photos), self.audit.start, said.audit_size)
        self._sample = [self._photos[place] for place in places]

    @property
    def total(self) -> int:
        return len(self._photos)

    def paths(self, first: int = 0) -> list[str]:
        """Return where the sample's photos are now, from the ``first`` on. Some may have gone."""
        return self._find([key for _, key, _ in self._sample[first:]])

    def open_paths(self) -> list[str]:
        """Return those of `paths` that have had neither an answer nor a "can't tell"."""
        found = self.blind_labels()
        return self._find([key for _, key, _ in self._sample if key[1] not in found])

    def _find(self, keys: list[PhotoKey]) -> list[str]:
        wanted = {photo for _, photo in keys}
        present = [(each.path, each.id) for each in self._memory.files if each.id in wanted]
        in_place, moved = set(present), {photo: path for path, photo in present}
        return [key[0] if key in in_place else moved[key[1]] for key in keys if key[1] in moved]

    def answers(self) -> list[Answer]:
        """Return the sample as far as the user has come, with None where he passed a photo over."""
        found = self.blind_labels()
        name_of = self._namer()
        answers = [
            Answer(label, name_of(found[photo]) if photo in found else None)
            for label, (_, photo), _ in self._sample
        ]
        # A stray label far down the list does not mean that all before it were passed over.
        lead = list(accumulate((-1 if truth is None else 1 for _, truth in answers), initial=0))
        return answers[: max(range(len(lead)), key=lambda place: (lead[place], place))]

    def blind_labels(self) -> dict[str, Given]:
        """Return by photo id the labels that were given to the sample's photos or bursts alone.

        One that came with others, as when a whole group is confirmed, follows the prediction.
        """
        asked = {photo for _, _, burst in self._sample for _, photo in burst}
        found = {}
        for entry in self._said.labels_since_audit():
            is_blind = not any(edit.basis for edit in entry)
            if is_blind and all(photo in asked for edit in entry for _, photo in edit.photos):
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

    def quality(self, standing: "Standing") -> dict[str, Any]:
        answers = self.answers()
        answered = sum(truth is not None for _, truth in answers)
        if not answered:
            raise OwcdError("The audit has no answers yet. Label its photos, in their order.")
        sizes = Counter(label for label, _, _ in self._photos)
        given = self.audit.given
        corrected = _with_given(estimate_counts(answers, sizes), given)
        # An unnamed group whose answers all name a class is no class itself.
        groups = corrected.keys() & self._memory.members.keys()
        emptied = {group for group in groups if not corrected[group].estimate}
        return {
            "accuracy": estimate_accuracy(answers, self.total),
            "counts": {name: corrected[name] for name in sorted(corrected.keys() - emptied)},
            "uncorrected": dict(sizes + Counter(given)),
            "audited": self.total,
            "asked": len(self._sample),
            "answered": answered,
            "passed_over": len(answers) - answered,
            "outdated": self._outdated_by(standing),
            "batch": self.audit.batch,
        }

    def counts_in_parts(
        self, part_of: Mapping[str, Hashable], standing: "Standing"
    ) -> dict[Hashable, dict[str, Estimate]]:
        """Correct the counts in each part of the collection, by the answers that fell into it.

        ``part_of`` gives each path's part, such as its site.
        """
        sorting = standing.sorting
        sizes: dict[Hashable, Counter[str]] = defaultdict(Counter)
        given: dict[Hashable, Counter[str]] = defaultdict(Counter)
        answers = defaultdict(list)

        def path_now(key: PhotoKey) -> str:
            if key in sorting.keys or key[1] not in sorting.row_of_id:
                return key[0]
            return sorting.paths[sorting.row_of_id[key[1]]]

        audited = set()
        for label, key, _ in self._photos:
            audited.add(path := path_now(key))
            sizes[part_of.get(path)][label] += 1
        for (_, key, _), answer in zip(self._sample, self.answers(), strict=False):
            answers[part_of.get(path_now(key))].append(answer)
        for path, label in zip(sorting.paths, standing.labels, strict=True):
            if label and path not in audited:
                given[part_of.get(path)][label] += 1
        return {
            part: _with_given(estimate_counts(answers[part], sizes[part]), given[part])
            for part in set(part_of.values())
        }

    def answers_needed(self, width: float) -> int:
        if not width > 0:
            raise OwcdError(f"An interval's width is a number of points above 0, not {width!r}.")
        answers = [answer for answer in self.answers() if answer.truth is not None]
        accuracy = estimate_accuracy(answers, self.total).estimate  # 50% with none, the worst case
        return max(sample_needed(accuracy, self.total, width) - len(answers), 0)

    def _outdated_by(self, standing: "Standing") -> str | None:
        """Say what has changed since the audit began, other than by its own answers."""
        labels, ids = standing.labels, standing.sorting.ids
        now = dict(zip(ids, labels, strict=True))
        if gone := sum(photo not in now for _, (_, photo), _ in self._photos):
            return f"{count_of(gone, 'audited photo')} left the collection. Start a new audit."
        # Copies of a photo share its id, and one of them may have had a label.
        audited, others = Counter(photo for _, (_, photo), _ in self._photos), Counter[str]()
        rows = np.flatnonzero(standing.in_batch(self.audit.batch))
        for row in rows[np.argsort(standing.is_given[rows], kind="stable")].tolist():
            audited[ids[row]] -= 1
            if audited[ids[row]] < 0 and labels[row]:
                others[labels[row]] += 1
        if others != Counter(self.audit.given):
            return "Photos outside the audit were added, removed or relabelled. Start a new audit."
        answered, row_of = self.blind_labels(), standing.sorting.row_of
        if revised := {
            ids[row_of[path]]
            for path, given in standing.given.items()
            if given.basis
            and (answer := answered.get(ids[row_of[path]], Given())).text
            and name_key(answer.text) != name_key(given.text)
        }:
            return (
                f"You have since changed the label of {count_of(len(revised), 'photo')} that the "
                "audit asked about. Its figures rest on your first answers."
            )
        changed = sum(
            now[photo] != label and photo not in answered for label, (_, photo), _ in self._photos
        )
        if changed:
            return (
                f"The label of {count_of(changed, 'photo')} has changed since the audit began. The "
                "counts still hold, but the accuracy is that of the earlier labels."
            )
        return None
