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
from owcd.discovery.groups_file import NO, apply_edits
from owcd.discovery.memory import Memory
from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write
from owcd.fileio.problems import Problem, summarise
from owcd.fileio.scan import find_images
from owcd.fileio.sheets import header_words, name_key, read_sheets, tidy

UNSURE_FOLDER = "unsure"
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 200  # bytes; file systems allow 255


class Plan(NamedTuple):
    images: Path
    targets: dict[str, str]  # a photo's path to its place in the export
    problems: list[Problem]


def plan_export(source: Path, images: Path | None, unsure: str = "include") -> Plan:
    """Plan the export of a discovery folder, or of a file that `owcd predict` wrote.

    Unsure photos are included, skipped, or put apart in a sub-folder of their class.
    """
    if source.is_dir():
        memory, table = Memory.load(source), source / "predictions.csv"
        edited = [path for path in [source / "groups.csv"] if path.exists()]
        if apply_edits(edited, memory, memory.known)[0] != memory.decisions:
            raise OwcdError(
                f"{edited[0]} has edits that are not in the predictions yet. "
                "Run `owcd discover` again first; it embeds nothing twice."
            )
        images = images or next(
            (source / at for at in memory.images if (source / at).is_dir()), None
        )
        if images is None:
            raise OwcdError(f"The photos are no longer in {memory.images[-1]}. Give --images.")
    elif not source.exists():
        raise OwcdError(f"{source} does not exist.")
    elif images is None:
        raise OwcdError(f"Say with --images which folder the paths in {source} start from.")
    else:
        table = source

    # Only photos that a scan finds are read, whatever the table says.
    found = {path.encode(errors="backslashreplace").decode(): path for path in find_images(images)}
    found = {**{path.lstrip(): real for path, real in found.items()}, **found}
    rows = [
        row for row in _read_table(table, found) if row[1] and not (row[2] and unsure == "skip")
    ]
    missing = [path for path, _, _ in rows if path not in found]
    rows = sorted({(found[path], label, doubt) for path, label, doubt in rows if path in found})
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
    repeats = Counter(name_key(Path(path).name) for path in paths)
    names = [Path(path).name if repeats[name_key(Path(path).name)] == 1 else path for path in paths]
    targets = _distinct(
        f"{place}/{safe_name(name)}" for place, name in zip(places, names, strict=True)
    )
    problems = summarise("missing_photo", f"Photos that are no longer in {images}", missing)
    return Plan(images, dict(zip(paths, targets, strict=True)), problems)


def run_export(
    plan: Plan, folder: Path, link: bool, on_progress: Callable[[int, int], None] | None = None
) -> None:
    """Carry out ``plan``. It takes up an interrupted export, and never overwrites or deletes."""
    check_folder(folder, plan.images, "export")
    sources = {target: plan.images / path for path, target in plan.targets.items()}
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


def _read_table(path: Path, found: dict[str, str]) -> list[tuple[str, str, bool]]:
    """Return each row's path, label and doubt. The user may have corrected it in a spreadsheet."""
    for sheet in read_sheets(path, found.__contains__):
        header = (
            ["_".join(header_words(cell)) for cell in sheet.rows[0].cells] if sheet.rows else []
        )
        if "path" in header and "label" in header:
            photo, label = header.index("path"), header.index("label")
            unsure = header.index("unsure") if "unsure" in header else None
            return [
                (row.cell(photo), tidy(row.cell(label)), name_key(row.cell(unsure)) not in NO)
                for row in sheet.rows[1:]
            ]
    raise OwcdError(f"{path} does not begin with the columns 'path' and 'label'.")


def _is_same(source: Path, target: Path) -> bool:
    return target.exists() and filecmp.cmp(source, target)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as original, atomic_write(target) as stream:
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
