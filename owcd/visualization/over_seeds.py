"""Figures that set groups of runs side by side: a mean over seeds, and its standard deviation."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from owcd.fileio.configs import differing_keys
from owcd.fileio.run_groups import RunGroup, bunch
from owcd.visualization.canvas import Plot, colours, new_figure, panels, shorten

ACCURACIES = {"known": "known (%)", "novel": "novel (%)", "all": "all (%)"}
LEARNING = {
    **ACCURACIES,
    "pseudo_label_accuracy": "pseudo-label accuracy (%)",
    "classes_in_use": "classes in use",
    "loss": "loss",
    "pu_known_accuracy": "PU head on known rows (%)",
    "pu_novel_accuracy": "PU head on novel rows (%)",
    "subclass_accuracy": "sub-class accuracy (%)",
}
COLLAPSE = {
    "equiangularity": "equiangularity: std of cosines",
    "maximal_separation": "separation: mean of cos + 1/(K−1)",
    "absolute_separation": "mean of |cos + 1/(K−1)|",
    "etf_alignment": "alignment with the classifier",
}
LABEL_LENGTH = 90


class Spread(NamedTuple):
    mean: float
    std: float | None
    n: int

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Spread | None":
        numbers = [value for value in values if isinstance(value, int | float)]
        if not numbers:
            return None
        std = float(np.std(numbers, ddof=1)) if len(numbers) > 1 else None
        return cls(float(np.mean(numbers)), std, len(numbers))


def _title(groups: Sequence[RunGroup], subject: str) -> str:
    settings = groups[0].settings
    seeds = "; mean ± standard deviation over seeds" * any(len(g.runs) > 1 for g in groups)
    return (
        f"{'SMOKE RUNS. ' * settings['smoke']}{subject} (protocol {settings['protocol']}, "
        f"{settings['scored_on']} rows{seeds})"
    )


def _legend(figure: Figure, labels: Sequence[str], palette: np.ndarray) -> None:
    """Put the legend below the panels, and make the figure taller by as much."""
    labels = [shorten(label, LABEL_LENGTH) for label in labels]
    columns = max(int(figure.get_figwidth() / (0.075 * max(map(len, labels)) + 0.7)), 1)
    handles = [Line2D([], [], color=colour, linewidth=2) for colour in palette]
    legend = figure.legend(handles, ["x"] * len(labels), loc="outside lower center", ncols=columns)
    # Set afterwards, because a legend drops the labels that start with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / columns))


def _curve(group: RunGroup, measure: str) -> dict[int, Spread]:
    values: dict[int, list[Any]] = {}
    for run in group.runs:
        for record in run.history:
            values.setdefault(record["epoch"], []).append(record.get(measure))
    return {epoch: spread for epoch in sorted(values) if (spread := Spread.of(values[epoch]))}


def _curves(
    name: str, subject: str, groups: Sequence[RunGroup], measures: dict[str, str]
) -> Iterator[Plot]:
    curves = {measure: [_curve(group, measure) for group in groups] for measure in measures}
    present = [measure for measure in measures if any(curves[measure])]
    if not present:
        return
    figure, axes = panels(_title(groups, subject), len(present))
    palette, rows = colours(len(groups)), []
    for panel, measure in zip(axes, present, strict=True):
        for group, curve, colour in zip(groups, curves[measure], palette, strict=True):
            means = np.array([spread.mean for spread in curve.values()])
            stds = np.array([spread.std or 0 for spread in curve.values()])
            panel.plot(list(curve), means, color=colour, marker="o" if len(curve) < 4 else None)
            panel.fill_between(
                list(curve), means - stds, means + stds, color=colour, alpha=0.18, lw=0
            )
            rows += [(group.label, measure, epoch, *spread) for epoch, spread in curve.items()]
        panel.set(title=measures[measure], xlabel="epoch")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if measure == "classes_in_use":
            panel.set_ylim(0, 1.05 * panel.get_ylim()[1])
    _legend(figure, [f"{group.label} (n={len(group.runs)})" for group in groups], palette)
    yield Plot(name, figure, ("runs", "measure", "epoch", *Spread._fields), rows)


def learning_curves(groups: Sequence[RunGroup]) -> Iterator[Plot]:
    return _curves("learning_curves", "Learning curves", groups, LEARNING)


def neural_collapse(groups: Sequence[RunGroup]) -> Iterator[Plot]:
    return _curves("neural_collapse", "Neural collapse", groups, COLLAPSE)


def scores(groups: Sequence[RunGroup]) -> Iterator[Plot]:
    """Each seed's final accuracy as a dot, and their mean as a bar."""
    rows = [
        (group.label, run.seed, *(run.metrics[part] for part in ACCURACIES))
        for group in groups
        for run in group.runs
    ]
    if all(row[-1] is None for row in rows):
        return
    labels = [shorten(group.label, LABEL_LENGTH) for group in groups]
    title = _title(groups, "Final accuracy").replace("± standard deviation over", "and single")
    figure = new_figure(title, 7.5 + 0.07 * max(map(len, labels)), 1.3 + 0.28 * len(groups))
    for panel, part in zip(figure.subplots(1, 3, sharey=True), ACCURACIES, strict=True):
        for place, (group, colour) in enumerate(zip(groups, colours(len(groups)), strict=True)):
            values = np.array([run.metrics[part] for run in group.runs], dtype=float)
            panel.plot(values, [place] * len(values), "o", color=colour, alpha=0.7, markersize=5)
            panel.plot(values.mean(), place, "|", color="black", markersize=12)
        panel.set(title=ACCURACIES[part], ylim=(len(groups) - 0.5, -0.5))
        panel.set_yticks(range(len(groups)), labels)
        panel.grid(True)
    yield Plot("scores", figure, ("runs", "seed", *ACCURACIES), rows)


