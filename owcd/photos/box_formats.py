"""Read a detector's JSON file, whichever program wrote it, without seeing the photos."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.json_files import read_json
from owcd.photos.class_names import EMPTY, kind_of_word
from owcd.photos.label_formats.coco import bbox_of

MAX_BOX_FILE_BYTES = 500_000_000
_USUAL_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
_FORMS = "owcd reads the JSON of MegaDetector, SpeciesNet and PyTorch-Wildlife, and COCO's"


class Detection(NamedTuple):
    category: str  # in lower case
    confidence: float
    corners: tuple[float, float, float, float]  # left, top, right, bottom


class Entry(NamedTuple):
    """What the file says of one photo."""

    file: str
    detections: list[Detection]
    failure: str = ""  # why it cannot be told what the photo shows
    in_pixels: bool = False  # or else in shares of the width and the height
    size: tuple[float, float] | None = None  # of the image that the pixels refer to


class BoxFile(NamedTuple):
    entries: list[Entry]
    orientation: str  # "upright" or "stored": how the programs that write this form see a photo


def read_box_file(path: Path) -> BoxFile:
    content = _read_json(path)
    try:
        if isinstance(content, dict) and "annotations" in content and "images" in content:
            return BoxFile(list(_coco(content)), "upright")
        if isinstance(content, dict) and "images" in content:
            names = content.get("detection_categories") or _USUAL_CATEGORIES
            return BoxFile([_megadetector(each, names) for each in content["images"]], "upright")
        if isinstance(content, dict) and "predictions" in content:
            return BoxFile(list(map(_speciesnet, content["predictions"])), "upright")
        if isinstance(content, dict) and "annotations" in content:
            return BoxFile(list(_pytorch_wildlife(content)), "stored")
        if isinstance(content, list) and all("file" in each for each in content):
            entries = [_megadetector(each, _USUAL_CATEGORIES) for each in content]
            # PyTorch-Wildlife, which writes the pixel corners, does not apply the EXIF rotation.
            return BoxFile(
                entries, "stored" if any(each.in_pixels for each in entries) else "upright"
            )
    except OwcdError as error:
        raise OwcdError(f"{path}: {error}") from error
    except KeyError as error:
        raise OwcdError(f"{path}: an entry lacks {error}. {_FORMS}.") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise OwcdError(f"{path} has a value of the wrong kind ({error}). {_FORMS}.") from error
    raise OwcdError(f"{path} has no list of images with their file names. {_FORMS}.")


def _read_json(path: Path) -> Any:
    if not path.is_file():
        raise OwcdError(
            f"The file of boxes {path} {'is a folder' if path.is_dir() else 'does not exist'}."
        )
    return read_json(path, MAX_BOX_FILE_BYTES)


def _megadetector(image: dict[str, Any], names: dict[str, str]) -> Entry:
    file, listed = str(image["file"]), image.get("detections")
    if image.get("failure") or listed is None:
        return Entry(file, [], f"the detector failed on it ({image.get('failure') or 'no result'})")
    in_pixels = any("confidence" in each for each in listed)
    detections = []
    for each in listed:
        left, top, *rest = values = _four_numbers(each["bbox"], file)
        if in_pixels:
            category, confidence, corners = each["category"], each["confidence"], values
            if not isinstance(category, str) or category.isdecimal():
                raise OwcdError(f"a box of {file} has the number {category} for a category's name.")
            if rest[0] < left or rest[1] < top or 0 < max(values) <= 1:
                raise OwcdError(f"the box {list(values)} of {file} is not two corners in pixels.")
        else:
            # By the format's rule, a category that is not listed is no detection.
            category, confidence = names.get(str(each["category"]), EMPTY), each["conf"]
            if category == EMPTY and not str(each["category"]).isdecimal():
                category = each["category"]
            corners = left, top, left + rest[0], top + rest[1]
            if max(values) > 2 or min(rest) < 0:
                raise OwcdError(
                    f"the box {list(values)} of {file} is not x, y, width and height from 0 to 1."
                )
        # Repeat-detection elimination strikes a box out by making its confidence negative.
        if (
            kind_of_word(category := category.strip().lower()) != EMPTY
            and not -1 <= float(confidence) < 0
        ):
            detections.append(Detection(category, _confidence(confidence, file), corners))
    return Entry(file, detections, in_pixels=in_pixels)


def _speciesnet(prediction: dict[str, Any]) -> Entry:
    """Its other stages may fail, and leave the boxes sound."""
    image = {"file": prediction["filepath"], "detections": prediction.get("detections")}
    return _megadetector(image, _USUAL_CATEGORIES)


def _pytorch_wildlife(content: dict[str, Any]) -> Iterator[Entry]:
    """It counts classes from 0, and names its lists otherwise once a classifier has run too."""
    names = content.get("categories") or content.get("det_categories")
    names = names or list(_USUAL_CATEGORIES.values())
    names = {str(at): name for at, name in enumerate(names)} if isinstance(names, list) else names
    for image in content["annotations"]:
        start = "det_" if "det_category" in image else ""
        lists = image["bbox"], image[f"{start}category"], image[f"{start}confidence"]
        detections = [
            {"bbox": box, "category": names[str(category)], "confidence": confidence}
            for box, category, confidence in zip(*lists, strict=True)
        ]
        yield _megadetector({"file": image["img_id"], "detections": detections}, {})


def _coco(content: dict[str, Any]) -> Iterator[Entry]:
    names = {str(each["id"]): str(each["name"]).strip().lower() for each in content["categories"]}
    notes: dict[str, list[dict[str, Any]]] = {str(each["id"]): [] for each in content["images"]}
    if len(notes) < len(content["images"]):
        raise OwcdError("several images have the same id, so their boxes cannot be told apart.")
    for note in content["annotations"]:
        for key, listed in (("image_id", notes), ("category_id", names)):
            if str(note[key]) not in listed:
                raise OwcdError(f"an annotation has the {key} {note[key]!r}, which is not listed.")
        if kind_of_word(names[str(note["category_id"])]) != EMPTY:
            notes[str(note["image_id"])].append(note)
    for image in content["images"]:
        file, own, detections = str(image["file_name"]), notes[str(image["id"])], []
        size = float(image.get("width") or 0), float(image.get("height") or 0)
        in_pixels = any(note.get("bbox") for note in own)
        for note in own:
            if note.get("bbox"):
                values = _four_numbers(note["bbox"], file)
                if min(values[2:]) < 0 or 0 < max(values) <= 1:
                    raise OwcdError(
                        f"the box {list(values)} of {file} is not x, y, width and height in pixels."
                    )
                left, top, width, height = _four_numbers(bbox_of(note), file)
            elif note.get("bbox_relative"):
                shares = _four_numbers(note["bbox_relative"], file)
                sides = size * 2 if in_pixels else (1, 1, 1, 1)
                left, top, width, height = map(math.prod, zip(shares, sides, strict=True))
            else:
                continue
            confidence = _confidence(1 if note.get("score") is None else note["score"], file)
            corners = left, top, left + width, top + height
            detections.append(Detection(names[str(note["category_id"])], confidence, corners))
        failure = "it is annotated, but with no box" if own and not detections else ""
        yield Entry(
            file, detections, failure, in_pixels, size if in_pixels and min(size) > 0 else None
        )


def _four_numbers(box: Any, file: str) -> tuple[float, float, float, float]:
    numbers = [float(each) for each in box] if isinstance(box, list) else []
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise OwcdError(f"a box of {file} is not four numbers, but {str(box)[:80]}.")
    return numbers[0], numbers[1], numbers[2], numbers[3]


def _confidence(value: Any, file: str) -> float:
    if not 0 <= float(value) <= 1:
        raise OwcdError(f"a box of {file} has the confidence {value}, which is not from 0 to 1.")
    return float(value)
