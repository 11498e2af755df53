"""Compare saved runs: mean and spread over seeds, beside the published row.

Runs are pooled only if they differ in nothing but their seed.
"""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run's folder, or one above it")
    parser.add_argument(
        "--baseline", metavar="NAME", help="the row, config or folder that gains are taken against"
    )
    parser.add_argument(
        "--by-dataset", action="store_true", help="one table, of methods by datasets"
    )
    parser.add_argument(
        "--rename",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="show a row, config, method or dataset under another name; may be repeated",
    )
    formats = parser.add_mutually_exclusive_group()
    for name, text in (("json", "JSON"), ("markdown", "Markdown"), ("latex", "LaTeX (booktabs)")):
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"print {text}"
        )


def run(arguments: argparse.Namespace) -> None:
    from owcd.apis.compare import compare
    from owcd.cli.comparison_table import print_comparison
    from owcd.comparison.formats import as_latex, as_markdown

    comparison = compare(arguments.runs, arguments.baseline, dict(arguments.rename))
    if arguments.format is None:
        print_comparison(comparison, arguments.by_dataset)
    elif arguments.format == "json":
        print(json.dumps(comparison, indent=2))
    else:
        write = as_markdown if arguments.format == "markdown" else as_latex
        print(write(comparison, arguments.by_dataset), end="")
