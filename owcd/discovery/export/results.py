"""The rows that are exported: a discovery folder's table, or a file from `owcd predict`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from owcd.discovery.fit.identity import recognise
from owcd.discovery.labels.own_files import take_edits
from owcd.discovery.labels.spreadsheets import NO, as_number, path_in, read_predictions
from owcd.discovery.predict import read_seen
from owcd.discovery.settings import Encoder
from owcd.discovery.sightings import with_sightings
from owcd.discovery.store.folder import RUNNING_FILE, Folder, not_finished
from owcd.discovery.store.state import Catalogue, Photo
from owcd.discovery.table import Row, Table
from owcd.encoders.sources import in_threads
from owcd.errors import OwcdError
from owcd.fileio.cells import name_key, tidy
from owcd.fileio.problems import Problem, summarise
from owcd.photos.images import inspect_image
from owcd.photos.regions import file_of
from owcd.photos.scan import find_images


@dataclass
class Results:
    source: Path
    images: Path
    rows: list[Row]
    photos: list[str]  # all that are in ``images`` now
    problems: list[Problem]
    table: Table | None
    encoding: str | None = None

    @property
    def catalogue(self) -> Catalogue:
        return self.table.catalogue if self.table else Catalogue()

    @cached_property
    def by_file(self) -> dict[str, list[Row]]:
        found = defaultdict(list)
        for row in self.rows:
            found[row.file].append(row)
        return dict(found)

    @cached_property
    def times(self) -> dict[str, float | None]:
        """By file, and by the cameras' clocks. Only those that no run has noted are read."""
        noted, keys = self.catalogue.times, self.catalogue.keys_of_files
        times = {file: noted[key] for file, key in keys.items() if key in noted}
        unread = sorted({row.file for row in self.rows if row.kind != "unreadable"} - times.keys())
        found = in_threads(lambda file: inspect_image(self.images / file).time, unread)
        return times | dict(zip(unread, found, strict=True))


def read_results(
    source: Path, images: Path | None, unsure: str = "include", encoding: str | None = None
) -> Results:
    if source.is_dir():
        results = results_of(_finished(Folder(source, images), encoding))
    elif not source.exists():
        raise OwcdError(f"{source} does not exist.")
    elif images is None:
        raise OwcdError(f"Say with --images which folder the paths in {source} start from.")
    else:
        photos = find_images(images)
        rows, problems = _present(
            _read_rows(source, photos, encoding), images, photos, *read_seen(source)
        )
        results = Results(source, images, rows, photos, problems, table=None)
    if unsure == "skip":
        results.rows = [row._replace(label="") if row.unsure else row for row in results.rows]
    if not any(row.label for row in results.rows):
        raise OwcdError(f"None of the photos to export from {source} is in {results.images}.")
    results.encoding = encoding or results.encoding
    return results


def results_of(folder: Folder) -> Results:
    table, images = folder.table, folder.find_images()
    photos = find_images(images)
    rows, problems = _present(
        with_sightings(table), images, photos, table.catalogue.photos, folder.encoder
    )
    return Results(folder.path, images, rows, photos, problems, table, table.settings.encoding)


def _finished(folder: Folder, encoding: str | None) -> Folder:
    """Take up, in memory, the edits that wait in the folder's files."""
    if (folder.path / RUNNING_FILE).exists():
        raise OwcdError(
            f"The last `owcd discover` into {folder.path} was interrupted, or is still going on. "
            "Run it to its end first; it embeds nothing twice."
        )
    if not folder.table.has_model or folder.table.model.marks is None:
        raise not_finished(folder.path)
    take_edits(folder, encoding or folder.table.settings.encoding)
    return folder


def _read_rows(path: Path, photos: list[str], encoding: str | None) -> Iterable[Row]:
    """The user may have corrected the file in a spreadsheet."""
    files = {photo.encode(errors="backslashreplace").decode().lstrip(): photo for photo in photos}
    for _, line in read_predictions(path, encoding).lines:
        confidence = as_number(line.get("confidence", "")) or 0.0
        yield Row(
            path=path_in({**line, "path": files.get(line["path"].lstrip(), line["path"])}),
            label=tidy(line["label"]),
            kind=name_key(line.get("kind", "")),
            confidence=confidence if 0 <= confidence <= 1 else 0.0,
            unsure=name_key(line.get("unsure", "")) not in NO,
            note=line.get("note", ""),
        )


def _present(
    rows: Iterable[Row], images: Path, photos: list[str], seen: Sequence[Photo], encoder: Encoder
) -> tuple[list[Row], list[Problem]]:
    """Keep the rows of files that a scan has found, and that are still those that were labelled."""
    rows, found = sorted(rows), set(photos)
    missing = [row.file for row in rows if row.label and row.file not in found]
    labelled = {row.path for row in rows if row.label and row.file in found}
    listed = [photo for photo in seen if photo.path in labelled]
    replaced = sorted({photo.path for photo in listed} - recognise(listed, images, encoder).keys())
    found -= set(map(file_of, replaced))
    headline = "Photos left out, since they have been replaced or edited since they were labelled"
    return [row for row in rows if row.file in found], [
        *summarise("missing_photo", f"Photos that are no longer in {images}", missing),
        *summarise("replaced_photo", headline, replaced),
    ]
