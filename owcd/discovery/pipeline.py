"""`owcd discover` as one call."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from owcd.discovery.catalogue import Reporter
from owcd.discovery.folders import OUTPUT_FILES, check_folder
from owcd.discovery.groups_file import own_file
from owcd.discovery.project import Project
from owcd.discovery.settings import Settings, check_settings
from owcd.discovery.storage import holds_project
from owcd.errors import OwcdError
from owcd.photos.labels import PhotoSet

__all__ = ["OUTPUT_FILES", "Reporter", "Settings", "discover"]


def discover(
    photos: PhotoSet,
    folder: Path,
    settings: Settings,
    say: Callable[[str], None] = lambda text: None,
    progress: Reporter = lambda description: nullcontext(),
) -> dict[str, Any]:
    """Fill or update the discovery folder, and return its summary."""
    # Before the folder is made, so that a refusal leaves nothing behind.
    check_settings(settings, photos)
    is_rerun = holds_project(folder)
    if not is_rerun and (edited := settings.groups_file or next(iter(own_file(folder)), None)):
        raise OwcdError(
            f"{edited} lists the groups of an earlier run, but {folder} has no record of which "
            "photos they hold. Give that run's folder with -o, or a new folder."
        )
    # A copy of an earlier run's folder may have lost its hidden marker.
    check_folder(folder, photos.root, "discover", () if is_rerun else OUTPUT_FILES)
    with Project(folder, say=say, progress=progress) as project:
        project.update(photos, settings)
        return project.publish()
