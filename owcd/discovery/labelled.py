"""Read the results that are to be exported: a discovery folder's, or those of `owcd predict`."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, NoReturn

from owcd.discovery.catalogue import recognise
from owcd.discovery.groups_file import NO, apply_edits, looks_like_group, own_file
from owcd.discovery.memory import Memory
from owcd.discovery.predictions import read_predictions
from owcd.discovery.said import Said
from owcd.discovery.seen import Seen, read_seen
from owcd.discovery.standing import Sorting, Standing
from owcd.discovery.storage import not_finished, read_state
from owcd.encoders.sources import in_threads
from owcd.errors import OwcdError
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.sheets import name_key, tidy
from owcd.photos.capture import capture_time
from owcd.photos.label_formats.records import MODEL, PERSON
from owcd.photos.photo_table import SheetOptions
from owcd.photos.regions import Box, file_of, join_box, split_box
from owcd.photos.scan import find_images


class Item(NamedTuple):
    """A row of the predictions."""

    path: str  # of a photo, or of a box in it
    label: str  # empty if it is discarded, unreadable or left out as unsure
    kind: str
    confidence: float
    unsure: bool
    note: str = ""

    @property
    def file(self) -> str:
        return file_of(self.path)

    @property
    def box(self) -> Box | None:
        return split_box(self.path)[1]

    @property
    def labelled_by(self) -> str:
        return PERSON if self.kind == "given" else MODEL

    @property
    def is_unnamed(self) -> bool:
        """Whether the label is no more than a group's id."""
        return looks_like_group(self.label)


class Occasion(NamedTuple):
    """When and where a photo was taken, as far as that is known."""

    time: float | None  # as `capture_time` gives it
    site: str = ""  # these two as a sheet gave them
    sequence: str = ""


@dataclass
class Labelled:
    source: Path
    images: Path
    items: list[Item]
    photos: list[str]  # all that are in ``images`` now
    problems: list[Problem]
    encoding: str | None = None
    memory: Memory = field(default_factory=Memory)  # these two are empty for a table
    said: Said = field(default_factory=lambda: Said(()))

    @cached_property
    def by_file(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        for item in self.items:
            found[item.file].append(item)
        return dict(found)

    @cached_property
    def standing(self) -> Standing | None:
        memory = self.memory
        if not memory.model:
            return None

        def no_features() -> NoReturn:
            raise NotImplementedError("An export needs no features.")

        given = self.said.labels(memory.photo_keys, memory.keep_case)
        return Standing(Sorting(memory, given), memory, self.said, no_features)

    @cached_property
    def occasions(self) -> dict[str, Occasion]:
        """By file."""
        memory = self.memory
        ids = {file_of(path): photo for path, photo in memory.photo_keys}
        ids |= {file_of(path): file_of(path) for path in memory.aside if file_of(path) not in ids}
        keys = [ids.get(file, "") for file in self.by_file]
        times = dict(zip(self.by_file, memory.capture_times(keys), strict=True))
        unread = [
            file
            for file, key in zip(self.by_file, keys, strict=True)
            if times[file] is None and key not in memory.times
        ]
        read = in_threads(lambda file: capture_time(self.images / file), unread)
        times.update(zip(unread, read, strict=True))
        origins = (memory.from_sheets(kind, keys) for kind in ("sites", "sequences"))
        return dict(zip(times, map(Occasion, times.values(), *origins), strict=True))

    def sheets(self, format: str | None = None) -> list[tuple[Path, SheetOptions]]:
        """Return the files that the labels came from, or those in one ``format``."""
        found = []
        for link in self.memory.origins:
            stored = self.memory.sheets.get(link, {"file": link, "format": "", "options": {}})
            places = [self.source / link, self.source / stored["file"]]
            if format in (None, stored["format"]):
                place = next((each for each in places if each.exists()), places[-1])
                found.append((place, SheetOptions(**stored["options"])))
        return found


def read_labelled(
    source: Path, images: Path | None, unsure: str = "include", encoding: str | None = None
) -> Labelled:
    """A photo that is no longer the one that was labelled is left out."""
    memory, said = Memory(), Said(())
    if source.is_dir():
        (memory, said), table = _read_folder(source, encoding), source / "predictions.csv"
        images, encoding = images or memory.find_images(source), encoding or memory.encoding
        seen: Seen | None = Seen(memory.files, memory.encoder_choice())
    elif not source.exists():
        raise OwcdError(f"{source} does not exist.")
    elif images is None:
        raise OwcdError(f"Say with --images which folder the paths in {source} start from.")
    else:
        table, seen = source, read_seen(source)

    # Only photos that a scan finds are read, whatever the table says.
    photos = find_images(images)
    found = {path.encode(errors="backslashreplace").decode(): path for path in photos}
    found = {**{path.lstrip(): real for path, real in found.items()}, **found}
    items, missing = [], []
    for row in read_predictions(table, found.__contains__, encoding):
        is_unsure = name_key(row["unsure"]) not in NO
        label = "" if is_unsure and unsure == "skip" else tidy(row["label"])
        if row["path"] in found:
            path = join_box(found[row["path"]], tidy(row.get("box", "")))
            kind, confidence = name_key(row["kind"]), _confidence(row["confidence"])
            items.append(Item(path, label, kind, confidence, is_unsure, row["note"]))
        elif label:
            missing.append(row["path"])
    replaced = _replaced([each.path for each in items if each.label], seen, images) if seen else []
    gone = set(map(file_of, replaced))
    items = sorted(item for item in items if item.file not in gone)
    if not any(item.label for item in items):
        raise OwcdError(f"None of the photos to export from {table} is in {images}.")
    problems = summarise("missing_photo", f"Photos that are no longer in {images}", missing)
    headline = "Photos left out, since they have been replaced or edited since they were labelled"
    problems += summarise("replaced_photo", headline, replaced)
    return Labelled(source, images, items, photos, problems, encoding, memory, said)


def _confidence(cell: str) -> float:
    """A spreadsheet may have saved it with a comma. It is 0 where the cell holds no such number."""
    with suppress(ValueError):
        if 0 <= (value := float(cell.replace(",", "."))) <= 1:
            return value
    return 0.0


def _read_folder(folder: Path, encoding: str | None) -> tuple[Memory, Said]:
    """Read a discovery folder, and refuse it if predictions.csv lags behind what the user said."""
    memory, said, is_finished = read_state(folder)
    advice = "Run `owcd discover` again first; it embeds nothing twice."
    if not memory.images:
        raise not_finished(folder)
    if not is_finished:
        raise OwcdError(
            f"The predictions in {folder} are out of date: the last work on it was interrupted, "
            f"or is still going on. {advice}"
        )
    edited, known = own_file(folder), said.class_names(memory.photo_keys, memory.keep_case)
    if apply_edits(edited, memory, known, encoding or memory.encoding)[0] != memory.decisions:
        raise OwcdError(f"{edited[0]} has edits that are not in the predictions yet. {advice}")
    return memory, said


def _replaced(paths: Sequence[str], seen: Seen, images: Path) -> list[str]:
    wanted = set(paths)
    listed = [photo for photo in seen.photos if photo.path in wanted]
    return sorted({photo.path for photo in listed} - recognise(listed, images, seen.encoder).keys())
