"""The steps of `owcd discover`, in order."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import owcd
from owcd.apis.embed import embed_files
from owcd.apis.encoders import DEFAULT_ENCODER, PRESETS, check_image_size
from owcd.apis.estimator import METHODS
from owcd.discovery.check import MAX_CLASSES, require_usable
from owcd.discovery.folders import claim_folder
from owcd.discovery.grouping import Rows, find_anchors, fit_groups
from owcd.discovery.groups_file import COLUMNS, apply_edits, has_own_columns
from owcd.discovery.layout import map_positions
from owcd.discovery.memory import MEMORY_FILE, Memory, link_to
from owcd.discovery.predictions import unreadable_rows, write_predictions
from owcd.discovery.report import write_report
from owcd.discovery.results import gather_results, group_rows, summarise_results
from owcd.discovery.trust import check_trust
from owcd.errors import OwcdError, suggest
from owcd.fileio.atomic import write_json
from owcd.fileio.labels import PhotoSet, describe_unreadable
from owcd.fileio.problems import Problem
from owcd.fileio.tables import write_csv

OUTPUT_FILES = ("predictions.csv", "groups.csv", "summary.json", "report.html")

Reporter = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]


@dataclass(frozen=True)
class Settings:
    encoder: str = DEFAULT_ENCODER
    image_size: int = PRESETS["default"]
    method: str = "auto"
    classes: int | None = None  # known and new together
    seed: int = 0
    trust_checks: bool = True
    groups_file: Path | None = None  # edits from elsewhere than the folder's own groups.csv
    command: str = ""  # shown in the report as the way to run again


def discover(
    photos: PhotoSet,
    folder: Path,
    settings: Settings,
    say: Callable[[str], None] = lambda text: None,
    progress: Reporter = lambda description: nullcontext(),
) -> dict[str, Any]:
    """Fill or update the discovery folder, and return its summary."""
    memory = _prepare(photos, folder, settings)
    with progress("Embedding") as on_progress:
        files = [photos.root / path for path in photos.paths]
        embedded = embed_files(
            files, settings.encoder, settings.image_size, on_progress=on_progress
        )
    damaged = {photos.paths[row]: cause for row, cause in embedded.problems.items()}
    rows = _arrange(photos, embedded.features, embedded.hashes, damaged)
    problems = [*photos.problems, *describe_unreadable(damaged)]
    if memory.known and not rows.known:
        problems.append(Problem("no_labels", "The last run had labels, and this one has none."))

    # Again, since the user may have gone on editing during the long step.
    decisions, notes = apply_edits(_edited_files(folder, settings), memory, rows.known)
    memory.decide(decisions)
    memory.encoder, memory.image_size = _lasting_name(settings.encoder), settings.image_size
    memory.encoder_id = embedded.encoder_id
    memory.images = [link_to(photos.root, folder), str(photos.root.resolve())]
    refitted = _update_model(rows, memory, settings, say)

    say("Writing the report")
    results = gather_results(rows, memory)
    unreadable = {**photos.unreadable, **damaged}
    facts = {
        "folder": str(photos.root),
        "labels_from": photos.source,
        "encoder": settings.encoder,
        "image_size": settings.image_size,
        "method": settings.method,
        "seed": settings.seed,
        "count_given": settings.classes is not None,
        "embedded": embedded.num_embedded,
        "refitted": refitted,
        "unreadable": len(unreadable),
    }
    summary = summarise_results(results, memory, problems + notes, facts)
    # Edits made since then count too. They show from the next run on, and must not be overwritten.
    groups_path = folder / "groups.csv"
    untouched = apply_edits(_edited_files(folder, settings), memory, rows.known)[0] == decisions
    memory.save(folder)
    if untouched:
        if groups_path.exists() and has_own_columns(groups_path):
            copy = shutil.copy(groups_path, folder / f"groups-{memory.run}.csv")
            say(f"Your own columns of groups.csv are kept in {copy}")
        write_csv(groups_path, COLUMNS, group_rows(results, memory))
    else:
        say(f"{groups_path} was edited during this run. Run again to apply the edits.")
    write_predictions(folder / "predictions.csv", results.predictions + unreadable_rows(unreadable))
    write_json(folder / "summary.json", summary)
    write_report(folder / "report.html", results, memory, summary, photos.root, settings.command)
    return summary


def _prepare(photos: PhotoSet, folder: Path, settings: Settings) -> Memory:
    """Make every check that can be made before the long step."""
    require_usable(photos)
    check_image_size(settings.encoder, settings.image_size)
    if settings.method not in METHODS:
        raise OwcdError(
            f"There is no method '{settings.method}'. {suggest(settings.method, METHODS)}"
        )
    if not 0 <= settings.seed < 2**31:
        raise OwcdError(f"--seed must be from 0 to {2**31 - 1}.")
    known = len(photos.classes)
    low, high = max(known, 1), min(known + len(photos.paths) - len(photos.labels), MAX_CLASSES)
    if settings.classes is not None and not low <= settings.classes <= high:
        raise OwcdError(
            f"--classes counts known and new classes together. With {known} known classes and "
            f"these photos it must be from {low} to {high}, not {settings.classes}."
        )
    is_rerun = (folder / MEMORY_FILE).exists()
    memory = Memory.load(folder) if is_rerun else Memory()
    if not is_rerun and (edited := _edited_files(folder, settings)):
        raise OwcdError(
            f"{edited[0]} lists the groups of an earlier run, but {folder} has no {MEMORY_FILE} "
            "to say which photos they hold. Give that run's folder with -o, or a new folder."
        )
    apply_edits(_edited_files(folder, settings), memory, list(photos.classes))
    # A copy of the folder may have lost its hidden marker.
    claim_folder(folder, photos.root, "discover", () if is_rerun else OUTPUT_FILES)
    return memory


def _edited_files(folder: Path, settings: Settings) -> list[Path]:
    own = [folder / "groups.csv"] if (folder / "groups.csv").exists() else []
    return own + ([settings.groups_file] if settings.groups_file else [])


def _lasting_name(encoder: str) -> str:
    """Make a local encoder's path absolute, so that `owcd predict` finds it from anywhere."""
    return str(Path(encoder).resolve()) if Path(encoder).exists() else encoder


