"""The content of summary.json, which the report and the terminal show too."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

import owcd
from owcd.discovery.audit import audit_figures
from owcd.discovery.fit.checks import valid_checks
from owcd.discovery.fit.coverage import describe_coverage, measure_coverage, widen_range
from owcd.discovery.fit.rows import Rows, given_classes
from owcd.discovery.fit.sites import find_sites
from owcd.discovery.table import Table
from owcd.estimator.stored import count_warning
from owcd.fileio.problems import Problem, count_of
from owcd.photos.boxes import EMPTY, count_boxes

SUMMARY_VERSION = 1


def summarise(table: Table, features: np.ndarray, assigned: np.ndarray) -> dict[str, Any]:
    """``assigned [N]`` is each row's place among the known classes and the groups."""
    settings, catalogue, rows = table.settings, table.catalogue, table.sorted_rows
    checks, fitted = valid_checks(table), table.model.fitted
    known = [name for name in table.names if name not in table.discarded]
    kinds, counts = Counter(row.kind for row in rows), Counter(row.label for row in rows)
    discarded, given = counts.pop("", 0), given_classes(table)
    sites = find_sites(catalogue, given, wanted=given < 0)
    taught = Rows(features, table.known, given, table.bursts)
    coverage = measure_coverage(taught, assigned < len(table.names), sites)
    # New names, merges and discards move the estimate's range along with the count.
    shift = len(counts) - fitted["membership"].shape[1]
    problems = [*catalogue.problems, *describe_coverage(coverage)]
    if warning := count_warning(fitted):
        problems.append(Problem("too_many_classes", warning))
    trust = checks.trust and _with_todays_names(checks.trust, table)
    return {
        "version": SUMMARY_VERSION,
        "owcd": owcd.__version__,
        "labels_from": catalogue.labels_from,
        "image_size": settings.encoder.image_size,
        "precision": settings.encoder.precision,
        "frame": settings.encoder.frame,
        "encoder_choice": catalogue.encoder_choice and catalogue.encoder_choice._asdict(),
        "boxes": catalogue.boxes and count_boxes(catalogue.paths, catalogue.aside),
        "empty_frames": _empty_frames(table),
        "name_guesses": checks.guesses,
        "method": settings.method,
        "seed": settings.seed,
        "count_given": settings.classes is not None,
        "unreadable": len(catalogue.unreadable),
        "images": len(rows),
        "labelled": kinds["given"],
        "in_known_classes": kinds["known"],
        "in_new_classes": kinds["new"] - discarded,
        "discarded": discarded,
        "unsure": sum(row.unsure for row in rows),
        "num_classes": len(counts),
        "num_classes_range": [
            max(end + shift, len(known)) for end in fitted["n_classes_range"].tolist()
        ],
        "num_known_classes": len(known),
        "num_new_classes": len(counts) - len(known),
        "classes": dict(counts.most_common()),
        "bursts": table.state.grouping.bursts,
        "mixed_groups": table.mixed_groups,
        "coverage": coverage,
        "trust": widen_range(trust, coverage["covered"] if coverage else 100),
        "checks_are_due": "trust" not in checks.stamps and settings.trust_checks,
        "suspect_labels": [
            {"path": rows[row].path, "label": rows[row].label, "note": rows[row].note}
            for row in table.doubted
        ],
        "problems": [asdict(problem) for problem in problems],
        "audit": audit_figures(table),
    }


def _with_todays_names(trust: dict[str, Any], table: Table) -> dict[str, Any]:
    """The checks know each class by its name in the sheets."""
    now = {first: name for name, first in table.ledger.sheet_names().items()}
    checks = {
        key: check | {"classes": {now.get(name, name): each for name, each in classes.items()}}
        for key, check in trust.items()
        if isinstance(check, dict) and (classes := check.get("classes"))
    }
    return trust | checks


def _empty_frames(table: Table) -> dict[str, Any] | None:
    count = len(table.catalogue.empties.keys() - table.given_aside.keys())
    doubted = sum(row.kind == EMPTY and row.unsure for row in table.rows)
    verdict = (
        f"Set aside as empty: {count_of(count, 'frame')} in which nothing has changed. "
        "No other figure counts them, and --no-empties sorts them too."
        if count
        else f"Flagged as unsure: {count_of(doubted, 'photo')} without a box that may hold "
        "something. In predictions.csv, the least confident are the likeliest."
    )
    return (
        {"set_aside": count, "doubted": doubted, "verdict": verdict} if count or doubted else None
    )
