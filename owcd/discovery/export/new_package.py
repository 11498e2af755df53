"""A new Camtrap DP, from one's own cards and a sheet of deployments."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from posixpath import basename
from typing import Any
from zoneinfo import ZoneInfo

from owcd.discovery.events import Event
from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.observations import observation_of, rows_to_publish
from owcd.discovery.export.outputs import describe, write_plain_json
from owcd.discovery.export.results import Results
from owcd.discovery.export.surveys import Survey, at_site
from owcd.discovery.export.taxa import Taxa, describe_common_names
from owcd.discovery.sightings import stated_individuals
from owcd.discovery.store.claims import claim_folder
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes
from owcd.fileio.cells import name_key
from owcd.fileio.json_files import expecting, read_json
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.tables import encode_data_table, escape_cell, unescape_cell
from owcd.photos.capture import moment_of
from owcd.photos.deployments import Deployment, Period
from owcd.photos.label_formats.camtrap_dp import COLUMNS, FORMAT, OWN_ID, PACKAGE, Entry

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
#: The standard asks for all columns, in this order.
_TABLES = {
    "deployments": (
        *("deploymentID", "locationID", "locationName", "latitude", "longitude"),
        *("coordinateUncertainty", "deploymentStart", "deploymentEnd", "setupBy", "cameraID"),
        *("cameraModel", "cameraDelay", "cameraHeight", "cameraDepth", "cameraTilt"),
        *("cameraHeading", "detectionDistance", "timestampIssues", "baitUse", "featureType"),
        *("habitat", "deploymentGroups", "deploymentTags", "deploymentComments"),
    ),
    "media": (
        *("mediaID", "deploymentID", "captureMethod", "timestamp", "filePath", "filePublic"),
        *("fileName", "fileMediatype", "exifData", "favorite", "mediaComments"),
    ),
    "observations": COLUMNS,
}
_NAMES = ("deploymentID", "locationID", "locationName", "cameraModel", "habitat")
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+]?)(\d\d?)(?::?(\d\d))?")
_ZONE_OF_A_TIME = re.compile(r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)$")
_UNSTATED = "Not stated"


@dataclass
class _Run:
    """A deployment as the standard has it: one without an outage."""

    deployment: Deployment
    period: Period
    entry: Entry
    zone: timezone
    times: list[datetime] = field(default_factory=list)  # of its photos

    def stamp(self, moment: datetime) -> str:
        return moment.replace(tzinfo=self.zone).isoformat()

    def as_entry(self) -> Entry:
        """Where the sheet gives only a day, the photos may lie a little outside the period."""
        start, *_, end = sorted((*self.period, *self.times))
        return self.entry | {"deploymentStart": self.stamp(start), "deploymentEnd": self.stamp(end)}


def write(results: Results, folder: Path, options: ExportOptions) -> Written:
    survey = Survey(results, options)
    runs, media, untimed = _runs(survey, options), {}, []
    for file, (seconds, site, *_) in survey.occasions.items():
        if seconds is None:
            untimed.append(file)
        elif file in results.by_file and file not in survey.left_out:
            media[file] = _medium(file, moment_of(seconds), runs[site])
    if not media:
        raise OwcdError(f"No photo has a time at which a camera of {options.deployments} ran.")
    deployments = [run.as_entry() for own in runs.values() for run in own]
    observations = list(_observations(results, survey.detections, media))
    tables = {"deployments": deployments, "media": [*media.values()], "observations": observations}

    claim_folder(folder, results.images, "camtrap-dp", [PACKAGE, *(f"{at}.csv" for at in tables)])
    description = _describe_package(folder / PACKAGE, results.images, deployments, observations)
    for name, columns in _TABLES.items():
        lines = [[entry.get(column, "") for column in columns] for entry in tables[name]]
        write_bytes(folder / f"{name}.csv", encode_data_table([columns, *lines]))
    write_plain_json(folder / PACKAGE, description)

    unzoned = sorted({each.site for each in survey.deployments if not _zone_text(each)})
    headline = "Sites whose clocks are written as UTC (give the sheet a column utc_offset)"
    problems = [
        *survey.problems,
        *summarise("untimed", "Photos left out for having no time", untimed),
        *summarise("no_time_zone", headline, unzoned),
        *describe_common_names(each["scientificName"] for each in observations),
    ]
    if description["contributors"] == [{"title": _UNSTATED}]:
        advice = f"Before you publish it, fill in contributors and project in {folder / PACKAGE}."
        problems.append(Problem("unstated", f"{advice} A later export keeps them."))
    return Written(describe((row for row in survey.rows if row.file in media), folder), problems)


def _runs(survey: Survey, options: ExportOptions) -> dict[str, list[_Run]]:
    runs: dict[str, list[_Run]] = {site: [] for site in survey.nights}
    taken: set[str] = set()
    for site in runs:
        for each in at_site(survey.deployments, site):
            place = f"{options.deployments}, row {each.row}"
            # In a sheet of one's own, a column such as cameraHeight may be in any unit.
            names = _TABLES["deployments"] if each.cell("deploymentstart") else _NAMES
            entry = {name: each.cell(name.lower()) for name in names}
            entry |= {
                "locationID": entry["locationID"] or escape_cell(site),
                "locationName": entry["locationName"] or escape_cell(site),
                "cameraID": each.cell("cameraid", "camera"),
                "latitude": _degrees(each.cell("latitude", "lat", "decimallatitude"), 90, place),
                "longitude": _degrees(
                    each.cell("longitude", "lon", "long", "lng", "decimallongitude"), 180, place
                ),
            }
            never = [(start, start) for start, _ in each.possible_periods()]
            for first, last in each.periods() or never:
                name = stem = entry["deploymentID"] or escape_cell(f"{site}_{first:%Y%m%d}")
                while name in taken:
                    name = f"{stem}_{sum(other.startswith(stem) for other in taken) + 1}"
                taken.add(name)
                own = entry | {"deploymentID": name}
                runs[site].append(_Run(each, (first, last), own, _zone(each, place)))
    return runs


def _degrees(text: str, most: int, place: str) -> str:
    with suppress(ValueError):
        if abs(float(number := text.replace(",", ".").replace("\u2212", "-"))) <= most:
            return str(float(number))
    raise OwcdError(
        f"{place}: {FORMAT} needs the columns latitude and longitude, in decimal degrees such as "
        "51.496 and -4.774" + (f", and not '{text}'." if text else ".")
    )


def _zone_text(deployment: Deployment) -> str:
    stated = _ZONE_OF_A_TIME.search(deployment.stated_start)
    return deployment.cell("utcoffset", "timezone", "tz") or (stated[1] if stated else "")


def _zone(deployment: Deployment, place: str) -> timezone:
    """A camera's clock keeps the offset that it was set with, even when summer time ends."""
    if (text := _zone_text(deployment)) in ("", "Z"):
        return UTC
    try:
        if found := _OFFSET.fullmatch(text):
            offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
            return timezone(-offset if found[1] == "-" else offset)
        start = datetime.fromisoformat(deployment.start.isoformat())
        return timezone(ZoneInfo(text).utcoffset(start) or timedelta())
    except (ValueError, LookupError, OSError) as error:
        raise OwcdError(
            f"{place}: '{text}' is no time zone. Write one like +02:00 or Europe/Berlin."
        ) from error


