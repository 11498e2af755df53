"""Rewrite the tables of docs/model-zoo.md, and the commands and figures on each method's page.

A config that tools/model_zoo_status.json does not name has run on a miniature only.
"""

import json
import math
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from owcd.estimator.methods import method_names  # noqa: E402
from owcd.evaluation.published import published_rows, published_sweeps  # noqa: E402
from owcd.fileio.atomic import write_text  # noqa: E402
from owcd.fileio.config_names import shipped_names, vit_methods  # noqa: E402

PAGE = ROOT / "docs/model-zoo.md"
MARKER = "<!-- All below is written by tools/model_zoo.py. -->\n"
_START = "<!-- table: commands -->\n"
WORDS = {
    "measured": "Measured",
    "smoke": "Smoke-run on real data",
    "miniature": "Run on a miniature only",
}


def read_statuses() -> dict[str, list[str]]:
    return json.loads((ROOT / "tools/model_zoo_status.json").read_bytes())


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def _memory(name: str) -> str:
    """Write what tools/estimate_memory.py found: the GiB, and a micro-batch for 24 GiB."""
    found = json.loads((ROOT / "tools/model_zoo_memory.json").read_bytes()).get(name)
    if found is None:
        return ""
    way = f"/{found['micro_batch_size']}" if "micro_batch_size" in found else ""
    return f" ({math.ceil(found['gib'])}{way})"


def _origin(row: dict[str, Any], notes: list[str]) -> str:
    """Name a row's table, and add its note to ``notes``."""
    if row["note"] and row["note"] not in notes:
        notes.append(row["note"])
    mark = f" (note {notes.index(row['note']) + 1})" if row["note"] else ""
    return f"{row['paper']} {row['table']}{mark}"


def _names_by_method() -> dict[str, list[str]]:
    by_method = groupby(shipped_names(), lambda name: name.partition("/")[0])
    return {method: list(names) for method, names in by_method}


def _config_lists() -> list[str]:
    statuses = {name: kind for kind, names in read_statuses().items() for name in names}
    parts = []
    for method, names in _names_by_method().items():
        lines = []
        for kind, words in WORDS.items():
            links = [
                f"[{name.partition('/')[2]}](../configs/{name}.py){_memory(name)}"
                for name in names
                if statuses.get(name, "miniature") == kind
            ]
            if links:
                lines.append(f"- **{words}:** {', '.join(links)}\n")
        parts += [f"### [{method}](../configs/{method}/README.md)\n", "".join(lines)]
    return parts


def _with_published_rows(method: str) -> list[str]:
    return sorted(name for name in published_rows() if name.startswith(f"{method}/"))


def _commands(method: str, names: list[str]) -> str:
    small = [name for name in names if name.endswith("/digits")]
    large = [name for name in _with_published_rows(method) if name in names] or [
        f"{method}/vitb16_cub" if method in vit_methods() else names[-1]
    ]
    needs_first_stage = f"{method}/second_stage" in names
    lines = [f"owcd train {name}" for name in small]
    if needs_first_stage:
        lines.append(f"owcd train {method}/second_stage --cfg-options first_stage=FINISHED_RUN")
    else:
        lines.append(f"owcd train {large[0]} --data-root data")
    if method in method_names():
        lines.append(f"owcd discover photos --labels labels.csv -o results --method {method}")
    return "```bash\n" + "\n".join(lines) + "\n```\n"


def _published(method: str) -> list[str]:
    """Group the rows by their source, so that it and its scoring are named once."""
    links = (
        "See the [measured results](../../docs/methods.md), and "
        f"[how far each config has run](../../docs/model-zoo.md#{method}).\n"
    )
    notes, by_source = list[str](), dict[str, list[list[str]]]()
    for name in _with_published_rows(method):
        row = published_rows()[name]
        source = f"{_origin(row, notes)}; {row['protocol']}, {row['scored_on']}"
        figures = [_figure(row[key]) for key in ("known", "novel", "all")]
        by_source.setdefault(source, []).append([f"`{name.partition('/')[2]}`", *figures])
    if not by_source:
        return [links]
    rows = [
        [*row, "same" if place else source]
        for source, own in by_source.items()
        for place, row in enumerate(own)
    ]
    header = [
        "Config",
        "Known",
        "Novel",
        "All",
        "**Published** in; [scoring](../../docs/protocols.md)",
    ]
    return [links, _table(header, rows), *([_numbered(notes)] if notes else [])]


def _numbered(notes: list[str]) -> str:
    return "".join(f"{number}. {note}\n" for number, note in enumerate(notes, 1))


def method_pages() -> dict[Path, str]:
    """Return each method's page as it should be."""
    pages = {}
    for method, names in _names_by_method().items():
        path = ROOT / "configs" / method / "README.md"
        start, _, rest = path.read_text(encoding="utf-8").partition(_START)
        parts = [_commands(method, names), *_published(method)]
        pages[path] = "\n".join([start + _START, *parts, rest[rest.index("<!-- end -->") :]])
    return pages


def _sweep_table(notes: list[str]) -> str:
    rows = []
    for sweep in published_sweeps():
        points = zip(sweep["values"], sweep["all"], strict=True)
        figures = "; ".join(f"{value}: {figure:.1f}" for value, figure in points if figure)
        rows.append([sweep["config"], f"`{sweep['option']}`", figures, _origin(sweep, notes)])
    return _table(["Config", "Option", "Value: All", "Published in"], rows)


def with_tables(page: str) -> str:
    notes: list[str] = []
    parts = [*_config_lists(), "### Published sweeps\n", _sweep_table(notes), _numbered(notes)]
    return "\n".join([page.partition(MARKER)[0] + MARKER, *parts])


if __name__ == "__main__":
    write_text(PAGE, with_tables(PAGE.read_text(encoding="utf-8")))
    for path, text in method_pages().items():
        write_text(path, text)
