"""Copy or link photos into one folder for each class."""

import filecmp
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from owcd.discovery.folders import check_folder, claim_folder
from owcd.discovery.labelled import read_labelled
from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write, remove_leftovers
from owcd.fileio.problems import Problem
from owcd.fileio.sheets import name_key
from owcd.photos.regions import file_of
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
    labelled = read_labelled(source, images, unsure, encoding)
    listed = sorted(labelled.items, key=lambda item: (item.unsure, item.path), reverse=True)
    # A photo goes once into the folder of each class that it shows, as unsure only if all are.
    once = {(item.file, item.label): item for item in listed if item.label}
    rows = sorted((item.path, item.label, item.unsure) for item in once.values())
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
    return Plan(labelled.images, dict(zip(paths, targets, strict=True)), labelled.problems)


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
