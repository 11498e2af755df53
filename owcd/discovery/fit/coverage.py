"""Tell whether the labels speak for the whole collection, or only for a part of it."""

from typing import Any

import numpy as np

from owcd.discovery.fit.rows import Rows, unit_length
from owcd.fileio.problems import Problem

SAMPLE_ROWS = 2000
LEAST_ROWS = 20  # labelled, and added to known classes; fewer can show nothing
USUAL = 0.9  # the share of labelled photos whose nearest other label counts as near
LEAST_AT_SITES = 70  # percent; below either of these the labels cover only a part
LEAST_ALIKE = 70


def measure_coverage(
    rows: Rows, is_known: np.ndarray, sites: np.ndarray | None
) -> dict[str, Any] | None:
    """Return the percentages of unlabelled photos that the labels cover, by site and by looks.

    ``is_known [N]`` marks the rows in known classes. Without both kinds of photo, it returns None.
    """
    given, bursts = rows.given >= 0, rows.bursts
    if given.all() or not given.any():
        return None
    coverage: dict[str, Any] = dict.fromkeys(("sites", "sites_with_labels", "at_those_sites"))
    shares = [100.0]
    if sites is not None:
        at_sites = 100 * float(np.isin(sites[~given], sites[given]).mean())
        coverage["sites"], coverage["sites_with_labels"] = len(set(sites)), len(set(sites[given]))
        coverage["at_those_sites"] = round(at_sites, 1)
        shares += [at_sites] if at_sites < LEAST_AT_SITES else []
    added = is_known & ~np.isin(bursts, bursts[given])
    alike = _share_alike(rows.features, _sample(given, bursts), _sample(added, bursts))
    shares += [alike] if alike is not None and alike < LEAST_ALIKE else []
    return {**coverage, "like_labelled": alike, "covered": round(min(shares), 1)}


def describe_coverage(coverage: dict[str, Any] | None) -> list[Problem]:
    if coverage is None or coverage["covered"] == 100:
        return []
    if coverage["covered"] == coverage["at_those_sites"]:
        reason = (
            f"they come from {coverage['sites_with_labels']:,} of {coverage['sites']:,} sites or "
            f"folders, which hold {coverage['covered']:.0f}% of the unlabelled photos"
        )
    else:
        reason = (
            f"only about {coverage['covered']:.0f}% of the photos that were added to your classes "
            "look much like a labelled one"
        )
    message = (
        f"The labels cover only part of the collection, as {reason}. The rest may be sorted far "
        "worse than the checks suggest. Label some photos from there too."
    )
    return [Problem("partial_labels", message)]


def widen_range(trust: dict[str, Any] | None, covered: float) -> dict[str, Any] | None:
    """Let the held-out range allow for the photos that the labels do not speak for.

    Those are taken to fare as photos at held-out sites do at worst, or else to be all wrong.
    """
    if not trust or not trust["held_out"] or covered == 100:
        return trust
    low, high = trust["held_out"]["range"]
    elsewhere = min(low, trust["held_out_sites"]["range"][0]) if trust.get("held_out_sites") else 0
    low = round(elsewhere + (low - elsewhere) * covered / 100, 1)
    return {**trust, "held_out": {**trust["held_out"], "range": [low, high]}}


def _sample(wanted: np.ndarray, bursts: np.ndarray) -> np.ndarray:
    """Return one row of each ``wanted`` burst. The order of rows is that of hashes, and random."""
    rows = np.flatnonzero(wanted)
    return np.sort(rows[np.unique(bursts[rows], return_index=True)[1]])[:SAMPLE_ROWS]


def _share_alike(features: np.ndarray, labelled: np.ndarray, added: np.ndarray) -> float | None:
    """Random labels lie as near to the ``added`` rows as to each other, which gives about 100."""
    if min(len(labelled), len(added)) < LEAST_ROWS:
        return None
    examples = unit_length(features[labelled])
    among = examples @ examples.T
    np.fill_diagonal(among, -1)
    near = np.quantile(among.max(axis=1), 1 - USUAL)
    share = np.mean((unit_length(features[added]) @ examples.T).max(axis=1) >= near)
    return round(100 * min(1, float(share) / USUAL), 1)
