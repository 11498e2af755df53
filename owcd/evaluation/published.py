"""The figures that the papers print for the shipped configs. None was measured by this project."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def _stored() -> dict[str, Any]:
    return json.loads((files("owcd.evaluation") / "published.json").read_bytes())


def _origin(table: dict[str, Any]) -> dict[str, Any]:
    return {
        **{key: table.get(key) for key in ("protocol", "scored_on", "paper", "table", "note")},
        "source": f"{_stored()['papers'][table['paper']]}, {table['table']}",
    }


def published_rows() -> dict[str, dict[str, Any]]:
    """Return every `published_row`, by config name."""
    return {
        name: {**dict(zip(_stored()["columns"], figures, strict=True)), **_origin(table)}
        for table in _stored()["tables"]
        for name, figures in table["rows"].items()
    }


def published_row(config_name: str) -> dict[str, Any] | None:
    """Return the published result of a config such as ``trailer/r18_cifar10``, if it has one.

    ``known``, ``novel`` and ``all`` are percentages, or None where the table prints none. The other
    keys are ``protocol``, ``scored_on``, ``source`` (``paper`` and ``table`` in full) and ``note``.
    """
    return published_rows().get(config_name)


def published_sweeps() -> list[dict[str, Any]]:
    """Return the tables that vary one ``option`` of a ``config``: ``all`` at each of ``values``."""
    return [{**sweep, **_origin(sweep)} for sweep in _stored()["sweeps"]]
