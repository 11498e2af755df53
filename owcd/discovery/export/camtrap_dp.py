"""A copy of the Camtrap DP that the labels came from, with an observation for each new label."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from owcd import __version__
from owcd.discovery.edits.decisions import as_group
from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import (
    describe,
    photos_by_cell,
    the_source_file,
    write_plain_json,
)
from owcd.discovery.export.results import Results
from owcd.discovery.store.claims import claim_folder
from owcd.discovery.table import Row
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes
from owcd.fileio.cells import name_key
from owcd.fileio.json_files import expecting
from owcd.fileio.problems import summarise
from owcd.fileio.tables import encode_data_table
from owcd.photos import boxes
from owcd.photos.label_formats import camtrap_dp
from owcd.photos.label_formats.camtrap_dp import BOX_FIELDS, COLUMNS, PACKAGE, Entry, Package
from owcd.photos.label_formats.records import PERSON
from owcd.photos.photo_index import PhotoIndex

_TYPES = {
    **{name: name for name in camtrap_dp.TYPES_WITHOUT_SPECIES},
    **{boxes.EMPTY: "blank", boxes.PERSON: "human", "homo sapiens": "human"},
}
_OBSERVATIONS = "observations.csv"
_OWN_ID = "owcd-"


def write(results: Results, folder: Path, options: ExportOptions) -> Written:
    source, sheet_options = the_source_file(results, options, camtrap_dp.FORMAT)
    package = Package(source / PACKAGE if source.is_dir() else source, sheet_options.encoding)
    if folder.resolve() == package.folder.resolve():
        raise OwcdError(f"{folder} holds the package itself. Choose a new folder with -o.")
    with expecting(package.path, camtrap_dp.FORMAT):
        media, observations = package.table("media"), package.table("observations")
        copies = [
            file
            for name in package.resources
            if name != "observations"
            for file in package.files(name)
        ]
        if lost := [file for file in copies if not file.is_file()]:
            raise OwcdError(f"{package.path} lists {lost[0]}, which is missing.")
        index = PhotoIndex(results.images, results.photos)
        photos = photos_by_cell(results, source, sheet_options)
        items = {
            medium["mediaID"]: results.by_file.get(photo, [])
            for medium in media
            if (photo := photos.get(camtrap_dp.file_of_medium(medium, index)))
        }
        merged, overruled = _merge(media, observations, items, sheet_options.label_column)
        description = _describe_package(package.description, merged)

    targets = {file.relative_to(package.folder): file for file in copies}
    claim_folder(folder, results.images, "camtrap-dp", [PACKAGE, _OBSERVATIONS, *map(str, targets)])
    for target, file in targets.items():
        write_bytes(folder / target, file.read_bytes())
    header = list(dict.fromkeys([*COLUMNS, *(name for each in merged for name in each)]))
    rows = [[each.get(name, "") for name in header] for each in merged]
    write_bytes(folder / _OBSERVATIONS, encode_data_table([header, *rows]))
    write_plain_json(folder / PACKAGE, description)

    listed = [item for own in items.values() for item in own]
    lacking = {item.file for item in results.rows if item.label} - {item.file for item in listed}
    return Written(
        describe(listed, folder),
        [
            *summarise(
                "unlisted_photo", "Photos left out, as the package lacks them", sorted(lacking)
            ),
            *summarise("overruled", "Observations left out, as you answered otherwise", overruled),
        ],
    )


def _merge(
    media: list[Entry], observations: list[Entry], items: dict[str, list[Row]], column: str | None
) -> tuple[list[Entry], list[str]]:
    """Return all observations, and the ids of those that the user's answers have replaced."""
    observations = [each for each in observations if not _is_earlier_prediction(each)]
    is_signed = any(each.get("classificationMethod") for each in observations)
    for each in observations:
        if not is_signed and camtrap_dp.label_of(each, column):  # as they were taken when read
            is_human = camtrap_dp.is_by_a_person(each, is_signed)
            each["classificationMethod"] = "human" if is_human else "machine"
    seen, _ = camtrap_dp.observations_by_medium(media, observations)
    added, overruled = [], set()
    for medium in media:
        own, earlier = items.get(medium["mediaID"], []), seen[medium["mediaID"]]
        checked = [
            (each, name_key(name))
            for each in earlier
            if (name := camtrap_dp.label_of(each, column)) and camtrap_dp.is_by_a_person(each, True)
        ]
        stated = [pair for pair in checked if pair[0].get("mediaID")] or checked
        given = {name_key(item.label) for item in own if item.label and item.labelled_by == PERSON}
        names = {name for _, name in stated}
        if given and all(item.labelled_by == PERSON for item in own) and not given & names:
            overruled |= {each["observationID"] for each, _ in stated if each.get("mediaID")}
        event = next(filter(None, (each.get("eventID") for each in (medium, *earlier))), "")
        added += [
            _observation(item, medium, event)
            for item in own
            if item.label and not (item.labelled_by == PERSON and name_key(item.label) in names)
        ]
    kept = [each for each in observations if each.get("observationID") not in overruled]
    return [*kept, *added], sorted(overruled)


def _is_earlier_prediction(observation: Entry) -> bool:
    is_ours = observation.get("observationID", "").startswith(_OWN_ID)
    return is_ours and observation.get("classificationMethod") == "machine"


def _observation(item: Row, medium: Entry, event: str) -> Entry:
    key, is_given = name_key(item.label), item.labelled_by == PERSON
    kind = "unknown" if as_group(item.label) else _TYPES.get(key, "animal")
    is_species = kind == "animal" or key == "homo sapiens"
    identity = ascii([medium["mediaID"], item.path, item.label, is_given])
    tags = [f"group:{item.label}"] if as_group(item.label) else []
    tags += ["unsure"] if item.unsure and not is_given else []
    is_detectors = item.kind in boxes.ASIDE_KINDS
    return {
        "observationID": _OWN_ID + hashlib.sha256(identity.encode()).hexdigest()[:16],
        "deploymentID": medium.get("deploymentID", ""),
        "mediaID": medium["mediaID"],
        "eventID": event,
        "eventStart": medium.get("timestamp", ""),
        "eventEnd": medium.get("timestamp", ""),
        "observationLevel": "media",
        "observationType": kind,
        "scientificName": item.label if is_species else "",
        **dict(zip(BOX_FIELDS, str(item.box or "").split(), strict=False)),
        "classificationMethod": "human" if is_given else "machine",
        "classifiedBy": "" if is_given or is_detectors else f"owcd {__version__}",
        "classificationTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "classificationProbability": "" if is_given else str(item.confidence),
        "observationTags": " | ".join(tags),
    }


def _describe_package(description: dict[str, Any], observations: list[Entry]) -> dict[str, Any]:
    outdated = ("data", "dialect", "bytes", "hash")
    resources = [
        {key: value for key, value in each.items() if key not in outdated}
        | {"path": _OBSERVATIONS, "format": "csv", "encoding": "utf-8"}
        if each["name"] == "observations"
        else each
        for each in description["resources"]
    ]
    taxa = description.get("taxonomic") or []
    names = {each.get("scientificName", "") for each in observations}
    names -= {"", *(taxon.get("scientificName") for taxon in taxa)}
    taxa = [*taxa, *({"scientificName": name} for name in sorted(names))]
    return {**description, "resources": resources, "taxonomic": taxa}
