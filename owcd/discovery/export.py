"""Copy or link photos into one folder for each class."""

import filecmp
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from owcd.discovery.catalogue import recognise
from owcd.discovery.folders import check_folder, claim_folder
from owcd.discovery.groups_file import NO, apply_edits, own_file
from owcd.discovery.memory import Memory
from owcd.discovery.predictions import read_predictions
from owcd.discovery.seen import Seen, read_seen
from owcd.discovery.storage import not_finished, read_state
from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write, remove_leftovers
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.sheets import name_key, tidy
from owcd.photos.regions import file_of, join_box
from owcd.photos.scan import find_images

UNSURE_FOLDER = "unsure"
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 200  # bytes; file systems allow 255


class Plan(NamedTuple):
    images: Path
    targets: dict[str, str]  # the path of a photo, or of a box in it, to its place in the export
    problems: list[Problem]


def plan_export(
    source: Path, images: Path | None, unsure: str = "include", encoding: str | None = None
) -> Plan:
    """Plan the export of a discovery folder, or of a file that `owcd predict` wrote.

    Unsure photos are included, skipped, or put apart in a sub-folder of their class. A photo that
    is no longer the one that was labelled is left out.
    """
    if source.is_dir():
        memory, table = _read_folder(source, encoding), source / "predictions.csv"
        images, encoding = images or memory.find_images(source), encoding or memory.encoding
        seen: Seen | None = Seen(memory.files, memory.encoder_choice())
    elif not source.exists():
        raise OwcdError(f"{source} does not exist.")
    elif images is None:
        raise OwcdError(f"Say with --images which folder the paths in {source} start from.")
    else:
        table, seen = source, read_seen(source)

    # Only photos that a scan finds are read, whatever the table says.
    found = {path.encode(errors="backslashreplace").decode(): path for path in find_images(images)}
    found = {**{path.lstrip(): real for path, real in found.items()}, **found}
    listed = [
        (
            row["path"],
            tidy(row["label"]),
            name_key(row["unsure"]) not in NO,
            tidy(row.get("box", "")),
        )
        for row in read_predictions(table, found.__contains__, encoding)
    ]
    listed = [row for row in listed if row[1] and not (row[2] and unsure == "skip")]
    missing = [path for path, *_ in listed if path not in found]
    # A photo goes once into the folder of each class that it shows, as unsure only if all are.
    once = {
        (path, label): (join_box(found[path], box), label, doubt)
        for path, label, doubt, box in sorted(listed, reverse=True)
        if path in found
    }
    rows = sorted(once.values())
    replaced = _replaced({path for path, _, _ in rows}, seen, images) if seen else set()
    rows = [row for row in rows if row[0] not in replaced]
    if not rows:
        raise OwcdError(f"None of the photos to export from {table} is in {images}.")
    labels = sorted({label for _, label, _ in rows})
    folders = dict(zip(labels, _distinct(map(safe_name, labels)), strict=True))
    places = [
        folders[label] + (f"/{UNSURE_FOLDER}" if doubt and unsure == "apart" else "")
        for _, label, doubt in rows
    ]
    paths = [path for path, _, _ in rows]
    # Where cameras have used a name twice, the photo's folders go into its name.
    files = list(map(file_of, paths))
    repeats = Counter(name_key(Path(file).name) for file in set(files))
    names = [Path(file).name if repeats[name_key(Path(file).name)] == 1 else file for file in files]
    targets = _distinct(
        f"{place}/{safe_name(name)}" for place, name in zip(places, names, strict=True)
    )
    problems = summarise("missing_photo", f"Photos that are no longer in {images}", missing)
    headline = "Photos left out, since they have been replaced or edited since they were labelled"
    problems += summarise("replaced_photo", headline, sorted(replaced))
    return Plan(images, dict(zip(paths, targets, strict=True)), problems)


def run_export(
    plan: Plan, folder: Path, link: bool, on_progress: Callable[[int, int], None] | None = None
) -> None:
    """Carry out ``plan``. It takes up an interrupted export, and never overwrites or deletes."""
    check_folder(folder, plan.images, "export")
    sources = {target: plan.images / file_of(path) for path, target in plan.targets.items()}
    present = find_images(folder) if folder.exists() else []
    present = [target for target in present if not target.endswith(".partial")]  # left by a kill
    for target in present:
        if target not in sources or not _is_same(sources[target], folder / target):
            raise OwcdError(
                f"{folder} holds {target}, which does not belong in this export. "
                "Choose a new folder with -o, or delete that one."
            )
    pending = sorted(sources.keys() - set(present))
    for target in pending:
        inside = (folder / target).parent.resolve().is_relative_to(folder.resolve())
        if not inside or os.path.lexists(folder / target):
            raise OwcdError(f"Something is in the way of {folder / target}. Choose a new folder.")
    claim_folder(folder, plan.images, "export")
    remove_leftovers(folder.rglob(".*.partial"), even_if_running=True)
    needed = 0 if link else sum(sources[target].stat().st_size for target in pending)
    if needed > shutil.disk_usage(folder).free:
        raise OwcdError(f"The copies need {needed / 1e9:.1f} GB, which {folder} lacks. Try --link.")
    for done, target in enumerate(pending, 1):
        (_link if link else _copy)(sources[target], folder / target)
        if on_progress:
            on_progress(done, len(pending))


def safe_name(text: str) -> str:
    """Return one file name that is valid and visible on every system, and leads nowhere else."""
    name = re.sub(r'[\x00-\x1f\\/:*?"<>|]', "_", text.encode(errors="replace").decode())
    name = re.sub(r"^[. ]|[. ]$", "_", name)
    if len(name.encode()) > _LONGEST_NAME:
        name = f"{name[:20]}~{name[-25:]}"
    return f"_{name}" if _RESERVED.match(name) or not name else name


def _distinct(paths: Iterable[str]) -> list[str]:
    """Number the paths that a file system which ignores case would take for the same."""
    used, result = set(), []
    for path in paths:
        (stem, extension), number = os.path.splitext(path), 1
        while name_key(path) in used:
            number += 1
            path = f"{stem} ({number}){extension}"
        used.add(name_key(path))
        result.append(path)
    return result


def _read_folder(folder: Path, encoding: str | None) -> Memory:
    """Read a discovery folder, and refuse it if predictions.csv lags behind what the user said."""
    memory, said, is_finished = read_state(folder)
    advice = "Run `owcd discover` again first; it embeds nothing twice."
    if not memory.images:
        raise not_finished(folder)
    if not is_finished:
        raise OwcdError(
            f"The predictions in {folder} are out of date: the last work on it was interrupted, "
            f"or is still going on. {advice}"
        )
    edited, known = own_file(folder), said.class_names(memory.photo_keys, memory.keep_case)
    if apply_edits(edited, memory, known, encoding or memory.encoding)[0] != memory.decisions:
        raise OwcdError(f"{edited[0]} has edits that are not in the predictions yet. {advice}")
    return memory


def _replaced(paths: set[str], seen: Seen, images: Path) -> set[str]:
    listed = [photo for photo in seen.photos if photo.path in paths]
    return {photo.path for photo in listed} - recognise(listed, images, seen.encoder).keys()


def _is_same(source: Path, target: Path) -> bool:
    return target.exists() and filecmp.cmp(source, target)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as original, atomic_write(target, tidy=False) as stream:
        shutil.copyfileobj(original, stream)
    status = source.stat()
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.symlink_to(source.resolve())
    except OSError as error:
        raise OwcdError(
            f"Cannot make the link {target}: {error.strerror}. Leave out --link to copy instead."
        ) from error
