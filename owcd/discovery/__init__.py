"""From a folder of photos and a few labels to named classes, a report and sorted folders."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from owcd.discovery.project import Project

__all__ = ["Project"]


def __getattr__(name: str) -> Any:
    # Imported late, so that `owcd check` starts without torch.
    if name == "Project":
        from owcd.discovery.project import Project

        return Project
    raise AttributeError(f"module 'owcd.discovery' has no attribute {name!r}")
