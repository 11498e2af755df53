"""Open-world class discovery: classify the known classes and find the new ones."""

from typing import TYPE_CHECKING, Any

from owcd.privacy import turn_off_telemetry

if TYPE_CHECKING:
    from owcd.apis.estimator import CategoryDiscovery

__version__ = "0.2.0"
__all__ = ["CategoryDiscovery", "__version__"]

# Here, since this runs before any module of owcd can import one of those libraries.
turn_off_telemetry()


def __getattr__(name: str) -> Any:
    # Imported late, so that `owcd --help` and `owcd check` start without torch.
    if name == "CategoryDiscovery":
        from owcd.apis.estimator import CategoryDiscovery

        return CategoryDiscovery
    raise AttributeError(f"module 'owcd' has no attribute {name!r}")
