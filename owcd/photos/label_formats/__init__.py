"""One reader for each format that labels come in. Each returns a `Layout`."""

from pathlib import Path
from typing import Any

from owcd.errors import OwcdError
from owcd.photos.label_formats import camtrap_dp, coco, label_studio, megadetector
from owcd.photos.photo_index import PhotoIndex
from owcd.photos.photo_table import Layout, SheetOptions


def from_json(path: Path, content: Any, index: PhotoIndex, options: SheetOptions) -> Layout:
    keys = set(content) if isinstance(content, dict) else set()
    if "resources" in keys:
        return camtrap_dp.read_labels(path, index, options)
    if megadetector.is_its_content(content):
        return megadetector.read_labels(path, content)
    if {"images", "annotations"} <= keys:
        return coco.read_labels(path, content, options)
    if label_studio.is_its_content(content):
        return label_studio.read_tasks(path, content, index, options)
    if "predictions" in keys or "annotations" in keys and "images" not in keys:
        raise megadetector.only_predictions(path)  # SpeciesNet's, or PyTorch-Wildlife's
    raise OwcdError(
        f"{path} is JSON, but in no form that owcd takes labels from. Those are COCO, Camtrap DP's "
        "datapackage.json and Label Studio's exports."
    )
