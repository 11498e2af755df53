"""The keys of a config's ``model`` that the method's own constructor does not take."""

import inspect
from collections.abc import Callable
from typing import Any

from owcd.algorithms.base import RAW_PROJECTION
from owcd.errors import OwcdError
from owcd.registry import MODELS, check_keys, parameters_of, resolve
from owcd.structures import Config

COUNT_KEYS = ("num_classes", "class_counter")  # they decide the task
EXTRA_LOSSES_KEY = "extra_losses"  # which `build_algorithm` adds to any method


def further_keys(constructor: Callable[..., Any]) -> tuple[str, ...]:
    """Return the keys that a config may set beside the ``constructor``'s parameters."""
    # A user's own constructor gets the keys that it names, and never another on the side.
    initialiser = inspect.getattr_static(constructor, "__init__")
    is_shipped = getattr(initialiser, "__module__", "").startswith("owcd.algorithms.")
    is_fixed = getattr(constructor, "projects_backbone_output", False)
    if is_shipped and not is_fixed and "projector" in (parameters_of(constructor) or ()):
        return (*COUNT_KEYS, EXTRA_LOSSES_KEY, RAW_PROJECTION)
    return (*COUNT_KEYS, EXTRA_LOSSES_KEY)


def check_part_keys(part: Config, constructor: Callable[..., Any]) -> None:
    if (taken := parameters_of(constructor)) is not None:
        allowed = dict.fromkeys(("type", *taken, *further_keys(constructor)))
        check_keys(part, allowed, constructor.__name__)


def constructor_settings(model: Config) -> Config:
    """Return what to build the method from. The projector's input goes with the projector."""
    constructor = resolve(MODELS, model.get("type"))
    check_part_keys(model, constructor)
    further = further_keys(constructor)
    settings = {key: value for key, value in model.items() if key not in further}
    is_raw = model.get(RAW_PROJECTION, False) if RAW_PROJECTION in further else False
    if is_raw not in (True, False):
        raise OwcdError(f"model.{RAW_PROJECTION} must be True or False, not {is_raw!r}.")
    if is_raw and isinstance(settings.get("projector"), dict):
        settings["projector"] = {**settings["projector"], RAW_PROJECTION: True}
    return settings