class Sweep(NamedTuple):
    """Keys that took their values together, and for each line its points."""

    keys: list[str]
    lines: dict[str, list[tuple[float, RunGroup]]]


def _scalars(group: RunGroup) -> dict[str, Any]:
    """Return the group's settings with lists taken apart, so that one entry can be an axis."""
    settings = {"model.num_classes": group.runs[0].metrics.get("num_classes"), **group.settings}
    scalars: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, list) and value:
            scalars |= {f"{key}[{place}]": entry for place, entry in enumerate(value)}
        elif key not in ("classes", "rows", "epoch"):  # which only follow from settings
            scalars[key] = value
    return scalars


def find_sweeps(groups: Sequence[RunGroup]) -> list[Sweep]:
    """Find the numeric settings along which otherwise equal groups differ."""
    points = [(_scalars(group), group) for group in groups]
    axes = []
    for place, (first, _) in enumerate(points):
        for second, _ in points[:place]:
            keys = differing_keys(first, second)
            values = [[each.get(key) for key in keys] for each in (first, second)]
            numeric = all(type(value) in (int, float) for each in values for value in each)
            if keys and numeric and all(len(set(each)) == 1 for each in values):
                axes.append(frozenset(keys))
    sweeps = []
    # In a full grid two keys also move together by chance. Those have an axis each.
    for axis in dict.fromkeys(axis for axis in axes if not any(other < axis for other in axes)):
        keys = sorted(axis)
        on_axis = [(own, group) for own, group in points if type(own.get(keys[0])) in (int, float)]
        rest = [({k: v for k, v in own.items() if k not in axis}, own, g) for own, g in on_axis]
        lines = [line for line in bunch(rest, lambda point: point[0]) if len(line) > 1]
        sweep = Sweep(keys, {})
        for line in lines:
            others = line[0][0]
            family = [each[0][0] for each in lines if each[0][0]["name"] == others["name"]]
            pairs = [f"{key}={others[key]}" for key in differing_keys(*family) if key in others]
            label = " ".join([others["name"], *(pair.removeprefix("model.") for pair in pairs)])
            placed = [(own[keys[0]], group) for _, own, group in line]
            sweep.lines[label] = sorted(placed, key=lambda point: point[0])
        sweeps.append(sweep)
    return sweeps


def sensitivity(groups: Sequence[RunGroup]) -> Iterator[Plot]:
    """Final accuracy against each setting that was swept: one row of panels for each."""
    sweeps = find_sweeps(groups)
    if not sweeps:
        return
    figure = new_figure(_title(groups, "Sensitivity"), 10.5, 0.4 + 2.5 * len(sweeps))
    labels = list(dict.fromkeys(label for sweep in sweeps for label in sweep.lines))
    palette, rows = colours(len(labels)), []
    for (keys, lines), axes in zip(
        sweeps, figure.subplots(len(sweeps), 3, squeeze=False), strict=True
    ):
        places = sorted({value for line in lines.values() for value, _ in line})
        for panel, part in zip(axes, ACCURACIES, strict=True):
            for label, line in lines.items():
                spreads = ((x, Spread.of([run.metrics[part] for run in g.runs])) for x, g in line)
                found = {value: spread for value, spread in spreads if spread}
                panel.errorbar(
                    list(found),
                    [spread.mean for spread in found.values()],
                    [math.nan if spread.std is None else spread.std for spread in found.values()],
                    color=palette[labels.index(label)],
                    marker="o",
                    markersize=4,
                    capsize=2,
                )
                rows += [("+".join(keys), label, x, part, *spread) for x, spread in found.items()]
            if places[0] > 0 and places[-1] >= 20 * places[0]:
                panel.set_xscale("log")
                panel.minorticks_off()
            if len(places) <= 8 or panel.get_xscale() == "log":
                panel.set_xticks(places, [f"{place:g}" for place in places])
            together = f" and {len(keys) - 1} more" * (len(keys) > 1)
            panel.set(xlabel=keys[0].removeprefix("model.") + together, ylabel=ACCURACIES[part])
            panel.grid(True)
    _legend(figure, labels, palette)
    yield Plot(
        "sensitivity", figure, ("setting", "runs", "value", "measure", *Spread._fields), rows
    )
