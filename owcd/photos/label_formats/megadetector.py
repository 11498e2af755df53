"""MegaDetector's results, of which only what a person has checked is a label."""

from pathlib import Path
from typing import Any

from owcd.errors import OwcdError
from owcd.fileio.json_files import expecting
from owcd.photos.label_formats.records import (
    PERSON,
    Record,
    box_in_pixels,
    describe_unchecked,
    lay_out,
    text_of,
)
from owcd.photos.photo_table import Layout, SheetOptions

FORMAT = "MegaDetector"
WHOLE_PHOTO = [0, 0, 1, 1]


def is_its_content(content: Any) -> bool:
    images = content.get("images") if isinstance(content, dict) else content
    first = images[0] if isinstance(images, list) and images else None
    return (
        isinstance(first, dict) and "file" in first and bool({"detections", "failure"} & {*first})
    )


def read_labels(path: Path, content: Any) -> Layout:
    content = content if isinstance(content, dict) else {"images": content}
    records, unchecked = [], []
    with expecting(path, FORMAT):
        for number, image in enumerate(content["images"], 1):
            # AddaxAI sets this once someone has gone over the photo.
            is_checked, file = image.get("manually_checked") is True, text_of(image["file"])
            if is_checked and image.get("detections") == []:
                records.append(Record(number, file, "empty"))
            for each in image.get("detections") or ():
                # From version 7 on, it marks each detection.
                is_verified = each.get("verified", is_checked) is True
                if each.get("labelled_by", PERSON if is_verified else None) != PERSON:
                    unchecked.append(file)
                else:
                    box = None if each["bbox"] == WHOLE_PHOTO else box_in_pixels(each["bbox"], 1, 1)
                    records.append(Record(number, file, _name(each, content), box=box))
    if not any(each.label for each in records):
        raise only_predictions(path)
    return lay_out(path, FORMAT, records, SheetOptions(), describe_unchecked(path, unchecked))


def only_predictions(path: Path) -> OwcdError:
    return OwcdError(
        f"{path} holds a detector's predictions, and no label that a person has checked. Give "
        "it with --boxes, not with --labels."
    )


def _name(detection: dict[str, Any], content: dict[str, Any]) -> str:
    if classes := detection.get("classifications"):
        return text_of(content["classification_categories"][text_of(classes[0][0])])
    name = text_of(content["detection_categories"][text_of(detection["category"])])
    return "" if name == "animal" else name
