"""A comparison of runs on the terminal."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.table import Table

from owcd.comparison.formats import LEGEND, notes, tables

PIPED_WIDTH = 200


def print_comparison(comparison: Mapping[str, Any], by_dataset: bool = False) -> None:
    # No markup, so that a config called "[red]" stays text.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    for title, (first, *others), rows in tables(comparison, by_dataset):
        table = Table()
        table.add_column(first, overflow="fold")
        for name in others:
            table.add_column(name, justify="right", no_wrap=True)
        for row in rows:
            table.add_row(*row, style=None if row[1] else "italic")
        console.print(title, style="bold", soft_wrap=True)
        console.print(table)
    for line in (LEGEND, *notes(comparison)):
        console.print(line, soft_wrap=True)
