"""TIDA's figures: the affinity matrix (Fig. III), and the tree (Figs. IV to VI)."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from owcd.visualization.canvas import (
    KNOWN_COLOUR,
    NOVEL_COLOUR,
    Plot,
    axis_length,
    name_ticks,
    new_figure,
    shorten,
)
from owcd.visualization.examples import Examples
from owcd.visualization.one_run import Subject, count_pairs

Node = dict[str, Any]
LEAVES_PER_PAGE = 36
EXAMPLES_PER_LEAF = 8
# In inches, which are also the tree's data units.
LEAF_HEIGHT, LEVEL_WIDTH = 0.42, 2.3


def _coarse_levels(taxonomy: dict[str, Any]) -> list[str]:
    names = list(taxonomy["levels"])
    return names[: names.index("target")]


def affinity(subject: Subject) -> Iterator[Plot]:
    """How each class's unlabelled rows spread over the clusters of each coarse level."""
    run, taxonomy = subject.run, subject.run.taxonomy
    if taxonomy is None:
        return
    outputs = run.outputs("unlabelled")
    labels, names, kind = outputs["truth"], run.class_names, "true class"
    if (labels < 0).any():
        labels, names, kind = outputs["predicted"], taxonomy["cluster_names"], "predicted class"
    for place, level in enumerate(_coarse_levels(taxonomy)):
        size = taxonomy["levels"][level]
        counts = count_pairs(outputs["levels"][:, place], labels, (size, len(names)))
        order = np.argsort(counts.argmax(0), kind="stable")
        counts, columns = counts[:, order], [names[label] for label in order]
        width, height = axis_length(len(names), 5.5), max(axis_length(size, 1.2), min(size / 7, 5))
        figure = new_figure(f"Affinity matrix\n{subject.title}", width + 1.5, height + 2)
        axes = figure.add_subplot()
        shares = counts / counts.max(0).clip(min=1)
        image = axes.imshow(
            shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none"
        )
        figure.colorbar(image, label="rows ÷ column's largest", fraction=0.2 / width, pad=0.01)
        name_ticks(axes.xaxis, columns)
        name_ticks(axes.yaxis, [str(cluster) for cluster in range(size)])
        axes.set(xlabel=kind, ylabel=f"{level} cluster")
        rows = [[cluster, *row] for cluster, row in enumerate(counts.tolist())]
        name = level.replace("coarse", "affinity")
        yield Plot(name, figure, [f"{level} cluster", *columns], rows)


def _paths(nodes: list[Node], above: tuple[Node, ...] = ()) -> Iterator[tuple[Node, ...]]:
    """Yield the nodes from the top down to each leaf."""
    for node in nodes:
        yield from (
            _paths(node["children"], (*above, node)) if node["children"] else [(*above, node)]
        )


def _name(node: Node) -> str:
    return str(node["name"] or f"{node['level']} {node['cluster']}")


def superclasses(subject: Subject) -> Iterator[Plot]:
    """The target classes under each cluster of the top level."""
    taxonomy = subject.run.taxonomy
    if taxonomy is None or not _coarse_levels(taxonomy):
        return
    members: dict[str, dict[str, int]] = {_name(top): {} for top in taxonomy["tree"]}
    for path in _paths(taxonomy["tree"]):
        members[_name(path[0])] |= {node["name"]: node["rows"] for node in path if node["name"]}
    texts = {
        top: textwrap.wrap(", ".join(shorten(name, 40) for name in names) or "-", 110)
        for top, names in members.items()
    }
    height = 0.19 * sum(len(lines) + 0.4 for lines in texts.values())
    figure = new_figure(f"Classes under each coarse cluster\n{subject.title}", 9.5, height + 0.7)
    axes, line = figure.add_subplot(), 0.0
    for place, (top, lines) in enumerate(texts.items()):
        end = line + len(lines) + 0.4
        axes.axhspan(line, end, color="#eef3f8" if place % 2 == 0 else "white", linewidth=0)
        axes.text(0.005, (line + end) / 2, top, weight="bold", va="center")
        axes.text(0.125, (line + end) / 2, "\n".join(lines), va="center", in_layout=False)
        line = end
    axes.set(xlim=(0, 1), ylim=(line, 0))
    axes.set_axis_off()
    rows = [(top, *pair) for top, names in members.items() for pair in names.items()]
    yield Plot("superclasses", figure, ("coarse cluster", "class", "training rows"), rows)


