"""Tell the reader of sheets how a discovery folder last read them, and where the pictures are."""

from collections.abc import Sequence
from pathlib import Path

from owcd.discovery.check import MAX_PHOTOS
from owcd.discovery.fit.identity import find_again, recognise
from owcd.discovery.store.state import Place, State
from owcd.photos.boxes import BoxOptions
from owcd.photos.labels import read_photo_set
from owcd.photos.moved_rows import EarlierSheet, Whereabouts
from owcd.photos.photo_table import SheetOptions
from owcd.photos.regions import file_of


def earlier_sheets(
    sheets: Sequence[Path],
    state: State,
    folder: Path,
    root: Path,
    boxes: BoxOptions | None,
    forget: bool,
) -> dict[Path, EarlierSheet]:
    """A sheet under a new name may be a copy, so it gets the rows of all sheets.

    Those whose picture has gone are only for their own sheet, since cameras reuse their names.
    """
    whereabouts = _whereabouts(state, root, boxes) if sheets else {}
    present = {row: file for row, file in whereabouts.items() if file}
    options = {} if forget else {each.file.link: each.options for each in state.catalogue.sheets}
    earlier = {}
    for sheet in sheets:
        link = Place.of(sheet, folder).link
        own = state.catalogue.sheet_rows.get(link, [])
        rows = {row: whereabouts[row] for row in own if row in (present if forget else whereabouts)}
        # Of two rows that read the same, the later one counts.
        others = {row: file for row, file in present.items() if row not in rows}
        earlier[sheet] = EarlierSheet(options.get(link, SheetOptions()), others | rows)
    return earlier


def _whereabouts(state: State, root: Path, boxes: BoxOptions | None) -> Whereabouts:
    """Leave out a row of which nothing can be said, as when a detector has drawn its box anew."""
    catalogue, encoder = state.catalogue, state.settings.encoder
    rows = [row for own in catalogue.sheet_rows.values() for row in own]
    known, wanted = [*catalogue.away, *catalogue.photos], {row.picture for row in rows}
    photos = list(recognise([each for each in known if each.id in wanted], root, encoder).values())
    if wanted - {photo.id for photo in photos}:
        paths = read_photo_set(root, limit=MAX_PHOTOS, with_labels=False, boxes=boxes).paths
        photos = find_again(paths, known, root, encoder)
    file_now = {photo.id: file_of(photo.path) for photo in photos}
    in_place = {(photo.id, file_of(photo.path)) for photo in photos}
    path_before, paths_now = {each.id: each.path for each in known}, {each.path for each in photos}
    shows_a_known_picture = {file for photo, file in in_place if photo in path_before}
    found = {}
    for row in rows:
        if row.picture in file_now:
            found[row] = (
                row.named if (row.picture, row.named) in in_place else file_now[row.picture]
            )
        elif path_before.get(row.picture) in paths_now or row.named in shows_a_known_picture:
            found[row] = ""
    return found
