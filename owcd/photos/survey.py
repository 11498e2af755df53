"""Look at the header of each file that a scan found, and say what will not be seen."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from owcd.errors import OwcdError
from owcd.fileio.problems import Problem, summarise
from owcd.photos.images import Findings, inspect_image
from owcd.photos.scan import Scan

_PASSED_OVER = {
    "companions": "Files of macOS's metadata, which are no photos and are passed over",
    "further_pages": "Stacks and animations, of which only the first page is read",
    "further_bands": "Images of which only the first three bands are read, or the first of two",
}
#: The kinds of problem that `survey` reports.
SURVEY_PROBLEMS = tuple(_PASSED_OVER)
_FILES_AT_A_TIME = 256


class Survey(NamedTuple):
    unreadable: dict[str, str]  # path to cause
    problems: list[Problem]  # of what is passed over
    times: dict[str, float | None]  # of the readable photos, by their cameras' clocks


def require_photos(root: Path, scan: Scan) -> None:
    if not scan.images:
        raise OwcdError(f"There are no photos in {root} or its sub-folders.")


def survey(root: Path, scan: Scan) -> Survey:
    def inspect(start: int) -> list[Findings]:
        paths = scan.images[start : start + _FILES_AT_A_TIME]
        return [inspect_image(root / path) for path in paths]

    started, worked = time.perf_counter(), time.thread_time()
    findings = inspect(0)
    # Threads hide the wait for a slow disk, but on a quick one they only get in each other's way.
    is_slow = time.perf_counter() - started > 2 * (time.thread_time() - worked)
    with ThreadPoolExecutor(4 if is_slow else 1) as pool:
        for part in pool.map(inspect, range(_FILES_AT_A_TIME, len(scan.images), _FILES_AT_A_TIME)):
            findings += part
    found = dict(zip(scan.images, findings, strict=True))
    cases = {
        "companions": scan.companions,
        "further_pages": [path for path, each in found.items() if each.has_further_pages],
        "further_bands": [path for path, each in found.items() if each.has_further_bands],
    }
    return Survey(
        unreadable={path: each.fault for path, each in found.items() if each.fault},
        problems=[
            problem
            for kind, headline in _PASSED_OVER.items()
            for problem in summarise(kind, headline, cases[kind])
        ],
        times={path: each.time for path, each in found.items() if not each.fault},
    )
