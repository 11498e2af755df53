"""Draw the papers' figures from saved runs, as PNG and PDF with their numbers as CSV.

Figures over seeds: scores, learning_curves, neural_collapse, sensitivity. Figures of each group's
first seed: confusion, cluster_sizes, pseudo_labels, pu_scores, tsne, affinity, superclasses, tree.
"""

import argparse

from owcd.fileio.problems import count_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run's folder, or one above it")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="where to put them")
    parser.add_argument("--only", nargs="+", metavar="FIGURE", help="draw just these figures")
    parser.add_argument(
        "--max-points", type=int, default=3000, metavar="N", help="rows in t-SNE (default: 3000)"
    )
    parser.add_argument("--data-root", metavar="DIR", help="for the tree, if the dataset has moved")
    parser.add_argument(
        "--images", metavar="DIR", help="for the tree of a run on features: the photos' folder"
    )


def run(arguments: argparse.Namespace) -> None:
    from owcd.visualization import plot_runs

    written = plot_runs(
        arguments.runs,
        arguments.output,
        arguments.only,
        arguments.max_points,
        arguments.data_root,
        arguments.images,
        lambda message: print(message, flush=True),
    )
    figures = count_of(len(written), "figure is", "figures are")
    print(f"{figures} in {arguments.output}, as PNG, PDF and CSV.")