def _arrange(
    photos: PhotoSet, features: np.ndarray, hashes: list[str], damaged: dict[str, str]
) -> Rows:
    order = sorted(
        (row for row, path in enumerate(photos.paths) if path not in damaged),
        key=lambda row: (hashes[row], photos.labels.get(photos.paths[row], "")),
    )
    if not order or (features[order] == features[order[0]]).all():
        raise OwcdError(
            f"Discovery needs at least two different, readable photos in {photos.root}."
        )
    paths = [photos.paths[row] for row in order]
    known = sorted({photos.labels[path] for path in paths if path in photos.labels})
    index = {name: at for at, name in enumerate(known)}
    given = np.array([index.get(photos.labels.get(path, ""), -1) for path in paths])
    return Rows(paths, [hashes[row][:16] for row in order], features[order], known, given)


def _update_model(
    rows: Rows, memory: Memory, settings: Settings, say: Callable[[str], None]
) -> bool:
    """Fit only if the input has changed: naming, merging and discarding move no photo."""
    choices = settings.method, settings.classes, settings.seed
    inputs = [
        owcd.__version__,
        memory.encoder_id,
        choices,
        rows.hashes,
        rows.known,
        rows.given.tolist(),
    ]
    fingerprint = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    anchors = find_anchors(rows, memory)
    is_new = fingerprint != memory.fingerprint
    # An older groups.csv may settle a group that has been dissolved since.
    refit = is_new or not set(anchors) <= set(memory.groups)
    if refit:
        say("Finding the classes")
        fit_groups(rows, anchors, memory, *choices)
    if is_new:
        say("Drawing the map")
        memory.identity = memory.identity or f"run-{fingerprint[:6]}"
        memory.fingerprint, memory.trust = fingerprint, None
        memory.positions = map_positions(rows.features, settings.seed)
    if settings.trust_checks and memory.trust is None and rows.known:
        say("Checking how far to trust the result")
        memory.trust = check_trust(rows, *choices)
    return refit
