"""Compute what only the report needs, unless it is at hand."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from owcd.discovery.fit.guesses import guess_names
from owcd.discovery.fit.intake import Reporter
from owcd.discovery.fit.layout import map_positions
from owcd.discovery.fit.rows import Rows, chosen_rows, given_classes, stamp_of
from owcd.discovery.fit.sites import find_sites
from owcd.discovery.fit.trust import check_trust
from owcd.discovery.store.state import Checks
from owcd.discovery.table import Table
from owcd.estimator.methods import stored_method


def with_map_and_trust(table: Table, features: np.ndarray, say: Callable[[str], None]) -> Checks:
    settings, checks = table.settings, table.state.checks
    stamp = stamp_of(settings.encoder.id, settings.seed, table.catalogue.ids)
    if checks.stamps.get("positions") != stamp:
        say("Drawing the map")
        positions = map_positions(features, settings.seed)
        checks = replace(checks, positions=positions, stamps=checks.stamps | {"positions": stamp})
    stamp = table.state.grouping.fingerprint
    if checks.stamps.get("trust") == stamp:
        return checks
    if not (settings.trust_checks and table.known):
        return replace(checks, trust=None, stamps=checks.stamps | {"trust": ""})
    stored_method(settings.method)
    say("Checking how far to trust the result")
    rows = Rows(features, table.known, given_classes(table), table.bursts)
    sites = find_sites(table.catalogue, rows.given, wanted=rows.given >= 0)
    trust = check_trust(rows, settings, chosen_rows(table), sites)
    return replace(checks, trust=trust, stamps=checks.stamps | {"trust": stamp})


def with_guesses(table: Table, names: Sequence[str], images: Path, progress: Reporter) -> Checks:
    checks = table.state.checks
    stamp = stamp_of(table.state.grouping.fingerprint, names)
    if checks.guesses and checks.stamps.get("guesses") == stamp:
        return checks
    guesses = guess_names(table, names, images, progress) if names else None
    return replace(checks, guesses=guesses, stamps=checks.stamps | {"guesses": stamp})
