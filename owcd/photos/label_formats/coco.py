"""COCO's annotations, with the further fields of COCO Camera Traps."""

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
    turned_box,
)
from owcd.photos.photo_table import Layout, SheetOptions
from owcd.photos.regions import Box

FORMAT = "COCO"
_SIGNS_OF_A_MODEL = ("score", "conf", "confidence")


def read_labels(path: Path, content: dict[str, Any], options: SheetOptions) -> Layout:
    records, unchecked = [], []
    with expecting(path, FORMAT):
        names = {key: text_of(each["name"]) for key, each in _by_id(path, content, "categories")}
        images = dict(_by_id(path, content, "images"))
        notes: dict[str, list[dict[str, Any]]] = {key: [] for key in images}
        for note in content["annotations"]:
            for field, listed in (("image_id", images), ("category_id", names)):
                if text_of(note[field]) not in listed:
                    raise OwcdError(
                        f"{path}: an annotation has the unlisted {field} {note[field]!r}."
                    )
            notes[text_of(note["image_id"])].append(note)
        for number, (key, image) in enumerate(images.items(), 1):
            blank = Record(
                number=number,
                file=text_of(image["file_name"]),
                sequence=text_of(image.get("seq_id")),
                site=text_of(image.get("location")),
                # COCO's own date_captured is in practice the day of the export.
                time=text_of(image.get("datetime")),
                fields=image,
            )
            checked = list(filter(_is_by_a_person, notes[key]))
            unchecked += [blank.file] * (len(notes[key]) - len(checked))
            records += [
                blank._replace(
                    label=names[text_of(note["category_id"])],
                    box=_box(note, image),
                    individuals=text_of(note.get("count")),
                )
                for note in checked
            ] or [blank]
    return lay_out(path, FORMAT, records, options, describe_unchecked(path, unchecked))


def bbox_of(note: dict[str, Any]) -> Any:
    """Return an annotation's upright box in pixels, if it has one."""
    attributes = note.get("attributes")
    degrees = attributes.get("rotation") if isinstance(attributes, dict) else 0
    return turned_box(note["bbox"], degrees) if note.get("bbox") and degrees else note.get("bbox")


def _box(note: dict[str, Any], image: dict[str, Any]) -> Box | None:
    in_pixels = box_in_pixels(bbox_of(note), image.get("width"), image.get("height"))
    return in_pixels or box_in_pixels(note.get("bbox_relative"), 1, 1)


def _by_id(path: Path, content: dict[str, Any], kind: str) -> list[tuple[str, dict[str, Any]]]:
    found: dict[str, dict[str, Any]] = {}
    for each in content[kind]:
        if found.setdefault(text_of(each["id"]), each) != each:
            raise OwcdError(f"{path}: two different {kind} have the id {each['id']!r}.")
    return list(found.items())


def _is_by_a_person(note: dict[str, Any]) -> bool:
    if "labelled_by" in note:
        return note["labelled_by"] == PERSON
    return all(note.get(sign) is None for sign in _SIGNS_OF_A_MODEL)
