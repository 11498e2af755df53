"""A row of the results as an observation of Camtrap DP."""

import hashlib
from datetime import UTC, datetime

from owcd import __version__
from owcd.discovery.edits.decisions import as_group
from owcd.discovery.export.results import Results
from owcd.discovery.export.taxa import Taxon
from owcd.discovery.sightings import unidentifiable
from owcd.discovery.table import Row
from owcd.fileio.tables import escape_cell
from owcd.photos import boxes
from owcd.photos.label_formats.camtrap_dp import BOX_FIELDS, OWN_ID, Entry
from owcd.photos.label_formats.records import PERSON


def rows_to_publish(results: Results) -> dict[str, list[Row]]:
    """By file. Where a person could name no species, the model's guess is only a tag."""
    unnamed = unidentifiable(results.table) if results.table else ()
    return {
        file: [
            row._replace(label="unknown", group=row.label)
            if file in unnamed and row.label and row.kind in ("known", "new")
            else row
            for row in rows
        ]
        for file, rows in results.by_file.items()
    }


def observation_of(item: Row, taxon: Taxon, medium: Entry, event: str) -> Entry:
    is_given = item.labelled_by == PERSON
    identity = ascii([medium["mediaID"], item.path, item.label, is_given])
    tags = [f"group:{item.label}"] if as_group(item.label) else []
    tags += [f"guess:{item.group}"] if item.label == "unknown" and item.group else []
    tags += ["unsure"] if item.unsure and not is_given else []
    is_detectors = item.kind in boxes.ASIDE_KINDS
    return {
        "observationID": OWN_ID + hashlib.sha256(identity.encode()).hexdigest()[:16],
        "deploymentID": medium.get("deploymentID", ""),
        "mediaID": medium["mediaID"],
        "eventID": event,
        "eventStart": medium.get("timestamp", ""),
        "eventEnd": medium.get("timestamp", ""),
        "observationLevel": "media",
        "observationType": taxon.type,
        "scientificName": escape_cell(taxon.name),
        **dict(zip(BOX_FIELDS, str(item.box or "").split(), strict=False)),
        "classificationMethod": "human" if is_given else "machine",
        "classifiedBy": "" if is_given or is_detectors else f"owcd {__version__}",
        "classificationTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "classificationProbability": "" if is_given else str(item.confidence),
        "observationTags": " | ".join(tags),
    }