def _medium(file: str, moment: datetime, runs: Sequence[_Run]) -> Entry:
    folders = set(name_key(file).split("/")[:-1])

    def fit(run: _Run) -> tuple[bool, bool, timedelta]:
        """Of two cameras at one site, it is the one that the photo's folder is named after."""
        names = (run.deployment.cell("deploymentid"), run.entry["cameraID"])
        ran = any(start <= moment <= end for start, end in run.deployment.possible_periods())
        distance = max(run.period[0] - moment, moment - run.period[1], timedelta())
        return ran, bool(folders & set(map(name_key, names))), -distance

    run = max(runs, key=fit)
    run.times.append(moment)
    kind = mimetypes.guess_type(f"photo{Path(file).suffix}")[0] or ""
    return {
        "mediaID": hashlib.sha256(ascii(file).encode()).hexdigest()[:16],
        "deploymentID": run.entry["deploymentID"],
        "timestamp": run.stamp(moment),
        # The standard allows no path that could lead out of the package.
        "filePath": escape_cell(re.sub(r"^[.~]|\.(?=\.)", lambda at: f"%{ord(at[0]):X}", file)),
        "filePublic": "false",
        "fileName": escape_cell(basename(file)),
        "fileMediatype": kind if kind.startswith(("image/", "video/")) else "image/x-unknown",
    }


def _observations(
    results: Results, events: Sequence[Event], media: dict[str, Entry]
) -> Iterator[Entry]:
    """Yield one for each label of each photo, and then one for each event."""
    taxa, counts = Taxa(), stated_individuals(results.table) if results.table else {}
    ids = {each.id: hashlib.sha256(ascii(each.id).encode()).hexdigest()[:16] for each in events}
    event_of = {(row.path, row.label): ids[each.id] for each in events for row in each.rows}
    published, of_event = rows_to_publish(results), dict[str, list[Entry]]()
    for file, medium in media.items():
        for row, shown in zip(results.by_file[file], published[file], strict=True):
            if row.label:
                event = event_of.get((row.path, row.label), "")
                entry = observation_of(shown, taxa.of(shown.label), medium, event)
                entry["count"] = "1" if row.box else str(counts.get((file, row.label), ""))
                of_event.setdefault(event, []).append(entry)
                yield entry
    for each in events:
        if own := of_event.get(ids[each.id]):
            best = max(own, key=lambda entry: float(entry["classificationProbability"] or 2))
            stamps = sorted(own, key=lambda entry: entry["eventStart"])
            yield {name: cell for name, cell in best.items() if not name.startswith("bbox")} | {
                "observationID": OWN_ID + ids[each.id],
                "deploymentID": stamps[0]["deploymentID"],
                "mediaID": "",
                "eventStart": stamps[0]["eventStart"],
                "eventEnd": stamps[-1]["eventEnd"],
                "observationLevel": "event",
                "count": str(each.individuals),
            }


def _describe_package(
    path: Path, images: Path, deployments: list[Entry], observations: list[Entry]
) -> dict[str, Any]:
    """What only the user knows is taken from the earlier export, which he may have filled in."""
    places = {(float(each["longitude"]), float(each["latitude"])) for each in deployments}
    names = {unescape_cell(each["scientificName"]) for each in observations} - {""}
    with expecting(path, FORMAT):
        earlier = {**read_json(path)} if path.is_file() else {}
        taxa = {each["scientificName"]: each for each in earlier.get("taxonomic", ())}
    return {
        "contributors": [{"title": _UNSTATED}],
        "project": {
            "title": images.resolve().name,
            "samplingDesign": "opportunistic",  # which claims the least
            "captureMethod": ["activityDetection"],
            "individualAnimals": False,
            "observationLevel": ["media", "event"],
        },
        **earlier,
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "spatial": {"type": "MultiPoint", "coordinates": sorted(places)},
        "temporal": {
            "start": min(each["deploymentStart"] for each in deployments)[:10],
            "end": max(each["deploymentEnd"] for each in deployments)[:10],
        },
        "taxonomic": [taxa.get(name, {"scientificName": name}) for name in sorted(names)],
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{_STANDARD}/{name}-table-schema.json",
            }
            for name in _TABLES
        ],
    }
