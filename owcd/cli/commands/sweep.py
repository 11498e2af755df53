"""Train a config over several seeds and a grid of settings.

Run the same command again after a kill: finished runs are skipped, and the one that was under way
is resumed. At the end the runs are compared, as by `owcd compare`.
"""

import argparse
from typing import Any

from owcd.cli.run_options import (
    add_config_arguments,
    add_speed_arguments,
    config_options,
    parse_value,
)
from owcd.errors import OwcdError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--seeds", nargs="+", type=int, default=[0, 1, 2], metavar="N", help="default: 0 1 2"
    )
    parser.add_argument(
        "--grid",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=V1,V2",
        help="values to try, in all combinations; A+B=V1,V2 sets two keys together",
    )
    parser.add_argument("--work-dir", metavar="DIR", help="the folder that holds all the runs")
    add_speed_arguments(parser)
    parser.add_argument(
        "--smoke", action="store_const", const=True, help="run a few small steps of every phase"
    )


def parse_grid(entries: list[str]) -> dict[str, list[Any]]:
    """Read ``KEY=V1,V2``. A comma inside brackets or quotes belongs to its value."""
    grid: dict[str, list[Any]] = {}
    for entry in entries:
        key, _, text = entry.partition("=")
        values, depth, quote = [""], 0, ""
        for character in text:
            if quote or character in "'\"":
                quote = "" if character == quote else quote or character
            else:
                depth += (character in "([{") - (character in ")]}")
            if character == "," and not depth and not quote:
                values.append("")
            else:
                values[-1] += character
        if not key or depth or quote or not all(value.strip() for value in values):
            raise OwcdError(f"--grid takes KEY=V1,V2 with closed brackets, not '{entry}'.")
        if key in grid:
            raise OwcdError(f"'{key}' is in the grid twice. List all its values at once.")
        grid[key] = [parse_value(value.strip()) for value in values]
    return grid


def run(arguments: argparse.Namespace) -> int:
    grid = parse_grid(arguments.grid)
    options = config_options(arguments, amp=arguments.amp, smoke=arguments.smoke)

    from owcd.apis.compare import compare
    from owcd.apis.sweep import sweep
    from owcd.cli.comparison_table import print_comparison
    from owcd.cli.run_reporter import terminal_reporter

    with terminal_reporter() as reporter:
        result = sweep(
            arguments.config, arguments.seeds, grid, options, arguments.work_dir, reporter
        )
    if result.finished:
        print_comparison(compare(result.finished))
    if result.failed:
        reasons = "".join(f"\n  {folder}: {reason}" for folder, reason in result.failed.items())
        raise OwcdError(f"{len(result.failed)} of the runs failed:{reasons}")
    reporter.say(f"The runs are in {result.folder}. `owcd plot` draws their figures.")
    return 0
