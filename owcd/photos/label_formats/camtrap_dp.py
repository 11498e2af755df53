"""Camtrap DP 1.0: a package with tables of deployments, media and observations."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

from owcd.errors import OwcdError
from owcd.fileio.cells import Sheet, header_words, name_key, tidy
from owcd.fileio.json_files import expecting, read_json
from owcd.fileio.problems import summarise
from owcd.fileio.sheets import read_sheets
from owcd.fileio.tables import unescape_cell
from owcd.photos.label_formats.records import (
    Record,
    box_in_pixels,
    describe_unchecked,
    describe_unsigned,
    lay_out,
    text_of,
)
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions
from owcd.photos.regions import Box

FORMAT = "Camtrap DP"
PACKAGE = "datapackage.json"
OWN_ID = "owcd-"  # begins the id of an observation that owcd wrote
BOX_FIELDS = ("bboxX", "bboxY", "bboxWidth", "bboxHeight")
#: The columns of observations in version 1.0 of the standard, which asks for all, in this order.
COLUMNS = (
    *("observationID", "deploymentID", "mediaID", "eventID", "eventStart", "eventEnd"),
    *("observationLevel", "observationType", "cameraSetupType", "scientificName", "count"),
    *("lifeStage", "sex", "behavior", "individualID", "individualPositionRadius"),
    *("individualPositionAngle", "individualSpeed", *BOX_FIELDS, "classificationMethod"),
    *("classifiedBy", "classificationTimestamp", "classificationProbability", "observationTags"),
    "observationComments",
)
_SPELLING = {
    name.lower(): name
    for name in (*COLUMNS, "timestamp", "filePath", "fileName", "fileMediatype", "sequenceID")
    + ("locationName", "locationID")
}
#: The types of observation that are a class by themselves.
TYPES_WITHOUT_SPECIES = ("human", "vehicle", "blank")
_SITE_FIELDS = ("locationName", "locationID", "deploymentID")
_MISSING = ("NA", "NaN", "nan")  # by the standard
_NEEDED = {
    "deployments": {"deploymentID"},
    "media": {"mediaID", "filePath"},
    "observations": {"observationType"},
}

Entry = dict[str, str]


class Package:
    """``path`` is the package's description, or one of its tables if there is none."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.folder, self._encoding = path.parent, encoding
        self.path = path if path.suffix.lower() == ".json" else self.folder / PACKAGE
        if self.path.is_file():
            self.description = read_json(self.path)
        else:
            names = [name for name in _NEEDED if (self.folder / f"{name}.csv").is_file()]
            self.path = path
            self.description = {"resources": [{"name": at, "path": f"{at}.csv"} for at in names]}
        with expecting(self.path, FORMAT):
            self.resources = {each["name"]: each for each in self.description["resources"]}

    def files(self, name: str) -> list[Path]:
        """Return the files of a resource. None may lie outside the package's folder."""
        paths = self.resources[name].get("path", [])
        paths = [paths] if isinstance(paths, str) else paths
        for path in paths:
            parsed = PureWindowsPath(path)
            if "://" in path or parsed.anchor or ".." in parsed.parts:
                raise OwcdError(
                    f"{self.path} has its {name} at {path}. Put that file into the package's "
                    "folder, and give its name as the path."
                )
        return [self.folder / path for path in paths]

    def table(self, name: str) -> list[Entry]:
        return list(map(cleaned, self.table_as_written(name)))

    def table_as_written(self, name: str) -> list[Entry]:
        if name not in self.resources:
            if name == "deployments":
                return []
            raise OwcdError(f"{self.path} belongs to no whole {FORMAT}: its {name} are missing.")
        entries = [
            {key: text_of(value) for key, value in each.items()}
            for each in self.resources[name].get("data", ())
        ]
        for file in self.files(name):
            encoding = self._encoding or self.resources[name].get("encoding", "").lower()
            encoding = None if encoding in ("", "utf-8") else encoding
            rows = read_sheets(
                file, lambda cell: _spelt(cell) in _NEEDED[name], encoding, verbatim=True
            )[0].rows
            names = [list(map(_spelt, row.cells)) for row in rows[:20]]
            at = next((at for at, each in enumerate(names) if _NEEDED[name] <= set(each)), None)
            if at is None:
                raise OwcdError(f"{file} lacks the column {' or '.join(sorted(_NEEDED[name]))}.")
            entries += [
                {key: row.cell(column) for column, key in enumerate(names[at]) if key}
                for row in rows[at + 1 :]
                if row.cells != rows[at].cells
            ]
        return entries


def cleaned(entry: Entry) -> Entry:
    texts = {key: unescape_cell(cell).strip() for key, cell in entry.items()}
    return {key: "" if text in _MISSING else text for key, text in texts.items()}


def is_one_of_its_tables(path: Path, sheet: Sheet) -> bool:
    names = {_spelt(cell) for row in sheet.rows[:1] for cell in row.cells}
    if {"mediaID", "filePath"} <= names:
        return path.with_name("observations.csv").is_file() and path.name == "media.csv"
    return {"observationID", "observationType"} <= names and not names & {"filePath", "fileName"}


