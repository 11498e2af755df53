"""Decide which figures a set of runs allows, and where each goes."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from matplotlib import rc_context

from owcd.errors import OwcdError, suggest
from owcd.fileio.run_groups import RunGroup, bunch, group_runs
from owcd.fileio.runs import find_runs
from owcd.visualization import one_run, over_seeds, taxonomy
from owcd.visualization.canvas import STYLE, Plot, shorten
from owcd.visualization.examples import load_examples
from owcd.visualization.one_run import Subject

OVER_SEEDS = (over_seeds.scores, over_seeds.learning_curves, over_seeds.neural_collapse)
ONE_RUN = (
    *(one_run.confusion, one_run.cluster_sizes, one_run.pseudo_labels, one_run.pu_scores),
    *(one_run.tsne, taxonomy.affinity, taxonomy.superclasses),
)
FIGURES = [draw.__name__ for draw in (*OVER_SEEDS, over_seeds.sensitivity, *ONE_RUN, taxonomy.tree)]
MAX_POINTS = 50_000


def plot_runs(
    paths: Iterable[str | Path],
    folder: str | Path,
    figures: Sequence[str] | None = None,
    max_points: int = 3000,
    data_root: str | None = None,
    photos: str | Path | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> list[Path]:
    """Draw the runs at or below ``paths`` into ``folder``, and return the PNG files' paths.

    Args:
        figures: Names from `FIGURES`. By default, all that the runs allow.
        max_points: How many rows t-SNE shows.
        data_root, photos: Where the images of TIDA's tree are; see `load_examples`.
    """
    for name in figures or ():
        if name not in FIGURES:
            raise OwcdError(f"There is no figure '{name}'. {suggest(name, FIGURES)}")
    if not 10 <= max_points <= MAX_POINTS:
        raise OwcdError(f"t-SNE shows 10 to {MAX_POINTS:,} points, not {max_points}.")
    found = find_runs(paths)
    groups, wanted = group_runs(found.runs), figures or FIGURES
    _use_display_names(groups)
    for run in found.runs:
        if not run.finished:
            say(f"{run.folder} has not finished, and is left out.")

    def plots() -> Iterator[tuple[Path, Plot]]:
        for plot in _side_by_side(groups, wanted):
            yield Path(folder), plot
        for group, place in zip(groups, _group_folders(groups, Path(folder)), strict=True):
            run = group.runs[0]
            subject = Subject(run, f"{shorten(group.label, 120)}, seed {run.seed}", max_points)
            for draw in ONE_RUN:
                if draw.__name__ in wanted:
                    yield from ((place, plot) for plot in draw(subject))
            if "tree" in wanted and run.taxonomy is not None:
                try:
                    examples = load_examples(run, data_root, Path(photos) if photos else None)
                except OwcdError as error:
                    examples, reason = None, str(error).splitlines()[0]
                    say(f"The tree of {group.label} is drawn without images. {reason}")
                yield from ((place, plot) for plot in taxonomy.tree(subject, examples))

    written, kinds = [], set()
    with rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for place, plot in plots():
            written.append(plot.save(place))
            kinds.add(re.sub(r"_\d+$", "", plot.name))
            say(str(written[-1]))
    if any("missing from" in str(warning.message) for warning in caught):
        say("The font lacks some letters of the names. Set font.family in a matplotlibrc file.")
    if absent := [name for name in figures or () if name not in kinds]:
        say(f"These runs hold nothing for: {', '.join(absent)}.")
    return written


def _side_by_side(groups: list[RunGroup], wanted: Sequence[str]) -> Iterator[Plot]:
    """Groups share a figure only if their figures can be compared."""
    # A sweep may vary the split itself, such as the share of labels.
    scored_alike = bunch(groups, lambda group: (*group.benchmark[:3], group.benchmark[-1]))
    on_one_benchmark = bunch(groups, lambda group: group.benchmark)
    for draw in (*OVER_SEEDS, over_seeds.sensitivity):
        sets = scored_alike if draw is over_seeds.sensitivity else on_one_benchmark
        for number, rivals in enumerate(sets if draw.__name__ in wanted else [], 1):
            for plot in draw(rivals):
                yield plot._replace(name=f"{plot.name}_{number}") if number > 1 else plot


def _group_folders(groups: list[RunGroup], folder: Path) -> list[Path]:
    if len(groups) == 1:
        return [folder]
    names = [re.sub(r"[^\w=.-]+", "_", group.label).strip("_.")[:100] or "runs" for group in groups]
    lower = [name.lower() for name in names]
    return [
        folder / (name if lower.count(name.lower()) == 1 else f"{name}_{number}")
        for number, name in enumerate(names, 1)
    ]


def _use_display_names(groups: list[RunGroup]) -> None:
    """Put each ``display_name`` in the place of its config's name, if that keeps groups apart."""
    labels = [
        f"{shown}{group.label.removeprefix(str(group.settings['name']))}"
        if (shown := group.runs[0].config.get("display_name"))
        else group.label
        for group in groups
    ]
    for group, label in zip(groups, labels, strict=True):
        group.label = label if labels.count(label) == 1 else group.label
