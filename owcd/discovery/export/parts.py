"""Divide the photos by folder, site, date or a sheet's column."""

import re
from collections import defaultdict
from functools import cached_property
from posixpath import dirname

from owcd.discovery.export import ExportOptions
from owcd.discovery.export.outputs import clock_text, read_source, source_files
from owcd.discovery.export.results import Results
from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import name_key, tidy
from owcd.fileio.problems import Problem, summarise
from owcd.photos.capture import iso_time
from owcd.photos.label_columns import Layout

BUILT_IN = ("folder", "site", "date", "month")


def find_parts(
    results: Results, options: ExportOptions
) -> tuple[list[str], dict[str, tuple[str, ...]], list[Problem]]:
    """Return the names in ``options.by``, and each file's value for each. One may be empty."""
    titles = list({name_key(name): tidy(name) for name in options.by}.values())
    finder = _Finder(results, options)
    columns, problems = [finder.values(name) for name in titles], []
    files = [file for file, own in results.by_file.items() if any(item.label for item in own)]
    for name, values in zip(titles, columns, strict=True):
        lacking = [file for file in files if not values.get(file)]
        if len(lacking) == len(files):
            raise OwcdError(f"--by {name}: neither the photos nor a sheet give any photo's {name}.")
        headline = f"Photos without a value for '{name}', which are counted in a row of their own"
        problems += summarise("no_value", headline, lacking)
    parts = {file: tuple(values.get(file, "") for values in columns) for file in results.by_file}
    return titles, parts, problems


class _Finder:
    def __init__(self, results: Results, options: ExportOptions) -> None:
        self._results, self._options = results, options

    def values(self, name: str) -> dict[str, str]:
        key, files = name_key(name), self._results.by_file
        if key == "folder":
            return {file: dirname(file) or "." for file in files}
        if key in ("date", "month"):
            return self._dates(len("2026-05-31") if key == "date" else len("2026-05"))
        if key == "site" and not self._options.sheets:
            sites = {file: each.site for file, each in self._results.occasions.items()}
            if any(sites.values()):
                return sites
        if (found := self._column(name)) is None:
            names = [
                tidy(cell) for each, _ in self._sheets if each.header for cell in each.header.cells
            ]
            hint = suggest(name, [*BUILT_IN, *filter(None, names)])
            raise OwcdError(f"--by: no sheet has a column '{name}'. {hint} --labels gives a sheet.")
        return found

    def _dates(self, length: int) -> dict[str, str]:
        dates = {
            file: clock_text(each.time)[:length]
            for file, each in self._results.occasions.items()
            if each.time is not None
        }
        if len(dates) < len(self._results.by_file) or self._options.sheets:
            for file, cell in (self._column("date") or {}).items():
                # 01/02/2026 could be two days, and so stays as it was typed.
                day = iso_time(f"{re.split('[ T]', cell)[0]} 00:00")
                dates.setdefault(file, day[:length] or cell)
        return dates

    def _column(self, name: str) -> dict[str, str] | None:
        """A photo whose rows disagree gets all of their values."""
        values: dict[str, set[str]] = defaultdict(set)
        spelling: dict[str, str] = {}
        sheets = [each for each in self._sheets if each[0].column(name) is not None]
        for layout, files in sheets:
            column = layout.column(name)
            for row, file in zip(layout.rows, files, strict=True):
                if file and (cell := tidy(row.cell(column))):
                    values[file].add(spelling.setdefault(name_key(cell), cell))
        return {file: " | ".join(sorted(own)) for file, own in values.items()} if sheets else None

    @cached_property
    def _sheets(self) -> list[tuple[Layout, list[str]]]:
        """Each sheet, and the photo of each of its rows."""
        files = source_files(self._results, self._options, None)
        return [read_source(self._results, path, options) for path, options in files]
