"""A copy of the Camtrap DP that the labels came from, with an observation for each new label."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from owcd.discovery.export import ExportOptions, Written, new_package
from owcd.discovery.export.observations import observation_of, rows_to_publish
from owcd.discovery.export.outputs import (
    describe,
    photos_by_cell,
    the_source_file,
    write_plain_json,
)
from owcd.discovery.export.results import Results
from owcd.discovery.export.taxa import Taxa, describe_common_names
from owcd.discovery.store.claims import claim_folder
from owcd.discovery.table import Row
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes
from owcd.fileio.json_files import expecting
from owcd.fileio.problems import summarise
from owcd.fileio.tables import encode_data_table
from owcd.photos.label_formats import camtrap_dp
from owcd.photos.label_formats.camtrap_dp import COLUMNS, PACKAGE, Entry, Package
from owcd.photos.label_formats.records import PERSON
from owcd.photos.photo_index import PhotoIndex

_OBSERVATIONS = "observations.csv"


def write(results: Results, folder: Path, options: ExportOptions) -> Written:
    if options.deployments:
        return new_package.write(results, folder, options)
    advice = " For a new package, give a sheet of sites and dates with --deployments."
    source, sheet_options = the_source_file(results, options, camtrap_dp.FORMAT, advice)
    package = Package(source / PACKAGE if source.is_dir() else source, sheet_options.encoding)
    if folder.resolve() == package.folder.resolve():
        raise OwcdError(f"{folder} holds the package itself. Choose a new folder with -o.")
    with expecting(package.path, camtrap_dp.FORMAT):
        media, written = package.table("media"), package.table_as_written("observations")
        copies = [
            file
            for name in package.resources
            if name != "observations"
            for file in package.files(name)
        ]
        if lost := [file for file in copies if not file.is_file()]:
            raise OwcdError(f"{package.path} lists {lost[0]}, which is missing.")
        index, rows = PhotoIndex(results.images, results.photos), rows_to_publish(results)
        photos = photos_by_cell(results, source, sheet_options)
        items = {
            medium["mediaID"]: rows.get(photo, [])
            for medium in media
            if (photo := photos.get(camtrap_dp.file_of_medium(medium, index)))
        }
        listed_taxa = package.description.get("taxonomic") or ()
        kept, added, overruled = _merge(
            media, written, items, sheet_options.label_column, listed_taxa
        )
        merged = [*kept, *added]
        description = _describe_package(package.description, merged)

    targets = {file.relative_to(package.folder): file for file in copies}
    claim_folder(folder, results.images, "camtrap-dp", [PACKAGE, _OBSERVATIONS, *map(str, targets)])
    for target, file in targets.items():
        write_bytes(folder / target, file.read_bytes())
    header = list(dict.fromkeys([*COLUMNS, *(name for each in merged for name in each)]))
    lines = [[each.get(name, "") for name in header] for each in merged]
    write_bytes(folder / _OBSERVATIONS, encode_data_table([header, *lines]))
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
            *describe_common_names(each["scientificName"] for each in added),
        ],
    )


def _merge(
    media: list[Entry],
    written: list[Entry],
    items: dict[str, list[Row]],
    column: str | None,
    listed_taxa: Iterable[Mapping[str, Any]],
) -> tuple[list[Entry], list[Entry], list[str]]:
    """Return the observations that stay, the new ones, and the ids of those that were overruled."""
    written = [each for each in written if not _is_earlier_prediction(each)]
    observations = list(map(camtrap_dp.cleaned, written))
    is_signed = any(each.get("classificationMethod") for each in observations)
    for each, original in zip(observations, written, strict=True):
        if not is_signed and camtrap_dp.label_of(each, column):  # as they were taken when read
            method = "human" if camtrap_dp.is_by_a_person(each, is_signed) else "machine"
            each["classificationMethod"] = original["classificationMethod"] = method
    latin = {
        camtrap_dp.label_of(each, column): each["scientificName"]
        for each in observations
        if each.get("scientificName")
    }
    taxa = Taxa(listed_taxa, further=latin)
    seen, _ = camtrap_dp.observations_by_medium(media, observations)
    added, overruled = [], set()
    for medium in media:
        own, earlier = items.get(medium["mediaID"], []), seen[medium["mediaID"]]
        checked = [
            (each, taxa.of(name))
            for each in earlier
            if (name := camtrap_dp.label_of(each, column)) and camtrap_dp.is_by_a_person(each, True)
        ]
        stated = [pair for pair in checked if pair[0].get("mediaID")] or checked
        given = {taxa.of(item.label) for item in own if item.label and item.labelled_by == PERSON}
        names = {name for _, name in stated}
        if given and all(item.labelled_by == PERSON for item in own) and not given & names:
            overruled |= {each["observationID"] for each, _ in stated if each.get("mediaID")}
        event = next(filter(None, (each.get("eventID") for each in (medium, *earlier))), "")
        added += [
            observation_of(item, taxa.of(item.label), medium, event)
            for item in own
            if item.label and not (item.labelled_by == PERSON and taxa.of(item.label) in names)
        ]
    kept = [each for each in written if each.get("observationID", "").strip() not in overruled]
    return kept, added, sorted(overruled)


def _is_earlier_prediction(observation: Entry) -> bool:
    is_ours = observation.get("observationID", "").startswith(camtrap_dp.OWN_ID)
    return is_ours and observation.get("classificationMethod") == "machine"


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
    names = {camtrap_dp.cleaned(each).get("scientificName", "") for each in observations}
    names -= {"", *(taxon.get("scientificName") for taxon in taxa)}
    taxa = [*taxa, *({"scientificName": name} for name in sorted(names))]
    return {**description, "resources": resources, "taxonomic": taxa}
