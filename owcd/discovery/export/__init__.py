"""The forms in which `owcd export` writes results. Each module has a function ``write``."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from owcd.fileio.problems import Problem

if TYPE_CHECKING:
    from owcd.photos.occasions import Placing

FORMATS = (
    *("folders", "counts", "events", "history", "effort"),
    *("coco", "megadetector", "xmp", "camtrap-dp", "ecotaxa"),
)
SIDECAR_NAMES = ("full", "stem")
USUAL_GAP_MINUTES = 30


@dataclass(frozen=True)
class ExportOptions:
    by: Sequence[str] = ()  # "folder", "site", "date", "month", "hour" or a sheet's column
    gap_minutes: float | None = None  # that parts two events
    sheets: Sequence[Path] = ()  # in place of those that the labels came from
    placing: "Placing | None" = None  # in place of the folder's own
    deployments: Path | None = None
    occasion_days: int = 1
    sidecar_names: str = "full"  # a.jpg.xmp, or with "stem" a.xmp
    link: bool = False  # these three are for folders
    unsure_apart: bool = False
    progress: Callable[[str], AbstractContextManager[Any]] = lambda description: nullcontext()


class Written(NamedTuple):
    message: str
    problems: Sequence[Problem] = ()
    counts: Sequence[tuple[str, int]] = ()  # of photos by class, to be listed
