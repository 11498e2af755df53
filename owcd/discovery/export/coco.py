"""COCO's annotations, with the further fields of COCO Camera Traps."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

from owcd import __version__
from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.outputs import check_file, describe, find_occasions, write_plain_json
from owcd.discovery.export.results import Results
from owcd.discovery.table import Row
from owcd.encoders.sources import in_threads
from owcd.photos.boxes import EMPTY
from owcd.photos.capture import clock_text
from owcd.photos.images import UnreadableImage, read_geometry
from owcd.photos.label_formats.records import MODEL

_DESCRIPTION = "Labels exported by owcd"


def write(results: Results, path: Path, options: ExportOptions) -> Written:
    check_file(path, results, options, lambda start: _DESCRIPTION.encode() in start[:100])
    labels = sorted({item.label for item in results.rows} - {"", EMPTY})
    # COCO Camera Traps keeps the id 0 for photos that show nothing.
    ids = {EMPTY: 0} if any(item.label == EMPTY for item in results.rows) else {}
    ids |= {label: number for number, label in enumerate(labels, 1)}
    images = _images(results, options)
    pairs = [
        (image, item)
        for file, image in images.items()
        for item in results.by_file[file]
        if item.label
    ]
    annotations = [
        {
            "id": number,
            "image_id": image["id"],
            "category_id": ids[item.label],
            **_facts(item, image),
        }
        for number, (image, item) in enumerate(pairs, 1)
    ]
    today = date.today().isoformat()
    content = {
        "info": {"description": _DESCRIPTION, "version": __version__, "date_created": today},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": ""} for name, number in ids.items()
        ],
        "images": list(images.values()),
        "annotations": annotations,
    }
    write_plain_json(path, content)
    return Written(describe((item for _, item in pairs), path))


def _images(results: Results, options: ExportOptions) -> dict[str, dict[str, Any]]:
    """Describe the readable photos. Sizes and boxes are those of the upright photo."""

    def size_of(file: str) -> tuple[int, int] | None:
        try:
            (width, height), turn = read_geometry(results.images / file)
        except UnreadableImage:
            return None
        return (height, width) if turn >= 5 else (width, height)

    files = [file for file, own in results.by_file.items() if own[0].kind != "unreadable"]
    sizes = {
        file: size for file, size in zip(files, in_threads(size_of, files), strict=True) if size
    }
    images = {
        file: {"id": number, "file_name": file, "width": width, "height": height}
        for number, (file, (width, height)) in enumerate(sizes.items(), 1)
    }
    occasions = find_occasions(results, options).by_file
    lengths, frames = Counter(occasions[file].sequence for file in images), Counter[str]()
    for file in sorted(images, key=lambda file: occasions[file].time or 0):
        time, site, sequence, _ = occasions[file]
        images[file] |= {"datetime": clock_text(time)} if time is not None else {}
        images[file] |= {"location": site} if site not in ("", ".") else {}
        if sequence:
            images[file] |= {
                "seq_id": sequence,
                "seq_num_frames": lengths[sequence],
                "frame_num": frames[sequence],
            }
            frames[sequence] += 1
    return images


def _facts(item: Row, image: dict[str, Any]) -> dict[str, Any]:
    facts: dict[str, Any] = {"labelled_by": item.labelled_by, "iscrowd": 0}
    if item.labelled_by == MODEL:
        facts |= {"score": item.confidence, "unsure": item.unsure}
    sides = (image["width"], image["height"]) * 2
    if box := item.box:
        facts["bbox"] = [round(share * side, 4) for share, side in zip(box, sides, strict=True)]
    width, height = facts.get("bbox", sides)[2:]
    return {**facts, "area": round(width * height, 2)}
