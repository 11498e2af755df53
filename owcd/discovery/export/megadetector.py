"""MegaDetector's output format, which Timelapse and AddaxAI import."""

from datetime import datetime
from pathlib import Path
from typing import Any

from owcd import __version__
from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import check_file, describe, write_plain_json
from owcd.discovery.export.results import Results
from owcd.discovery.table import MOST_CONFIDENCE, SURE_CONFIDENCE, Row
from owcd.fileio.cells import name_key
from owcd.photos import boxes
from owcd.photos.class_names import kind_of_word
from owcd.photos.label_formats.megadetector import WHOLE_PHOTO
from owcd.photos.label_formats.records import PERSON

_CATEGORIES = {"animal": "1", boxes.PERSON: "2", boxes.VEHICLE: "3"}


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: b'"classifier": "owcd ' in start[:200])
    labels = {item.label for item in results.rows if _is_classified(item)}
    ids = {label: str(number) for number, label in enumerate(sorted(labels))}
    content = {
        "info": {
            "format_version": "1.4",
            "classifier": f"owcd {__version__}",
            "classification_completion_time": datetime.now().isoformat(" ", "seconds"),
            "classifier_metadata": {"typical_classification_threshold": SURE_CONFIDENCE},
            "detector": "imported boxes" if any(item.box for item in results.rows) else "none",
            "detector_metadata": {
                "typical_detection_threshold": boxes.DEFAULT_CONFIDENCE,
                "conservative_detection_threshold": boxes.DEFAULT_CONFIDENCE / 4,
            },
        },
        "detection_categories": {number: name for name, number in _CATEGORIES.items()},
        "classification_categories": {number: label for label, number in ids.items()},
        "images": [_image(results, file, ids) for file in results.by_file],
    }
    write_plain_json(path, content)
    return Written(describe(results.rows, path))


def _image(results: Results, file: str, ids: dict[str, str]) -> dict[str, Any]:
    items = results.by_file[file]
    if items[0].kind in ("unreadable", boxes.UNLISTED):
        return {"file": file, "failure": items[0].note or items[0].kind}
    confidences = results.catalogue.boxes.confidences if results.catalogue.boxes else {}
    return {
        "file": file,
        "manually_checked": all(item.labelled_by == PERSON and item.label for item in items),
        "detections": [
            _detection(item, confidences.get(item.path, 1.0), ids)
            for item in items
            if not _shows_nothing(item)
        ],
    }


def _detection(item: Row, confidence: float, ids: dict[str, str]) -> dict[str, Any]:
    detection: dict[str, Any] = {
        "category": _CATEGORIES.get(kind_of_word(item.label), _CATEGORIES["animal"]),
        "conf": item.confidence if item.kind in boxes.ASIDE_KINDS else confidence,
        "bbox": list(item.box or WHOLE_PHOTO),
        "labelled_by": item.labelled_by,
    }
    if _is_classified(item):
        is_given = item.labelled_by == PERSON
        share = 1.0 if is_given else min(item.confidence, MOST_CONFIDENCE)
        detection["classifications"] = [[ids[item.label], share]]
    return detection


def _shows_nothing(item: Row) -> bool:
    return not item.box and name_key(item.label) == boxes.EMPTY


def _is_classified(item: Row) -> bool:
    return bool(item.label) and item.kind not in boxes.ASIDE_KINDS and not _shows_nothing(item)
