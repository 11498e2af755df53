"""Turn a fitted model and the user's decisions into predictions, groups and a summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

import owcd
from owcd.apis.estimator import CategoryDiscovery
from owcd.discovery.decisions import UNDECIDED, Outcome, outcomes, settled_groups
from owcd.discovery.grouping import Rows
from owcd.discovery.memory import Memory
from owcd.discovery.predictions import Prediction, predict_rows
from owcd.discovery.review import Profile, Suspect, profile_classes, suspect_labels, worth_labelling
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


def gather_results(rows: Rows, memory: Memory) -> Results:
    model = CategoryDiscovery.from_arrays(memory.model)
    classes = outcomes(memory.known, memory.groups, memory.decisions)
    assigned = model.membership_.argmax(axis=1)
    typicality = model.score_samples(rows.features)
    predictions = predict_rows(rows.paths, model.membership_, typicality, classes)
    for row in np.flatnonzero(rows.given >= 0).tolist():
        predictions[row] = Prediction(
            rows.paths[row], rows.known[rows.given[row]], "given", 1, False
        )
    suspects = suspect_labels(rows, assigned, classes)
    for row, rival, _ in suspects:
        note = f"looks like {classes[rival].label or 'a discarded group'}"
        predictions[row] = predictions[row]._replace(unsure=True, note=note)
    each = int(np.clip(CONTACT_PHOTOS // len(classes), 2, 16))
    profiles = profile_classes(rows, model.membership_, (each + 1) // 2, each // 2)
    to_label = worth_labelling(rows, predictions, profiles, classes)
    span = model.n_classes_range_
    return Results(rows, assigned, predictions, classes, profiles, suspects, to_label, span)


def group_rows(results: Results, memory: Memory) -> list[list[Any]]:
    """Return the rows of groups.csv. A settled group stays listed when its photos are away."""
    profiles = dict(zip(memory.groups, results.profiles[len(memory.known) :], strict=True))
    listed = {group for group, profile in profiles.items() if profile.photos}
    table = []
    for group in sorted(
        listed.union(settled_groups(memory.decisions)), key=lambda id: (len(id), id)
    ):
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
    kinds = Counter(row.kind for row in predictions)
    counts = Counter(row.label for row in predictions)
    discarded = counts.pop("", 0)
    # Merging and discarding move the estimate's range along with the count.
    shift = len(counts) - len(results.outcomes)
    low, high = (max(end + shift, len(memory.known)) for end in results.count_range)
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
        "num_known_classes": len(memory.known),
        "num_new_classes": len(counts) - len(memory.known),
        "classes": dict(counts.most_common()),
        "trust": memory.trust,
        "suspect_labels": [
            {"path": paths[row], "label": predictions[row].label, "note": predictions[row].note}
            for row, _, _ in results.suspects
        ],
        "label_next": [{"path": paths[row], "reason": why} for row, why in results.to_label],
        "problems": [asdict(problem) for problem in problems],
    }
