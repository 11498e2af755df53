"""Divide the photos by folder, site, time or a sheet's column."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from posixpath import dirname

from owcd.discovery.export import ExportOptions
from owcd.discovery.export.outputs import read_source, source_files
from owcd.discovery.export.results import Results
from owcd.errors import OwcdError, suggest
from owcd.fileio.cells import name_key, tidy
from owcd.fileio.problems import Problem, summarise
from owcd.photos.capture import clock_text
from owcd.photos.occasions import Occasion
from owcd.photos.photo_table import Layout
from owcd.photos.written_times import read_moments

#: Where each stands in "2026-05-31 14:30:00".
OF_TIME = {"date": slice(10), "month": slice(7), "hour": slice(11, 13)}
BUILT_IN = ("folder", "site", *OF_TIME)


def find_parts(
    results: Results, options: ExportOptions, occasions: Mapping[str, Occasion]
) -> tuple[list[str], dict[str, tuple[str, ...]], list[Problem]]:
    """Return the names in ``options.by``, and each file's value for each. One may be empty."""
    titles = list({name_key(name): tidy(name) for name in options.by}.values())
    finder = _Finder(results, options, occasions)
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
    def __init__(
        self, results: Results, options: ExportOptions, occasions: Mapping[str, Occasion]
    ) -> None:
        self._results, self._options, self._occasions = results, options, occasions

    def values(self, name: str) -> dict[str, str]:
        key, files = name_key(name), self._results.by_file
        if key == "folder":
            return {file: dirname(file) or "." for file in files}
        if key in OF_TIME:
            return self._times(OF_TIME[key], or_days=key != "hour")
        if key == "site":
            return {file: each.site for file, each in self._occasions.items()}
        if (found := self._column(name)) is None:
            names = [
                tidy(cell) for each, _ in self._sheets if each.header for cell in each.header.cells
            ]
            hint = suggest(name, [*BUILT_IN, *filter(None, names)])
            raise OwcdError(f"--by: no sheet has a column '{name}'. {hint} --labels gives a sheet.")
        return found

    def _times(self, part: slice, or_days: bool) -> dict[str, str]:
        """A sheet may give a photo's day, and not its time."""
        times = {
            file: clock_text(each.time)[part]
            for file, each in self._occasions.items()
            if each.time is not None
        }
        if or_days and len(times) < len(self._occasions):
            cells = self._column("date") or {}
            for (file, cell), day in zip(
                cells.items(), read_moments([*cells.values()]), strict=True
            ):
                # 01/02/2026 could be two days, and so stays as it was typed.
                times.setdefault(file, day.isoformat()[part] if day else cell)
        return times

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
