"""Lay a comparison out as tables and notes, and write those as Markdown or LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from owcd.fileio.configs import differing_keys, is_within
from owcd.fileio.run_groups import bunch

PARTS = ("known", "novel", "all")
MAX_DIFFERENCES = 5
MAX_VALUE_LENGTH = 40
LEGEND = (
    "Accuracy in percent: mean ± sample standard deviation over n seeds. The gain is in 'all' over "
    "the first row, seed by seed, with its 95% interval."
)
LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # In braces, or a row that starts with one would be read as an argument of the \\ before it.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def spread_text(figure: Mapping[str, Any]) -> str:
    """Write what `summarise` returned."""
    if figure["mean"] is None:
        return "-"
    return f"{figure['mean']:.1f}" + ("" if figure["std"] is None else f" ± {figure['std']:.1f}")


def gain_text(difference: Mapping[str, Any] | None) -> str:
    """Write what `paired_difference` returned."""
    if difference is None:
        return "-"
    margin = "" if difference["margin"] is None else f" ± {difference['margin']:.1f}"
    return f"{difference['mean']:+.1f}{margin}"


def tables(comparison: Mapping[str, Any]) -> list[Table]:
    """Return one table for each set of groups that were scored alike on the same data."""
    laid_out = []
    for groups in bunch(comparison["groups"], lambda group: group["benchmark"]):
        first, gains = groups[0], ["gain"] * (len(groups) > 1)
        rows = []
        for family in bunch(groups, lambda group: group["config"]):
            for group in family:
                gain = gain_text(group["against_first"]["all"]) if group is not first else ""
                figures = [spread_text(group[part]) for part in PARTS]
                rows.append([group["label"], str(group["n"]), *figures, *[gain] * len(gains)])
            for row in [group["published"] for group in family if group["published"]][:1]:
                figures = [spread_text({"mean": row[part], "std": None}) for part in PARTS]
                rows.append([f"published: {row['source']}", "", *figures, *[""] * len(gains)])
        title = (
            f"{'SMOKE RUNS, not results. ' * first['smoke']}{first['dataset']}: "
            f"{first['classes']}; {first['rows']} rows. "
            f"Protocol {first['protocol']}, scored on the {first['scored_on']} rows."
        )
        laid_out.append(Table(title, ["runs", "n", *PARTS, *gains], rows))
    return laid_out


def notes(comparison: Mapping[str, Any]) -> list[str]:
    """Return, as sentences, what a reader of the tables has to know."""
    groups, lines = comparison["groups"], []
    # Each config is set against the top of its table, and each table against the first. Within
    # one config, the labels say what differs.
    for rivals in bunch(groups, lambda group: group["benchmark"]):
        for other, *_ in bunch(rivals, lambda group: group["config"]):
            base = groups[0] if other is rivals[0] else rivals[0]
            if other["config"] != base["config"]:
                changes = _changes(base["differences"], other["differences"])
                lines.append(f"{other['label']} differs from {base['label']} in {changes}.")
    for group in groups:
        if missing := group["missing_seeds"]:
            seeds = f"seed{'s' * (len(missing) > 1)} {', '.join(map(str, missing))}"
            lines.append(f"{group['label']}: missing {seeds}.")
        lines += [f"{group['label']}: {note.removesuffix('.')}." for note in group["notes"]]
    for key, words in (("unfinished", "Not finished"), ("not_started", "Not started")):
        if comparison[key]:
            lines.append(f"{words}: {', '.join(comparison[key])}")
    return lines


def _changes(before: dict[str, Any], after: dict[str, Any]) -> str:
    def value(settings: dict[str, Any], key: str) -> str:
        text = str(settings.get(key, "unset"))
        return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}..."

    keys = [key for key in differing_keys(before, after) if key != "name"]
    swapped = [key.removesuffix(".type") for key in keys if key.endswith(".type")]
    # Once a part is another one, its own settings tell nothing more.
    keys = [
        key
        for key in keys
        if not any(is_within(key, part) and key not in (part, f"{part}.type") for part in swapped)
    ]
    shown = [
        f"{key} ({value(after, key)}, not {value(before, key)})" for key in keys[:MAX_DIFFERENCES]
    ]
    more = len(keys) - len(shown)
    return (", ".join(shown) or "its name only") + f" and {more} more (see --json)" * bool(more)


def markdown_text(text: str) -> str:
    """Escape all that Markdown, its maths or its HTML would act on."""
    # An underscore between letters means nothing, and is common in config keys.
    special = r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=^\d)[.)](?= )"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Join cells that are Markdown already. The first ``left`` columns are aligned left."""
    rule = ["---" if column < left else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def as_markdown(comparison: Mapping[str, Any]) -> str:
    blocks = []
    for title, header, rows in tables(comparison):
        escaped = [[markdown_text(label), *figures] for label, *figures in rows]
        blocks += [markdown_text(title), markdown_table(header, escaped)]
    items = "\n".join(f"- {markdown_text(note)}" for note in notes(comparison))
    return "\n\n".join([*blocks, LEGEND, items]).rstrip() + "\n"


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX_ESCAPES))


def as_latex(comparison: Mapping[str, Any]) -> str:
    """Return ``table`` environments, which need the booktabs package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}."]
    for title, header, rows in tables(comparison):
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex_text(f'{title} {LEGEND}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            *(r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join([*lines, *(f"% {' '.join(note.split())}" for note in notes(comparison)), ""])