def tree(subject: Subject, examples: Examples | None) -> Iterator[Plot]:
    """Every branch down to its leaves, on as many pages as that takes."""
    taxonomy = subject.run.taxonomy
    if taxonomy is None:
        return
    outputs, levels = subject.run.outputs("unlabelled"), list(taxonomy["levels"])
    pages = _pages(taxonomy["tree"])
    strip = EXAMPLES_PER_LEAF * LEAF_HEIGHT if examples else 0
    for number, paths in enumerate(pages, 1):
        page = f", page {number} of {len(pages)}" * (len(pages) > 1)
        title = f"Taxonomy{'' if examples else ' (no images at hand)'}{page}\n{subject.title}"
        step = LEAF_HEIGHT if examples else LEAF_HEIGHT / 2
        width, height = LEVEL_WIDTH * len(levels) + strip + 0.6, step * len(paths)
        figure = new_figure(title, width + 0.1, height + 0.55)
        axes, rows = figure.add_subplot(), []
        remarks = []
        for place, path in enumerate(paths):
            members = _members(path, outputs)
            commonest, share = _commonest(outputs["truth"][members], subject.run.class_names)
            remarks.append(f": {share:.0%} ‘{shorten(commonest, 20)}’" if commonest else "")
            shown = members[:EXAMPLES_PER_LEAF].tolist()
            if examples and shown:
                left, top = width - strip, (place + 0.04) * step
                extent = (left, left + len(shown) * step * 0.92, top + step * 0.92, top)
                axes.imshow(np.hstack(list(examples(shown))), extent=extent, interpolation="none")
            names = [*map(_name, path), *[""] * (len(levels) - len(path))]
            indices = " ".join(map(str, outputs["indices"][shown]))
            rows.append((*names, path[-1]["rows"], commonest, round(100 * share, 1), indices))
        _draw_branches(axes, paths, remarks, step, subject.run.num_known)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        header = (*levels, "training rows", "commonest class", "its share", "example indices")
        yield Plot("tree" if len(pages) == 1 else f"tree_{number:02}", figure, header, rows)


def _pages(tops: list[Node]) -> list[list[tuple[Node, ...]]]:
    """Share out the leaves' paths. A branch is cut only if it is longer than a page."""
    pages: list[list[tuple[Node, ...]]] = []
    for top in tops:
        paths = list(_paths([top]))
        for start in range(0, len(paths), LEAVES_PER_PAGE):
            piece = paths[start : start + LEAVES_PER_PAGE]
            if not pages or len(pages[-1]) + len(piece) > LEAVES_PER_PAGE:
                pages.append([])
            pages[-1] += piece
    return pages


def _members(path: tuple[Node, ...], outputs: dict[str, np.ndarray]) -> np.ndarray:
    """Return the leaf's unlabelled rows: first those that share its whole path, surest first."""
    agrees = outputs["levels"][:, : len(path)] == [node["cluster"] for node in path]
    members = np.flatnonzero(agrees[:, -1])
    return members[np.lexsort((-outputs["confidence"][members], -agrees[members].sum(1)))]


def _commonest(truth: np.ndarray, names: list[str]) -> tuple[str, float]:
    counts = np.bincount(truth[truth >= 0], minlength=1)
    return (names[counts.argmax()], float(counts.max() / counts.sum())) if counts.any() else ("", 0)


def _draw_branches(
    axes: Axes, paths: list[tuple[Node, ...]], remarks: list[str], step: float, num_known: int
) -> None:
    def draw(places: list[int], depth: int) -> float:
        """Draw the node that the leaves at ``places`` share, and return its height."""
        node, left = paths[places[0]][depth], depth * LEVEL_WIDTH
        text = f"{shorten(_name(node), 24)} [{node['rows']:,}]"
        if not node["children"]:
            middle, text = (places[0] + 0.5) * step, text + remarks[places[0]]
        else:
            below: dict[int, list[int]] = {}
            for place in places:
                below.setdefault(paths[place][depth + 1]["cluster"], []).append(place)
            heights = [draw(each, depth + 1) for each in below.values()]
            middle, fork = (heights[0] + heights[-1]) / 2, left + LEVEL_WIDTH - 0.15
            starts = [left, *[fork] * len(heights)]
            ends = [fork, *[fork + 0.12] * len(heights)]
            axes.hlines([middle, *heights], starts, ends, color="grey", linewidth=0.8)
            axes.vlines(fork, heights[0], heights[-1], color="grey", linewidth=0.8)
        colour = KNOWN_COLOUR if node["cluster"] < num_known else NOVEL_COLOUR
        box = dict(facecolor="white", edgecolor=colour if node["name"] else "white", pad=1.5)
        axes.text(left + 0.03, middle, text, va="center", size=8, bbox=box, in_layout=False)
        return middle

    for cluster in dict.fromkeys(path[0]["cluster"] for path in paths):
        draw([place for place, path in enumerate(paths) if path[0]["cluster"] == cluster], 0)
