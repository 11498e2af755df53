"""Figures of one run's last predictions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from owcd.fileio.runs import Run
from owcd.ops.matching import match_clusters
from owcd.visualization.canvas import (
    KNOWN_COLOUR,
    NOVEL_COLOUR,
    WRONG_COLOUR,
    Plot,
    axis_length,
    colours,
    name_ticks,
    new_figure,
    shorten,
)

MAX_ANNOTATED_CLASSES = 20


class Subject(NamedTuple):
    """The run to draw, and what its figures call it."""

    run: Run
    title: str
    max_points: int = 3000

    def cluster_names(self, count: int) -> list[str]:
        known = self.run.split["known_classes"]
        return [*known, *(f"new {number + 1}" for number in range(count - len(known)))]


def count_pairs(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Count the rows [N] with each pair of ids. Rows with a negative id are left out."""
    counts, rows = np.zeros(shape, dtype=np.int64), (first >= 0) & (second >= 0)
    np.add.at(counts, (first[rows], second[rows]), 1)
    return counts


def _matched_counts(subject: Subject) -> tuple[np.ndarray, dict[int, int]]:
    """Return the rows in each class and cluster [C,K], and each matched cluster's class."""
    outputs = subject.run.outputs()
    truth, predicted = outputs["truth"], outputs["predicted"]
    shape = (len(subject.run.class_names), len(outputs["prototypes"]))
    matches = match_clusters(truth[truth >= 0], predicted[truth >= 0])
    return count_pairs(truth, predicted, shape), matches


def tsne(subject: Subject) -> Iterator[Plot]:
    """A seeded sample of the features, coloured by true class, or by cluster if none is known."""
    from sklearn.manifold import TSNE

    run, outputs = subject.run, subject.run.outputs()
    sample = np.random.default_rng(0).permutation(len(outputs["truth"]))[: subject.max_points]
    features = outputs["features"][sample].astype(np.float32)
    if min(features.shape) < 2 or (features == features[0]).all():
        return
    perplexity = min(30, max((len(sample) - 1) / 3, 0.5))
    points = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(features)
    clusters = subject.cluster_names(len(outputs["prototypes"]))
    truth, predicted = outputs["truth"][sample], outputs["predicted"][sample]
    labels, names = (truth, run.class_names) if (truth >= 0).all() else (predicted, clusters)

    side = float(np.clip(np.sqrt(len(names)), 6.5, 14))
    kind = "true class" if labels is truth else "predicted class"
    figure = new_figure(
        f"t-SNE by {kind}; circles known, triangles novel\n{subject.title}", side, side
    )
    axes, palette = figure.add_subplot(), colours(len(names))
    for marker, rows in (("o", labels < run.num_known), ("^", labels >= run.num_known)):
        x, y = points[rows].T
        axes.scatter(x, y, c=palette[labels[rows]], s=14, marker=marker, lw=0, alpha=0.8)
    axes.set_axis_off()
    _name_clusters(axes, points, labels, names, side)
    true_names = [run.class_names[label] if label >= 0 else "" for label in truth]
    columns = (outputs["indices"][sample].tolist(), *points.T.astype(float).round(3).tolist())
    table = zip(*columns, true_names, [clusters[each] for each in predicted], strict=True)
    yield Plot("tsne", figure, ("index", "x", "y", "truth", "predicted"), sorted(table))


def _name_clusters(
    axes: Axes, points: np.ndarray, labels: np.ndarray, names: list[str], side: float
) -> None:
    """Write each name just above where its class is densest, or nearby if that is taken."""
    size = 11 if len(names) <= MAX_ANNOTATED_CLASSES else 7
    per_point = np.ptp(points, axis=0) / (side * 72 * 0.85)  # data units in a typographic point
    taken: list[tuple[np.ndarray, np.ndarray]] = []
    for label in np.unique(labels):
        members, text = points[labels == label][:300], shorten(names[label], 20)
        distances = np.linalg.norm(members[:, None] - members[None], axis=2)
        centre = members[np.quantile(distances, 0.3, axis=1).argmin()]
        half = np.array([0.3 * len(text), 0.55]) * size * per_point
        for lines in (1, -1, 0, 2, -2, 3, -3):
            place = centre + [0, 2.05 * lines * half[1]]
            if not any((abs(place - other) < half + reach).all() for other, reach in taken):
                taken.append((place, half))
                outline = [withStroke(linewidth=2, foreground="white")]
                x, y = place
                axes.text(x, y, text, size=size, ha="center", va="center", path_effects=outline)
                break


