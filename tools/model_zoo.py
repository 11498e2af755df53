"""Rewrite the tables of docs/model-zoo.md from the configs, the published figures and the statuses.

A config that tools/model_zoo_status.json does not name is "built only".
"""

import json
import math
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from owcd.engine.config import shipped_names  # noqa: E402
from owcd.evaluation.published import published_rows, published_sweeps  # noqa: E402
from owcd.fileio.atomic import write_text  # noqa: E402

PAGE = ROOT / "docs/model-zoo.md"
MARKER = "<!-- All below is written by tools/model_zoo.py. -->\n"
WORDS = {
    "measured": "**measured**",
    "smoke": "smoke-run on real data",
    "miniature": "run on a miniature only",
}


def read_statuses() -> dict[str, list[str]]:
    return json.loads((ROOT / "tools/model_zoo_status.json").read_bytes())


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"


def _memory(name: str) -> str:
    """Write what tools/estimate_memory.py found: the GiB, and a micro-batch for 24 GiB."""
    found = json.loads((ROOT / "tools/model_zoo_memory.json").read_bytes()).get(name)
    if found is None:
        return ""
    way = f" (`{found['micro_batch_size']}`)" if "micro_batch_size" in found else ""
    return f"{math.ceil(found['gib'])}{way}"


def _origin(row: dict[str, Any], notes: list[str]) -> str:
    """Name a row's table, and add its note to ``notes``."""
    if row["note"] and row["note"] not in notes:
        notes.append(row["note"])
    mark = f" (note {notes.index(row['note']) + 1})" if row["note"] else ""
    return f"{row['paper']} {row['table']}{mark}"


def _config_tables(notes: list[str]) -> list[str]:
    statuses = {name: WORDS[kind] for kind, names in read_statuses().items() for name in names}
    published, parts = published_rows(), []
    header = ["Config", "Status", "GiB", "Known", "Novel", "All", "Scoring", "Published in"]
    for method, names in groupby(shipped_names(), lambda name: name.partition("/")[0]):
        rows = []
        for name in names:
            cells = [""] * 5
            if row := published.get(name):
                cells = [_figure(row[key]) for key in ("known", "novel", "all")]
                cells += [f"{row['protocol']}, {row['scored_on']}", _origin(row, notes)]
            link = f"[{name.partition('/')[2]}](../configs/{name}.py)"
            rows.append([link, statuses.get(name, "built only"), _memory(name), *cells])
        parts += [f"### {method}\n", _table(header, rows)]
    return parts


def _sweep_table(notes: list[str]) -> str:
    rows = []
    for sweep in published_sweeps():
        points = zip(sweep["values"], sweep["all"], strict=True)
        figures = "; ".join(f"{value}: {figure:.1f}" for value, figure in points if figure)
        rows.append([sweep["config"], f"`{sweep['option']}`", figures, _origin(sweep, notes)])
    return _table(["Config", "Option", "Value: All", "Published in"], rows)


def with_tables(page: str) -> str:
    notes: list[str] = []
    parts = [*_config_tables(notes), "### Sweeps\n", _sweep_table(notes), "### Notes\n"]
    parts.append("".join(f"{number}. {note}\n" for number, note in enumerate(notes, 1)))
    return "\n".join([page.partition(MARKER)[0] + MARKER, *parts])


if __name__ == "__main__":
    write_text(PAGE, with_tables(PAGE.read_text(encoding="utf-8")))
