"""Compare saved runs: mean and spread over seeds, beside the published row.

Runs are pooled only if they differ in nothing but their seed.
"""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run's folder, or one above it")
    formats = parser.add_mutually_exclusive_group()
    for name, text in (("json", "JSON"), ("markdown", "Markdown"), ("latex", "LaTeX (booktabs)")):
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"print {text}"
        )


def run(arguments: argparse.Namespace) -> None:
    from owcd.apis.compare import compare
    from owcd.apis.compare_formats import as_latex, as_markdown
    from owcd.cli.comparison_table import print_comparison

    comparison = compare(arguments.runs)
    if arguments.format is None:
        print_comparison(comparison)
    elif arguments.format == "json":
        print(json.dumps(comparison, indent=2))
    else:
        print({"markdown": as_markdown, "latex": as_latex}[arguments.format](comparison), end="")