def confusion(subject: Subject) -> Iterator[Plot]:
    """True classes against clusters, ordered so that the matching lies on the diagonal."""
    counts, matches = _matched_counts(subject)
    if not matches:
        return
    run, clusters = subject.run, subject.cluster_names(counts.shape[1])
    cluster_of = {label: cluster for cluster, label in matches.items()}
    # A class without a cluster keeps an empty column, or the diagonal would slip.
    order = [cluster_of.get(label, -1) for label in range(len(counts))]
    order += [cluster for cluster in range(len(clusters)) if cluster not in matches]
    counts = np.pad(counts, ((0, 0), (0, 1)))[:, order]
    columns = [[*clusters, "(none)"][cluster] for cluster in order]
    shares = 100 * counts / counts.sum(1, keepdims=True).clip(min=1)

    width, height = (axis_length(count, 4.5) for count in counts.shape[::-1])
    figure = new_figure(f"Matched confusion matrix\n{subject.title}", width + 2, height + 1.5)
    axes = figure.add_subplot()
    # The square root makes the small confusions visible beside the diagonal.
    image = axes.imshow(
        shares, cmap="Blues", norm=PowerNorm(0.5, 0, 100), interpolation="none", aspect="auto"
    )
    figure.colorbar(
        image, label="share of the true class (%)", fraction=0.15 / width, aspect=30, pad=0.01
    )
    name_ticks(axes.xaxis, columns)
    name_ticks(axes.yaxis, run.class_names)
    axes.set(xlabel="matched cluster", ylabel="true class (known above the line)")
    for draw_line in (axes.axhline, axes.axvline):
        draw_line(run.num_known - 0.5, color=NOVEL_COLOUR, linewidth=1)
    if max(counts.shape) <= MAX_ANNOTATED_CLASSES:
        for row, column in zip(*counts.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 35 else "black"
            size = min(8, 100 / max(counts.shape))
            axes.text(
                column, row, counts[row, column], color=colour, size=size, ha="center", va="center"
            )
    rows = [[name, *row] for name, row in zip(run.class_names, counts.tolist(), strict=True)]
    yield Plot("confusion", figure, ["true class", *columns], rows)


def cluster_sizes(subject: Subject) -> Iterator[Plot]:
    """Each cluster's rows, how many of them are right, and the size of its matched class."""
    counts, matches = _matched_counts(subject)
    run, names = subject.run, subject.cluster_names(counts.shape[1])
    sizes = np.bincount(run.outputs()["predicted"], minlength=len(names))
    order = sorted(range(len(names)), key=lambda each: (each >= run.num_known, -sizes[each]))
    classes = [matches.get(cluster) for cluster in order]
    right = [
        0 if label is None else int(counts[label, cluster])
        for cluster, label in zip(order, classes, strict=True)
    ]
    true_sizes = [None if label is None else int(counts[label].sum()) for label in classes]
    matched = ["" if label is None else run.class_names[label] for label in classes]
    labels = [
        names[cluster] if match in ("", names[cluster]) else f"{names[cluster]} ({match})"
        for cluster, match in zip(order, matched, strict=True)
    ]
    figure = new_figure(f"Cluster sizes\n{subject.title}", axis_length(len(order), 6) + 1, 4.6)
    axes, places = figure.add_subplot(), range(len(order))
    kinds = [KNOWN_COLOUR if cluster < run.num_known else NOVEL_COLOUR for cluster in order]
    axes.bar(places, sizes[order], color=WRONG_COLOUR if matches else kinds)
    keys = {"known cluster": KNOWN_COLOUR, "new cluster": NOVEL_COLOUR}
    marks = []
    if matches:
        axes.bar(places, right, color=kinds)
        keys["rows of other classes"] = WRONG_COLOUR
        heights = np.array(true_sizes, dtype=float)
        marks = axes.plot(places, heights, "k_", markersize=5, label="matched class's size")
    patches = [Patch(color=colour, label=label) for label, colour in keys.items()]
    figure.legend(handles=[*patches, *marks], loc="outside lower center", ncols=4)
    name_ticks(axes.xaxis, labels)
    axes.set(ylabel="rows", xlim=(-1, len(order)))
    columns = ([names[each] for each in order], sizes[order].tolist(), matched, right, true_sizes)
    header = ("cluster", "rows", "matched class", "rows of that class", "size of that class")
    yield Plot("cluster_sizes", figure, header, list(zip(*columns, strict=True)))


def pu_scores(subject: Subject) -> Iterator[Plot]:
    """How the PU head scores the unlabelled rows of known and of novel classes."""
    outputs = subject.run.outputs("unlabelled")
    if "known_score" not in outputs:
        return
    truth, num_known = outputs["truth"], subject.run.num_known
    parts = {
        "known classes": ((truth >= 0) & (truth < num_known), KNOWN_COLOUR),
        "novel classes": (truth >= num_known, NOVEL_COLOUR),
        "class not known": (truth < 0, WRONG_COLOUR),
    }
    figure = new_figure(f"PU scores of the unlabelled rows\n{subject.title}", 6.5, 4)
    axes, edges, columns = figure.add_subplot(), np.arange(41) / 40, {}
    for name, (rows, colour) in parts.items():
        if rows.any():
            scores = outputs["known_score"][rows]
            columns[name] = np.histogram(scores, edges)[0].tolist()
            label = f"{name}: {(scores > 0.5).mean():.1%} above 0.5"
            axes.stairs(columns[name], edges, fill=True, color=colour, alpha=0.6, label=label)
    axes.axvline(0.5, color="black", linestyle="--", linewidth=1)
    axes.set(xlabel="score (above 0.5 means known)", ylabel="rows", xlim=(0, 1))
    figure.legend(loc="outside lower center", ncols=2)
    table = zip(edges[:-1].tolist(), edges[1:].tolist(), *columns.values(), strict=True)
    yield Plot("pu_scores", figure, ("from", "to", *columns), list(table))


def pseudo_labels(subject: Subject) -> Iterator[Plot]:
    """The last epoch's pseudo-label accuracy for each class, and for each of TIDA's sub-classes."""
    run, found = subject.run, subject.run.metrics.get("diagnostics", {})
    parts = {
        "class": _ranked(found.get("pseudo_label_accuracy_per_class", [])),
        "sub-class": _ranked(found.get("subclass_accuracy_per_cluster", [])),
    }
    if not parts["class"]:
        return
    count = 1 + bool(parts["sub-class"])
    width = axis_length(len(parts["class"]), 6) + 1
    figure = new_figure(f"Pseudo-label accuracy\n{subject.title}", width, 1.8 + 2.4 * count)
    rows = []
    for place, kind in enumerate(list(parts)[:count]):
        axes, ranked = figure.add_subplot(count, 1, place + 1), parts[kind]
        if kind == "class":
            names = [run.class_names[label] for label in ranked]
            kinds = [KNOWN_COLOUR if label < run.num_known else NOVEL_COLOUR for label in ranked]
            name_ticks(axes.xaxis, names)
        else:
            names, kinds = [f"sub-class {cluster}" for cluster in ranked], ["grey"] * len(ranked)
            axes.set(xticks=[], xlabel="sub-classes, by the share of their commonest class")
        axes.bar(range(len(ranked)), list(ranked.values()), color=kinds)
        axes.set(ylabel=f"accuracy of each {kind} (%)", ylim=(0, 100), xlim=(-1, len(ranked)))
        rows += [(kind, *pair) for pair in zip(names, ranked.values(), strict=True)]
    keys = [Patch(color=KNOWN_COLOUR, label="known"), Patch(color=NOVEL_COLOUR, label="novel")]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    yield Plot("pseudo_labels", figure, ("level", "name", "accuracy"), rows)


def _ranked(accuracies: list[float | None]) -> dict[int, float]:
    present = [(place, value) for place, value in enumerate(accuracies) if value is not None]
    return dict(sorted(present, key=lambda pair: -pair[1]))
