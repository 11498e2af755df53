"""Copy or link photos into one folder for each class."""

import filecmp
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from owcd.discovery.export import ExportOptions, Written
from owcd.discovery.export.results import Results
from owcd.discovery.store.claims import check_folder, claim_folder
from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write, remove_leftovers
from owcd.fileio.cells import name_key
from owcd.fileio.problems import count_of
from owcd.photos.scan import find_images

UNSURE_FOLDER = "unsure"
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 200  # bytes; file systems allow 255


def write(results: Results, folder: Path, options: ExportOptions) -> Written:
    """It takes up an interrupted export, and never overwrites or deletes."""
    check_folder(folder, results.images, "export")
    sources = _plan(results, options.unsure_apart)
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
    claim_folder(folder, results.images, "export")
    remove_leftovers(folder.rglob(".*.partial"), even_if_running=True)
    needed = 0 if options.link else sum(sources[target].stat().st_size for target in pending)
    if needed > shutil.disk_usage(folder).free:
        raise OwcdError(f"The copies need {needed / 1e9:.1f} GB, which {folder} lacks. Try --link.")
    with options.progress("Linking" if options.link else "Copying") as on_progress:
        for done, target in enumerate(pending, 1):
            (_link if options.link else _copy)(sources[target], folder / target)
            if on_progress:
                on_progress(done, len(pending))
    counts = Counter(target.split("/")[0] for target in sources)
    return Written(f"{count_of(len(sources), 'photo')} in {folder}", counts=counts.most_common())


def _plan(results: Results, unsure_apart: bool) -> dict[str, Path]:
    """Return the photo for each place in the export."""
    listed = sorted(results.rows, key=lambda item: (item.unsure, item.path), reverse=True)
    # A photo goes once into the folder of each class that it shows, as unsure only if all are.
    once = {(item.file, item.label): item for item in listed if item.label}
    rows = sorted((item.file, item.label, item.unsure) for item in once.values())
    labels = sorted({label for _, label, _ in rows})
    folders = dict(zip(labels, _distinct(map(safe_name, labels)), strict=True))
    places = [
        folders[label] + (f"/{UNSURE_FOLDER}" if doubt and unsure_apart else "")
        for _, label, doubt in rows
    ]
    # Where cameras have used a name twice, the photo's folders go into its name.
    files = [file for file, _, _ in rows]
    repeats = Counter(name_key(Path(file).name) for file in set(files))
    names = [Path(file).name if repeats[name_key(Path(file).name)] == 1 else file for file in files]
    targets = _distinct(
        f"{place}/{safe_name(name)}" for place, name in zip(places, names, strict=True)
    )
    return {target: results.images / file for target, file in zip(targets, files, strict=True)}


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
