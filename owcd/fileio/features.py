"""The feature file: what ``owcd embed`` writes, and what embedding mode reads."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write
from owcd.fileio.formats import Format

FORMAT = Format("feature file")
LAYOUT = (
    "Expected an .npz file with 'features' [N,D] and, optionally, 'labels' [N] (whole numbers, "
    "-1 for none), 'classes', 'paths', 'labelled' [N] and 'views' [N,V,D]. `owcd embed` makes one."
)


class FeatureFile(NamedTuple):
    features: np.ndarray  # [N,D] float32
    labels: np.ndarray  # [N] int64 indices into `classes`, or -1
    classes: list[str]
    paths: list[str] | None = None
    views: np.ndarray | None = None  # [N,V,D]
    labelled: np.ndarray | None = None  # [N] bool: the labels that training may see


def write_features(
    path: str | Path,
    features: np.ndarray,
    labels: np.ndarray | None = None,
    classes: Sequence[str] | None = None,
    paths: Sequence[str] | None = None,
    views: np.ndarray | None = None,
    notes: dict[str, Any] | None = None,
) -> None:
    """Write a feature file. ``notes`` are further arrays, such as the encoder's name."""
    arrays = dict(features=features, labels=labels, classes=classes, paths=paths, views=views)
    content: dict[str, Any] = {**(notes or {}), **arrays, "format_version": FORMAT.version}
    with atomic_write(path) as stream:
        np.savez(stream, **{key: value for key, value in content.items() if value is not None})


def read_features(path: str | Path) -> FeatureFile:
    """Read and check a feature file."""

    def require(condition: Any, fault: str) -> None:
        if not condition:
            raise OwcdError(f"Cannot use {path}: {fault}. {LAYOUT}")

    require(Path(path).is_file(), "there is no such file")
    require(zipfile.is_zipfile(path), "it is damaged, or not an .npz file")
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {key: archive[key] for key in archive.files}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise OwcdError(f"Cannot read {path}: {error}. {LAYOUT}") from error
    arrays = FORMAT.upgrade(arrays, arrays.get("format_version", 1), path)

    require("features" in arrays, f"it holds only {sorted(arrays)}")
    features = arrays["features"]
    require(features.ndim == 2 and features.size, f"'features' has the shape {features.shape}")
    require(features.dtype.kind in "fiub", "'features' does not hold numbers")
    broken = np.flatnonzero(~np.isfinite(features).all(1))
    require(not len(broken), f"rows {broken[:5].tolist()} hold NaN or infinite values")
    for key in ("labels", "paths", "labelled"):
        if key in arrays:
            require(arrays[key].shape == features.shape[:1], f"'{key}' is not one value a row")
    views = arrays.get("views")
    if views is not None:
        require(views.ndim == 3 and views.shape[::2] == features.shape, "'views' is not [N,V,D]")

    labels = arrays.get("labels", np.full(len(features), -1))
    whole = labels.dtype.kind in "iuf" and (labels == np.round(labels)).all()
    require(whole and labels.min() >= -1, "'labels' must be whole numbers from -1 up")
    labels = labels.astype(np.int64)
    if "classes" in arrays:
        classes = [str(name) for name in arrays["classes"]]
        require(labels.max() < len(classes), f"label {labels.max()} has no name in 'classes'")
    else:
        # Without names, any numbers may stand for the classes: 1 to 10, say, or species codes.
        values = np.unique(labels[labels >= 0])
        classes = [str(value) for value in values]
        labels = np.where(labels >= 0, np.searchsorted(values, labels), -1)
    return FeatureFile(
        features.astype(np.float32),
        labels,
        classes,
        [str(name) for name in arrays["paths"]] if "paths" in arrays else None,
        views if views is not None and views.size else None,
        arrays["labelled"].astype(bool) if "labelled" in arrays else None,
    )
