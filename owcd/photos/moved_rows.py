"""Keep a sheet's unchanged rows with their pictures when the files are renamed or renumbered."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from owcd.fileio.cells import name_key
from owcd.fileio.problems import Problem, summarise
from owcd.photos.photo_index import Match, PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions


class SheetRow(NamedTuple):
    named: str  # the file that it was first matched to
    says: str  # its label; or else its sequence, site and time; or else its other cells
    picture: str = ""  # the id of what that file showed; reading a sheet leaves it to be filled in


Whereabouts = Mapping[SheetRow, str]  # the file of each row's picture today, or "" if it has gone


class EarlierSheet(NamedTuple):
    options: SheetOptions
    rows: Whereabouts


class ReadSheet(NamedTuple):
    options: SheetOptions
    rows: list[SheetRow]


def follow_pictures(
    layout: Layout, matches: Sequence[Match], earlier: Whereabouts, root: Path, files: Sequence[str]
) -> tuple[list[Match], list[SheetRow], list[Problem]]:
    """Correct the ``matches`` of a sheet's rows among ``files``, by what an earlier run saw."""
    matches, rows = list(matches), _rows_by_name(layout, matches)
    left = {row.named for row, file in earlier.items() if file != row.named}
    unchanged = _unchanged(layout, rows, earlier, root, files) if left else {}
    as_renumbered = {SheetRow(file, row.says) for row, file in earlier.items() if file}
    # In a sheet that was renumbered along with the photos, some rows are unchanged by chance.
    if len(unchanged) <= sum(row in as_renumbered for row in rows):
        unchanged = {}
    stayed, went = [], []
    for at, row in enumerate(rows):
        if at in unchanged:
            rows[at], file = unchanged[at], earlier[unchanged[at]]
            matches[at] = Match((file,) if file else ())
            if file != row.named:
                stayed.append(f"{rows[at].named} ({f'now {file}' if file else 'gone'})")
        elif row.named in left and row.says and row not in as_renumbered:
            went.append(row.named)
    problems = summarise(
        "moved_rows",
        "Rows that have not changed, and so stay with the pictures that they labelled "
        "(--forget-sheets frees those whose picture is gone)",
        stayed,
    )
    headline = "Changed rows, which go by the file's name, though that now shows another picture"
    problems += summarise("renamed_rows", headline, went)
    return matches, [row for row in rows if row.named and row.says], problems


def _rows_by_name(layout: Layout, matches: Sequence[Match]) -> list[SheetRow]:
    rows, naming = [], (layout.path, layout.folder)
    for at, (row, match) in enumerate(zip(layout.rows, matches, strict=True)):
        origin = [row.cell(layout.sequence), row.cell(layout.site), *layout.times[at : at + 1]]
        others = [cell for column, cell in enumerate(row.cells) if column not in naming]
        said = origin if any(origin) else others
        says = name_key(row.cell(layout.label)) or "\n".join(["", *said]).rstrip()
        rows.append(SheetRow(match.photos[0] if len(match.photos) == 1 else "", says))
    return rows


def _unchanged(
    layout: Layout, rows: list[SheetRow], earlier: Whereabouts, root: Path, files: Sequence[str]
) -> dict[int, SheetRow]:
    """Return, by their places, the rows that name the same file and say the same as earlier."""
    remembered = {row._replace(picture=""): row for row in earlier}
    index = PhotoIndex(root, sorted({*files, *(row.named for row in earlier)}))
    unchanged = {}
    for at, match in enumerate(index.match([layout.path_in(row) for row in layout.rows])):
        keys = remembered.keys() & {SheetRow(file, rows[at].says) for file in match.photos}
        if len(keys) == 1:
            unchanged[at] = remembered[keys.pop()]
    return unchanged