def read_labels(path: Path, index: PhotoIndex, options: SheetOptions) -> Layout:
    package = Package(path, options.encoding)
    with expecting(package.path, FORMAT):
        media, observations = package.table("media"), package.table("observations")
        deployments = {each["deploymentID"]: each for each in package.table("deployments")}
        seen, lost = observations_by_medium(media, observations)
        is_signed = any(each.get("classificationMethod") for each in observations)
        if options.label_column and not any(options.label_column in each for each in observations):
            raise OwcdError(f"The observations of {path} have no column '{options.label_column}'.")
        records, unchecked = [], []
        for number, medium in enumerate(media, 2):
            if not (medium.get("fileMediatype") or "image").startswith(("image", "video")):
                continue
            own, place = (
                seen[medium["mediaID"]],
                deployments.get(medium.get("deploymentID", ""), {}),
            )
            fields = {**place, **medium}
            blank = Record(
                number=number,
                file=file_of_medium(medium, index),
                sequence=next(filter(None, map(_event, [medium, *own])), ""),
                site=next(filter(None, map(fields.get, _SITE_FIELDS)), ""),
                time=medium.get("timestamp", ""),
                fields=fields,
            )
            named = [each for each in own if label_of(each, options.label_column)]
            checked = [each for each in named if is_by_a_person(each, is_signed)]
            unchecked += [blank.file] if named and not checked else []
            # What was said of the photo itself outranks what was said of its whole event.
            records += [
                blank._replace(
                    label=label_of(each, options.label_column),
                    box=_box(each),
                    individuals=each.get("count", ""),
                    fields={**fields, "observationID": each.get("observationID", "")},
                )
                for each in [each for each in checked if each.get("mediaID")] or checked
            ] or [blank]
    problems = describe_unchecked(path, unchecked)
    problems += summarise("stray_observations", f"Observations in {path.name} of no photo", lost)
    if not is_signed and any(each.label for each in records):
        problems.append(describe_unsigned(path, "classificationMethod"))
    return lay_out(path, FORMAT, records, options, problems)


def observations_by_medium(
    media: list[Entry], observations: list[Entry]
) -> tuple[dict[str, list[Entry]], list[str]]:
    """Return the observations of each mediaID, and the ids of those that fit no medium.

    One of an event holds for all media that its deployment took from its start to its end.
    """
    seen: dict[str, list[Entry]] = {each["mediaID"]: [] for each in media}
    if len(seen) < len(media):
        raise OwcdError(
            "Several media have the same mediaID, so their labels cannot be told apart."
        )
    of_event, timed = defaultdict(list), defaultdict(list)
    for medium in media:
        of_event[_event(medium)].append(medium["mediaID"])
        if moment := _moment(medium.get("timestamp")):
            timed[medium.get("deploymentID")].append((moment, medium["mediaID"]))
    for listed in timed.values():
        listed.sort()
    lost = []
    for each in observations:
        if each.get("observationID", "").startswith(OWN_ID) and not each.get("mediaID"):
            continue  # it sums up its photos' own, of which a person may have seen only one
        start, end = _moment(each.get("eventStart")), _moment(each.get("eventEnd"))
        if each.get("mediaID") and each.get("observationLevel") != "event":
            ids = [each["mediaID"]] if each["mediaID"] in seen else []
        elif _event(each) and _event(each) in of_event:
            ids = of_event[_event(each)]
        elif start and end:
            listed = timed[each.get("deploymentID")]
            first = bisect_left(listed, start, key=lambda pair: pair[0])
            last = bisect_right(listed, end, key=lambda pair: pair[0])
            ids = [medium for _, medium in listed[first:last]]
        else:
            ids = [each["mediaID"]] if each.get("mediaID") in seen else []
        for key in ids:
            seen[key].append(each)
        if not ids and label_of(each):
            lost.append(each.get("observationID", ""))
    return seen, lost


def file_of_medium(medium: Entry, index: PhotoIndex) -> str:
    """The path is often an address on a server, and the name repeats among the cameras."""
    path = medium["filePath"]
    name = medium.get("fileName") or path.rpartition("/")[2]
    for whole in (path, f"{medium.get('deploymentID')}/{name}"):
        if index.has_ending(whole):
            return whole
    return path if index.rate(path) == 2 else name


def label_of(observation: Entry, column: str | None = None) -> str:
    kind = name_key(observation.get("observationType", ""))
    name = observation.get(column or "scientificName", "")
    return name or (kind if kind in TYPES_WITHOUT_SPECIES else "")


def is_by_a_person(observation: Entry, is_signed: bool) -> bool:
    """``is_signed`` says whether any observation of the package states its method."""
    if is_signed:
        return name_key(observation.get("classificationMethod", "")) == "human"
    return not observation.get("classificationProbability")


def _spelt(header: str) -> str:
    """Return a column's name as the standard spells it."""
    return _SPELLING.get("".join(header_words(header[:100])), tidy(header))


def _event(entry: Entry) -> str:
    event = entry.get("eventID") or entry.get("sequenceID")  # the latter before version 1.0
    return f"{entry.get('deploymentID', '')} {event}" if event else ""


def _moment(text: str | None) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text or "")
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _box(observation: Entry) -> Box | None:
    shares = [observation.get(key, "").replace(",", ".") for key in BOX_FIELDS]
    return box_in_pixels(shares, 1, 1) if all(shares) else None
