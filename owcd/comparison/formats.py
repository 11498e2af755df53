"""Lay a comparison out as tables and notes, and write those as Markdown or LaTeX."""

import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from owcd.fileio.configs import differing_keys, is_within
from owcd.fileio.run_groups import bunch

PARTS = ("known", "novel", "all")
MAX_DIFFERENCES = 5
MAX_VALUE_LENGTH = 40
LEGEND = (
    "Accuracy in percent. Every ± is the sample standard deviation over n seeds. A gain is in "
    "'all' over the baseline, seed by seed, and the interval is its mean's 95% Student t interval."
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
    spread = "" if difference["std"] is None else f" ± {difference['std']:.1f}"
    return f"{difference['mean']:+.1f}{spread}"


def interval_text(difference: Mapping[str, Any] | None) -> str:
    """Write the 95% interval of what `paired_difference` returned."""
    if difference is None or difference["margin"] is None:
        return "-"
    mean, margin = difference["mean"], difference["margin"]
    return f"{mean - margin:+.1f} to {mean + margin:+.1f}"


def _name(group: Mapping[str, Any]) -> str:
    return str(group["display_name"] or group["label"])


def _gain_cells(group: Mapping[str, Any]) -> list[str]:
    if group["against_first"] is None:
        return ["baseline" if group["is_baseline"] else "-", ""]
    return [gain_text(group["against_first"]["all"]), interval_text(group["against_first"]["all"])]


def tables(comparison: Mapping[str, Any], by_dataset: bool = False) -> list[Table]:
    """Return one table for each set of groups that were scored alike on the same data.

    With ``by_dataset``, return a single one: a row for each method, and columns for each dataset.
    """
    if by_dataset:
        return [_methods_by_datasets(comparison)]
    laid_out = []
    for groups in bunch(comparison["groups"], lambda group: group["benchmark"]):
        gains, rows = ["gain", "interval"] if len(groups) > 1 else [], []
        for family in bunch(groups, lambda group: group["config"]):
            for group in family:
                figures = [spread_text(group[part]) for part in PARTS]
                figures += _gain_cells(group) if gains else []
                rows.append([_name(group), str(group["n"]), *figures])
            for row in [group["published"] for group in family if group["published"]][:1]:
                figures = [spread_text({"mean": row[part], "std": None}) for part in PARTS]
                rows.append([f"published: {row['source']}", "", *figures, *("" for _ in gains)])
        title = f"{_benchmark_text(groups[0])} {_scoring_text(groups)}"
        laid_out.append(Table(title, ["runs", "n", *PARTS, *gains], rows))
    return laid_out


def _benchmark_text(group: Mapping[str, Any], dataset: str | None = None) -> str:
    smoke = "SMOKE RUNS, not results. " if group["smoke"] else ""
    dataset = dataset or group["dataset_display_name"]
    return (
        f"{smoke}{dataset}: {group['classes']}; {group['rows']} rows. "
        f"Protocol {group['protocol']}, scored on the {group['scored_on']} rows."
    )


def _scoring_text(groups: Sequence[Mapping[str, Any]]) -> str:
    """Say which epoch was scored, and what made the predictions."""
    sentences = []
    for key, words in (("epoch_rule", "Epoch"), ("predicted_by", "Predicted by")):
        kinds = bunch(groups, itemgetter(key))
        parts = [
            alike[0][key] + (f" for {', '.join(map(_name, alike))}" if len(kinds) > 1 else "")
            for alike in kinds
        ]
        sentences.append(f"{words}: {'; '.join(parts)}.")
    return " ".join(sentences)


def _methods_by_datasets(comparison: Mapping[str, Any]) -> Table:
    benchmarks = bunch(comparison["groups"], lambda group: group["benchmark"])
    datasets = [groups[0]["dataset_display_name"] for groups in benchmarks]
    header, titles = ["method"], []
    cells: dict[str, dict[int, list[str]]] = {}
    for number, groups in enumerate(benchmarks):
        dataset = datasets[number]
        if datasets.count(dataset) > 1:  # under another split or protocol
            dataset += f" ({datasets[: number + 1].count(dataset)})"
        header += [f"{dataset} {column}" for column in ("n", *PARTS)]
        titles += [_benchmark_text(groups[0], dataset), _scoring_text(groups)]
        methods = [group["method"] for group in groups]
        for group in groups:
            # Rows are joined across datasets by name, so only a method's sole row may go by it.
            is_sole = methods.count(group["method"]) == 1 and not group["display_name"]
            name = group["method"] if is_sole and group["method"] else _name(group)
            name = group["label"] if number in cells.get(name, {}) else name
            figures = [spread_text(group[part]) for part in PARTS]
            cells.setdefault(name, {})[number] = [str(group["n"]), *figures]
    rows = [
        [name, *(cell for number in range(len(benchmarks)) for cell in own.get(number, ["-"] * 4))]
        for name, own in cells.items()
    ]
    return Table(" ".join(titles), header, rows)


def notes(comparison: Mapping[str, Any]) -> list[str]:
    """Return, as sentences, what a reader of the tables has to know."""
    groups, lines = comparison["groups"], []
    # Each config is set against its table's baseline. Within one config, the labels say what
    # differs.
    for rivals in bunch(groups, lambda group: group["benchmark"]):
        base = rivals[0]
        for other, *_ in bunch(rivals, lambda group: group["config"]):
            if other["config"] != base["config"]:
                changes = _changes(base["differences"], other["differences"])
                lines.append(f"{_name(other)} differs from {_name(base)} in {changes}.")
    for group in groups:
        if missing := group["missing_seeds"]:
            seeds = f"seed{'s' * (len(missing) > 1)} {', '.join(map(str, missing))}"
            lines.append(f"{_name(group)}: missing {seeds}.")
        lines += [f"{_name(group)}: {note.removesuffix('.')}." for note in group["notes"]]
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


def as_markdown(comparison: Mapping[str, Any], by_dataset: bool = False) -> str:
    blocks = []
    for title, header, rows in tables(comparison, by_dataset):
        escaped = [[markdown_text(label), *figures] for label, *figures in rows]
        blocks += [markdown_text(title), markdown_table([*map(markdown_text, header)], escaped)]
    items = "\n".join(f"- {markdown_text(note)}" for note in notes(comparison))
    return "\n\n".join([*blocks, LEGEND, items]).rstrip() + "\n"


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX_ESCAPES))


def as_latex(comparison: Mapping[str, Any], by_dataset: bool = False) -> str:
    """Return ``table`` environments, which need the booktabs package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}."]
    for title, header, rows in tables(comparison, by_dataset):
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
