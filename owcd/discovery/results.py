"""Turn a fitted model and the user's decisions into predictions, groups and a summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np

import owcd
from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.browsing import LEAST_COHESION, order_questions
from owcd.discovery.coverage import describe_coverage, measure_coverage
from owcd.discovery.decisions import UNDECIDED, Outcome, outcomes
from owcd.discovery.memory import Memory
from owcd.discovery.occasions import find_sites
from owcd.discovery.predictions import Prediction, predict_rows
from owcd.discovery.review import (
    MOST_TO_LABEL,
    Profile,
    Suspect,
    doubted_labels,
    profile_classes,
    suspect_labels,
    worth_labelling,
)
from owcd.discovery.rows import Rows
from owcd.discovery.trust import widen_range
from owcd.fileio.problems import Problem

SUMMARY_VERSION = 1
CONTACT_PHOTOS = 1200  # in all contact sheets together, which bounds the report's size


@dataclass(frozen=True)
class Results:
    """Lists of K hold the known classes and then the groups; lists of N follow ``rows``."""

    rows: Rows
    assigned: np.ndarray  # [N]
    predictions: list[Prediction]  # N
    outcomes: list[Outcome]  # K
    profiles: list[Profile]  # K
    suspects: list[Suspect]
    to_label: list[tuple[int, str]]
    count_range: tuple[int, int]
    mixed: tuple[str, ...] = ()  # the ids of groups that seem to hold several classes
    coverage: dict[str, Any] | None = None
    count_warning: str | None = None


def labels_of(rows: Rows, memory: Memory) -> list[str]:
    """Return each row's label, without the rest of the results."""
    classes = outcomes(rows.known, memory.groups, memory.decisions)
    return [classes[index].label for index in _membership(rows, memory).argmax(axis=1)]


def _membership(rows: Rows, memory: Memory) -> np.ndarray:
    """Return ``[N,K]`` over today's known classes and the groups, with every given label in force.

    The model may be older than some labels, and so lack their classes.
    """
    membership = _with_new_classes(memory.model["membership"], rows, memory)
    groups = {group: at for at, group in enumerate(memory.groups, len(rows.known))}
    fixed = rows.given.copy()
    for group, pinned in rows.pinned.items():
        fixed[pinned] = groups[group]
    membership[fixed >= 0] = 0
    membership[fixed >= 0, fixed[fixed >= 0]] = 1
    return membership


def _with_new_classes(fitted: np.ndarray, rows: Rows, memory: Memory) -> np.ndarray:
    """Give the model's probabilities ``[N, K]`` an empty column for each class named since."""
    place = {name: at for at, name in enumerate(rows.known)}
    widened = np.zeros((len(fitted), len(place) + len(memory.groups)), fitted.dtype)
    widened[:, [*map(place.__getitem__, memory.known), *range(len(place), widened.shape[1])]] = (
        fitted
    )
    return widened


def next_questions(rows: Rows, memory: Memory, count: int) -> list[int]:
    """Return the ``count`` rows that are most useful to label, given the labels as they are now."""
    is_open = rows.given < 0
    is_open[list(chain(*rows.pinned.values()))] = False
    return order_questions(memory.fitted, is_open)[:count].tolist()


def _suspects(
    rows: Rows,
    memory: Memory,
    model: CategoryDiscovery,
    assigned: np.ndarray,
    classes: list[Outcome],
) -> list[Suspect]:
    if np.isnan(model.label_doubt_).all():
        return suspect_labels(rows, assigned, classes)
    # A doubt belongs to the label that the model saw, which may have been corrected since.
    taught = set(memory.taught)
    is_current = [
        label >= 0 and (photo, rows.known[label]) in taught
        for photo, label in zip(rows.hashes, rows.given.tolist(), strict=True)
    ]

    def alone(doubted: np.ndarray) -> np.ndarray:
        return _with_new_classes(model.predict_proba(rows.features[doubted]), rows, memory)

    doubt = np.where(is_current, model.label_doubt_, np.nan)
    return doubted_labels(rows, doubt, alone, [outcome.label for outcome in classes])


