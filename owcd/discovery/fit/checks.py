"""Compute what only the report needs, unless it is at hand. Only computing it imports torch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from owcd.discovery.fit.intake import Reporter
from owcd.discovery.fit.rows import Rows, chosen_rows, fingerprint, given_classes, stamp_of
from owcd.discovery.fit.sites import find_sites
from owcd.discovery.store.state import Checks
from owcd.discovery.table import Table
from owcd.estimator.methods import stored_method


def valid_checks(table: Table) -> Checks:
    """Return the stored checks, less those that no longer hold, and with their stamps gone."""
    checks, stamps = table.state.checks, dict(table.state.checks.stamps)
    if stamps.get("positions") != _map_stamp(table):
        stamps.pop("positions", None)
        checks = replace(checks, positions=Checks().positions)
    if stamps.get("trust") != _trust_stamp(table):
        stamps.pop("trust", None)
        checks = replace(checks, trust=None)
    return replace(checks, stamps=stamps)


def with_map_and_trust(table: Table, features: np.ndarray, say: Callable[[str], None]) -> Checks:
    from owcd.discovery.fit.layout import map_positions

    checks = valid_checks(table)
    if "positions" not in checks.stamps:
        say("Drawing the map")
        checks = replace(checks, positions=map_positions(features, table.settings.seed))
    if "trust" not in checks.stamps and _trust_stamp(table):
        say("Checking how far to trust the result")
        checks = replace(checks, trust=_check_sheets(table, features))
    stamps = {"positions": _map_stamp(table), "trust": _trust_stamp(table)}
    return replace(checks, stamps=checks.stamps | stamps)


def _of_sheets(table: Table) -> Table:
    """Answers are left out. The model asked for them, and for every correction among them."""
    return Table(table.state, table.ledger.of_sheets())


def _check_sheets(table: Table, features: np.ndarray) -> dict[str, Any]:
    from owcd.discovery.fit.trust import check_trust

    stored_method(table.settings.method)
    sheets = _of_sheets(table)
    rows = Rows(features, sheets.known, given_classes(sheets), table.bursts)
    sites = find_sites(table.catalogue, rows.given, wanted=rows.given >= 0)
    return check_trust(rows, table.settings, chosen_rows(sheets), sites)


def _map_stamp(table: Table) -> str:
    return stamp_of(table.settings.encoder.id, table.settings.seed, table.catalogue.ids)


def _trust_stamp(table: Table) -> str:
    """Empty where there is nothing to check."""
    sheets = _of_sheets(table)
    return fingerprint(sheets) if table.settings.trust_checks and sheets.known else ""


def with_guesses(table: Table, names: Sequence[str], images: Path, progress: Reporter) -> Checks:
    from owcd.discovery.fit.guesses import guess_names

    checks = table.state.checks
    stamp = stamp_of(table.state.grouping.fingerprint, names)
    if checks.guesses and checks.stamps.get("guesses") == stamp:
        return checks
    guesses = guess_names(table, names, images, progress) if names else None
    return replace(checks, guesses=guesses, stamps=checks.stamps | {"guesses": stamp})
