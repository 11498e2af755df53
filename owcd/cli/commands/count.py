"""Estimate how many classes, known and new, a feature file holds."""

import argparse
import json
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("features", metavar="FEATURES.npz", help="a file from `owcd embed`")
    parser.add_argument(
        "--counter",
        metavar="NAME",
        help="AutoCounter (the default), or KMeansSearchCounter (the search of the papers)",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> None:
    from owcd.estimator.count import count_classes

    result = count_classes(arguments.features, arguments.counter, arguments.seed)
    print(json.dumps(result, indent=2) if arguments.json else describe(result))


def describe(result: dict[str, Any]) -> str:
    new = f"{result['new']} new" if result["new"] else "no new class"
    lines = [
        f"Rows:    {result['rows']:,} ({result['labelled']:,} labelled)",
        f"Classes: {result['count']} ({result['known']} known, {new})",
        f"Range:   {result['low']} to {result['high']}",
    ]
    if result["labelled"] == result["rows"]:
        lines.append("Every row has a label, so there is nothing in which to find a new class.")
    elif result["labelled"] == result["known"]:
        lines.append("No class has two labels to show how wide a class is, so this count is rough.")
    return "\n".join(lines)