def gather_results(rows: Rows, memory: Memory) -> Results:
    model = CategoryDiscovery.from_arrays(memory.model)
    classes = outcomes(rows.known, memory.groups, memory.decisions)
    membership = _membership(rows, memory)
    assigned = membership.argmax(axis=1)
    typicality = model.score_samples(rows.features)
    predictions = predict_rows(rows.paths, membership, typicality, classes)
    for row in chain(np.flatnonzero(rows.given >= 0).tolist(), *rows.pinned.values()):
        label, _, group = classes[assigned[row]]
        if label:
            predictions[row] = Prediction(rows.paths[row], label, "given", 1, False, group)
    suspects = _suspects(rows, memory, model, assigned, classes)
    for row, rival, _ in suspects:
        note = f"looks like {classes[rival].label or 'a discarded group'}"
        predictions[row] = predictions[row]._replace(unsure=True, note=note)
    each = int(np.clip(CONTACT_PHOTOS // len(classes), 2, 16))
    profiles = profile_classes(rows, membership, (each + 1) // 2, each // 2)
    suggested = next_questions(rows, memory, 4 * MOST_TO_LABEL)  # some may be discarded
    low, high = model.n_classes_range_
    added = len(rows.known) - len(memory.known)
    cohesion = zip(memory.groups, model.cohesion_[len(memory.known) :], strict=True)
    sites = find_sites(rows, memory, wanted=rows.given < 0)
    return Results(
        rows=rows,
        assigned=assigned,
        predictions=predictions,
        outcomes=classes,
        profiles=profiles,
        suspects=suspects,
        to_label=worth_labelling(rows, predictions, profiles, classes, suggested),
        count_range=(low + added, high + added),
        mixed=tuple(group for group, value in cohesion if value < LEAST_COHESION),
        coverage=measure_coverage(rows, assigned, model.groups_, sites),
        count_warning=model.count_warning(),
    )


def group_rows(results: Results, memory: Memory) -> list[list[Any]]:
    """Return the rows of groups.csv. A settled group stays listed when its photos are away."""
    profiles = dict(zip(memory.groups, results.profiles[len(results.rows.known) :], strict=True))
    listed = {group for group, profile in profiles.items() if profile.photos}
    table = []
    for group in sorted(listed.union(memory.settled), key=lambda id: (len(id), id)):
        name, merge_into, discard = memory.decisions.get(group, UNDECIDED)
        details: list[Any] = [0, "", ""]
        if group in listed:
            profile = profiles[group]
            details = [
                profile.photos,
                profile.nearest_known,
                results.rows.paths[profile.typical[0]],
            ]
        table.append([group, name, merge_into, "yes" * discard, *details, memory.run])
    return table


def summarise_results(
    results: Results, memory: Memory, problems: Sequence[Problem], facts: dict[str, Any]
) -> dict[str, Any]:
    """Return the content of summary.json; ``facts`` are about the run and not its result."""
    predictions, paths = results.predictions, results.rows.paths
    num_known = len(results.rows.known)
    kinds = Counter(row.kind for row in predictions)
    counts = Counter(row.label for row in predictions)
    discarded = counts.pop("", 0)
    # Merging and discarding move the estimate's range along with the count.
    shift = len(counts) - len(results.outcomes)
    low, high = (max(end + shift, num_known) for end in results.count_range)
    problems = [*problems, *describe_coverage(results.coverage)]
    problems += (
        [Problem("too_many_classes", results.count_warning)] if results.count_warning else []
    )
    return {
        "version": SUMMARY_VERSION,
        "owcd": owcd.__version__,
        **facts,
        "images": len(predictions),
        "labelled": kinds["given"],
        "in_known_classes": kinds["known"],
        "in_new_classes": kinds["new"] - discarded,
        "discarded": discarded,
        "unsure": sum(row.unsure for row in predictions),
        "num_classes": len(counts),
        "num_classes_range": [low, high],
        "num_known_classes": num_known,
        "num_new_classes": len(counts) - num_known,
        "classes": dict(counts.most_common()),
        "bursts": memory.bursts,
        "mixed_groups": list(results.mixed),
        "coverage": results.coverage,
        "trust": widen_range(memory.trust, (results.coverage or {}).get("covered", 100)),
        "suspect_labels": [
            {"path": paths[row], "label": predictions[row].label, "note": predictions[row].note}
            for row, _, _ in results.suspects
        ],
        "label_next": [{"path": paths[row], "reason": why} for row, why in results.to_label],
        "problems": [asdict(problem) for problem in problems],
    }
